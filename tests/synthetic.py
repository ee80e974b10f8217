"""A tiny cohort that every analysis can take, and a Deformetrica project of it."""

import numpy as np

from compute.files.vtk import write_vtk
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh

MODEL = """<model>
  <model-type>DeterministicAtlas</model-type>
  <template><object id="ring">
    <deformable-object-type>PolyLine</deformable-object-type>
    <attachment-type>Varifold</attachment-type>
    <kernel-width>5</kernel-width><noise-std>0.5</noise-std><filename>s0.vtk</filename>
  </object></template>
  <deformation-parameters>
    <kernel-width>8</kernel-width><number-of-timepoints>4</number-of-timepoints>
  </deformation-parameters>
</model>"""
SUBJECT = '<subject id="{0}"><visit><filename object_id="ring">{0}.vtk</filename></visit></subject>'


def ring_cohort():
    """Six animals at two ages. Those of group b have one more lobe."""
    rng, angle = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 20, endpoint=False)
    cells, rings = np.c_[np.arange(20), np.roll(np.arange(20), -1)], []
    for s in range(12):
        sizes = rng.normal([2 + 0.4 * (s % 2), 1, 0.6 * (s >= 6)], 0.1)
        radius = 10 + sizes @ np.sin(np.outer([2, 3, 4], angle) + 1) + rng.normal(0, 0.05, 20)
        rings.append({"ring": Mesh((radius * [np.cos(angle), np.sin(angle)]).T, cells)})
    table = {
        "group": [*"aaaaaabbbbbb"],
        "animal": [f"animal {s // 2}" for s in range(12)],
        "age_days": ["7", "150"] * 6,
    }
    return Cohort([f"s{s}" for s in range(12)], rings, table)


def write_project(folder, rings):
    folder.mkdir()
    for name, specimen in zip(rings.names, rings.specimens, strict=True):
        write_vtk(folder / f"{name}.vtk", specimen["ring"])
    texts = {
        "model": MODEL,
        "data_set": f"<data-set>{''.join(map(SUBJECT.format, rings.names))}</data-set>",
        "optimization_parameters": "<optimization-parameters><max-iterations>5</max-iterations>"
        "</optimization-parameters>",
    }
    for name, text in texts.items():
        (folder / f"{name}.xml").write_text(text)
