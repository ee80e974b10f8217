"""Small synthetic shapes, and Deformetrica projects written around them."""

import numpy as np
import pytest

from compute.deformation.model import Deformation
from compute.files.vtk import write_vtk
from compute.shapes.mesh import Mesh, landmarks

MODEL = """<model>
  <model-type>{kind}</model-type>
  <template><object id="ring">
    <deformable-object-type>PolyLine</deformable-object-type>
    <attachment-type>Current</attachment-type><kernel-type>keops</kernel-type>
    <kernel-width>5</kernel-width><noise-std>0.5</noise-std>
    <filename>data/template.vtk</filename>
  </object></template>
  <deformation-parameters><kernel-width>8</kernel-width>{deformation}</deformation-parameters>
  {more}
</model>"""


class Planted:
    """A ring in the plane, and smooth deformations of it."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        angle = np.linspace(0, 2 * np.pi, 40, endpoint=False)
        radius = 10 + 2 * np.sin(2 * angle + 1) + np.sin(3 * angle)
        self.points = (radius * [np.cos(angle), np.sin(angle)]).T
        self.cells = np.column_stack([np.arange(40), np.roll(np.arange(40), -1)])
        self.deformation = Deformation(self.points[::5], 8.0, dtype=np.float64)

    def momenta(self, size=1.0):
        return self.rng.normal(0, size, self.deformation.control_points.shape)

    def ring(self, momenta=None):
        moved = self.points if momenta is None else self.deformation.carry(momenta, self.points)
        return Mesh(moved, self.cells)

    def marks(self, momenta=None):
        return {"shape": landmarks(self.ring(momenta).points)}


@pytest.fixture
def planted():
    return Planted()


@pytest.fixture
def project(planted, tmp_path):
    """Writes a project of rings. `ages` makes them the visits of one subject on a geodesic."""

    def write(kind="DeterministicAtlas", more="", deformation="", optimization="", ages=()):
        folder, velocity = tmp_path / "project", planted.momenta()
        (folder / "data").mkdir(parents=True)
        write_vtk(folder / "data/template.vtk", planted.ring())
        visits = []
        for n, age in enumerate(ages or [None] * 3):
            momenta = planted.momenta() if age is None else (age - np.mean(ages)) * velocity
            write_vtk(folder / f"data/s{n}.vtk", planted.ring(momenta))
            when = "" if age is None else f"<age>{age}</age>"
            file = f'<filename object_id="ring">data/s{n}.vtk</filename>'
            visits.append(f'<visit id="t{n}">{when}{file}</visit>')
        named = {"only": "".join(visits)} if ages else dict(zip("cab", visits, strict=True))
        subjects = "".join(f'<subject id="{name}">{own}</subject>' for name, own in named.items())
        texts = {
            "model": MODEL.format(kind=kind, more=more, deformation=deformation),
            "data_set": f"<data-set>{subjects}</data-set>",
            "optimization": f"<optimization-parameters>{optimization}</optimization-parameters>",
        }
        for name, text in texts.items():
            (folder / f"{name}.xml").write_text(text)
        return folder

    return write
