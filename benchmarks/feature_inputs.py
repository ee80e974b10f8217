"""The synthetic files that `benchmarks.features` gives to each feature, small and large."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.shapes import ring, waved
from compute.files.images import write_nifti
from compute.files.tables import write_csv
from compute.files.vtk import write_vtk
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh, landmarks

Shapes = Iterable[Mesh | Image]

MODEL = """<model>
  <model-type>DeterministicAtlas</model-type>
  <template><object id="ring">
    <deformable-object-type>SurfaceMesh</deformable-object-type>
    <attachment-type>Varifold</attachment-type>
    <kernel-width>1</kernel-width><noise-std>0.3</noise-std><filename>s0.vtk</filename>
  </object></template>
  <deformation-parameters><kernel-width>2</kernel-width></deformation-parameters>
</model>"""
SUBJECT = '<subject id="{0}"><visit><filename object_id="ring">{0}.vtk</filename></visit></subject>'


def marks(subjects: int, count: int, first: int = 0) -> Shapes:
    """Each is digitised with a little noise."""
    points = np.random.default_rng(0).choice(ring(11_000).points, count, replace=False)
    for s in range(first, first + subjects):
        yield landmarks(np.random.default_rng(s).normal(waved(landmarks(points), s).points, 0.02))


def surfaces(subjects: int, triangles: int, first: int = 0) -> Shapes:
    mesh = ring(triangles)
    return (waved(mesh, s) for s in range(first, first + subjects))


def images(subjects: int, side: int, dimension: int) -> Shapes:
    """A bent ellipsoid with a soft edge."""
    grid = np.indices([side] * dimension).reshape(dimension, -1).T * 10 / side - 5
    for s in range(subjects):
        places = waved(landmarks(np.pad(grid, [(0, 0), (0, 3 - dimension)])), s).points
        places[:, 1] += 0.15 * places[:, 0] ** 2 + 0.1 * places[:, 0] - 0.5
        radii = np.linalg.norm(places / [3.5, 2, 1.5], axis=1).reshape([side] * dimension)
        yield Image(np.exp(-(radii**8)), np.eye(dimension + 1))


INPUTS = {
    "small": {
        "cohort": lambda: marks(20, 30),
        "new": lambda: marks(2, 30, first=100),
        "landmarks": lambda: marks(20, 30),
        "surfaces": lambda: surfaces(4, 500),
        "project": lambda: surfaces(3, 500),
        "images": lambda: images(10, 32, 2),
    },
    "large": {
        "cohort": lambda: surfaces(24, 11_000),
        "new": lambda: surfaces(2, 11_000, first=100),
        "landmarks": lambda: marks(200, 60),
        "surfaces": lambda: surfaces(4, 11_000),
        "project": lambda: surfaces(3, 11_000),
        "images": lambda: images(4, 48, 3),
    },
}


def write_input(folder: Path, size: str) -> None:
    """The input that the folder is named after. Subjects come in pairs, a younger and an older."""
    folder.mkdir()
    files = [_write(folder / f"s{s}", shape) for s, shape in enumerate(INPUTS[size][folder.name]())]
    if folder.name == "project":
        subjects = "".join(SUBJECT.format(file.stem) for file in files)
        (folder / "model.xml").write_text(MODEL)
        (folder / "data_set.xml").write_text(f"<data-set>{subjects}</data-set>")
    else:
        rows = [[f"s{s}", f.name, "ab"[s % 2], 10 + s, f"p{s // 2}"] for s, f in enumerate(files)]
        write_csv(folder / "subjects.csv", ["subject", "file", "group", "age", "pair"], rows)


def _write(stem: Path, shape: Mesh | Image) -> Path:
    if isinstance(shape, Image):
        write_nifti(file := stem.with_suffix(".nii"), shape)
    elif shape.kind == "landmarks":
        write_csv(file := stem.with_suffix(".csv"), list("xyz"), shape.points.tolist())
    else:
        write_vtk(file := stem.with_suffix(".vtk"), shape)
    return file
