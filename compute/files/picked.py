"""Landmarks in XML: MeshLab's picked points and MITK's point sets."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from compute.files.contents import Contents, FileError, Request, landmark_entry, stored_as
from compute.files.text import Row, points_in, read_xml
from compute.shapes.mesh import Points


def read_meshlab(path: Path, request: Request) -> Contents:
    found = read_xml(path, request.limits).findall("point")
    points = _points([[point.get(axis) for axis in "xyz"] for point in found])
    stored = stored_as("landmarks", points)
    points[[point.get("active") == "0" for point in found]] = np.nan
    names = [point.get("name", "") for point in found]
    return Contents([landmark_entry(points, names=names)], stored)


def read_mitk(path: Path, request: Request) -> Contents:
    """The first time step. MITK keeps points in the frame of the mesh they were placed on."""
    series = read_xml(path, request.limits).find(".//time_series")
    found: list[Element] = [] if series is None else series.findall("point")
    points = _points([[point.findtext(axis) for axis in "xyz"] for point in found])
    return Contents([landmark_entry(points)], stored_as("landmarks", points))


def _points(cells: list[list[str | None]]) -> Points:
    try:
        return points_in([Row(0, [c.strip() for c in row if c is not None]) for row in cells], 3)
    except FileError:
        raise FileError("has a point that is not three numbers x, y and z") from None
