"""GIFTI and FreeSurfer surfaces, through NiBabel."""

import gzip
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.freesurfer.io import read_geometry
from nibabel.gifti.gifti import GiftiImage

from compute.files.contents import (
    DAMAGED,
    SINGLE_OBJECT,
    Contents,
    Entry,
    FileError,
    Request,
    one_mesh,
    require_held,
    stored_as,
)
from compute.files.formats import FREESURFER_MAGIC
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, landmarks

GIFTI_BYTES_A_CELL = 200
CUT = Finding(
    "error",
    "missing-points",
    "",
    "Has triangles that refer to points which its file lacks.",
    "Export the whole surface.",
)


def read_gifti(path: Path, request: Request) -> Contents:
    """Parsed from bytes, so that the file can name no other."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(2**20 + GIFTI_BYTES_A_CELL * request.limits.cells)
    if b"ExternalFileBinary" in data:
        raise FileError("keeps its data in another file", "Save it with the data inside.")
    image = GiftiImage.from_bytes(data)
    points, triangles = (image.get_arrays_from_intent(each) for each in ("pointset", "triangle"))
    if not points:
        raise FileError("holds values on a surface, not the surface", "Use the .surf.gii file.")
    return _surface(points[0].data, triangles[0].data if triangles else np.empty((0, 3), int))


def read_freesurfer(path: Path, request: Request) -> Contents:
    """Moved to the scanner's RAS where the file gives the centre of its volume."""
    with path.open("rb") as file:
        if file.read(3) != FREESURFER_MAGIC:
            raise FileError("is not a FreeSurfer surface of triangles")
        file.readline(), file.readline()
        counts = np.frombuffer(file.read(8), ">i4").tolist()
    require_held(sum(map(abs, counts)), "points and triangles", 12, path.stat().st_size)
    request.limits.require("cells", max(counts))
    points, triangles, volume = read_geometry(path, read_metadata=True)
    contents = _surface(points, triangles)
    if not volume.get("valid", "").startswith("1"):
        return contents
    moved = contents.entries[0].objects[SINGLE_OBJECT].moved_to(points + volume["cras"])
    return replace(contents, entries=[Entry({SINGLE_OBJECT: moved})])


def _surface(points: Any, triangles: Any) -> Contents:
    if points.shape[1:] != (3,) or triangles.shape[1:] != (3,):
        raise FileError(DAMAGED)
    if not len(triangles):
        return one_mesh(landmarks(points), "points", 0, "RAS")
    held = ((triangles >= 0) & (triangles < len(points))).all(axis=1)
    entry = Entry({SINGLE_OBJECT: Mesh(points, triangles[held])}, findings=[CUT] * (not held.all()))
    return Contents([entry], stored_as("surface", points, len(triangles)), "RAS")
