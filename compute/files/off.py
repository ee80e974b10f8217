"""OFF: counts, then a line for each point, then a line for each face. Colours are ignored."""

import re
from pathlib import Path

import numpy as np

from compute.files.contents import Contents, FileError, Request, one_mesh, require_indices
from compute.files.text import read_text, require_count
from compute.shapes.mesh import Mesh, landmarks

COMMENT = re.compile(r"#[^\r\n]*")
HEADER = re.compile(r"\s*(?:(?:ST)?C?N?OFF\s*)?([0-9]{1,15})[ \t]+([0-9]{1,15})[^\r\n]*")


def read_off(path: Path, request: Request) -> Contents:
    text = COMMENT.sub("", read_text(path, request.limits))
    if not (header := HEADER.match(text)):
        raise FileError("does not start with OFF and its counts", "Save it as a 3D OFF in text.")
    vertices, faces = int(header[1]), int(header[2])
    request.limits.require("cells", max(vertices, faces))
    lines = list(filter(str.strip, text[header.end() :].splitlines()))
    require_count(len(lines), vertices + faces, "points and faces")
    if not vertices:
        raise FileError("holds no points")
    try:
        points = np.loadtxt(lines[:vertices], usecols=(0, 1, 2), ndmin=2)
        if not faces:
            return one_mesh(landmarks(points), "points")
        sizes, corners = _faces(lines[vertices:])
    except (ValueError, OverflowError):
        raise FileError("has a line that is not a whole point or face") from None
    require_indices(corners, vertices)
    if (sizes == 3).all():
        return one_mesh(Mesh(points, corners.reshape(-1, 3)), "surface", faces)
    from compute.files.vtk import contents_of, polygons

    return contents_of(polygons(points, sizes, corners), request, "")


def _faces(lines: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each face's count of corners, and all the corners in turn."""
    table = np.loadtxt(lines, np.int64, usecols=(0, 1, 2, 3), ndmin=2)
    sizes = table[:, 0]
    if (sizes == 3).all():
        return sizes, table[:, 1:].ravel()
    pairs = zip(lines, sizes, strict=True)
    corners = np.array([c for line, size in pairs for c in line.split()[1 : size + 1]], np.int64)
    if sizes.min() < 3 or sizes.max() > len(corners) or sizes.sum() != len(corners):
        raise ValueError("A face has too few corners.")
    return sizes, corners
