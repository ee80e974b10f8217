"""3D Slicer's markups, as FCSV and as JSON."""

import json
import re
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from compute.files.contents import (
    LPS_TO_RAS,
    SINGLE_OBJECT,
    Contents,
    Entry,
    FileError,
    Frame,
    Request,
    are_telling,
    landmark_entry,
    polylines,
    stored_as,
)
from compute.files.sheets import read_sheet, refuse_totals
from compute.files.text import Row, is_number, not_expected, points_in, read_text
from compute.shapes.mesh import Mesh, Points, landmarks

FRAMES: dict[str, Frame] = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
SETTING = re.compile(r"#\s*(\w+)\s*=\s*(.*)")
COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
PLACED = "2"
TO_MILLIMETRES = {"um": 1e-3}


def read_fcsv(path: Path, request: Request) -> Contents:
    rows = read_sheet(path, request.limits)
    lines = (",".join(row.cells).rstrip(",") for row in rows if row.cells[0].startswith("#"))
    settings = {found[1].lower(): found[2] for line in lines if (found := SETTING.match(line))}
    columns = [name.strip() for name in settings.get("columns", COLUMNS).lower().split(",")]
    if not {"x", "y", "z"} <= set(columns):
        raise FileError("has no columns x, y and z")
    body = _records(_points_only(rows), columns)
    if body and len(body[-1].cells) < min(len(body[0].cells), len(columns) - 2):
        raise FileError(f"is cut short on line {body[-1].line}")
    picked = [Row(row.line, [row.cells[columns.index(axis)] for axis in "xyz"]) for row in body]
    points = points_in(picked, 3)
    stored = stored_as("landmarks", points)
    # Since Slicer 5, a point's status follows the named columns.
    statuses = ([*row.cells[len(columns) :], PLACED][0] for row in body)
    points[[status in ("0", "1", "3") for status in statuses]] = np.nan
    names = [dict(zip(columns, row.cells, strict=False)).get("label", "") for row in body]
    frame = _frame(settings.get("coordinatesystem", "RAS"))
    return Contents([landmark_entry(points, names=names)], stored, frame)


def _points_only(rows: list[Row]) -> list[Row]:
    """Slicer gives even an unplaced point an orientation, so a row with no number is a title."""
    rows = [row for row in rows if not row.cells[0].startswith("#")]
    refuse_totals(rows)
    if any(sum(map(is_number, row.cells)) > 4 for row in rows):
        return list(dropwhile(lambda row: not any(map(is_number, row.cells)), rows))
    return rows


def _records(rows: list[Row], columns: list[str]) -> list[Row]:
    """Slicer can leave a carriage return in a row's last named cell, which splits the row."""
    records: list[Row] = []
    for row in rows:
        if records and not row.cells[0] and len(row.cells) <= 3:
            records[-1].cells.extend(row.cells[1:])
        elif len(row.cells) <= max(map(columns.index, "xyz")):
            raise not_expected(row, "a point")
        else:
            records.append(row)
    return records


def _frame(declared: object) -> Frame:
    if (frame := FRAMES.get(str(declared).strip().upper())) is None:
        raise FileError(f"has the coordinate system {declared!s:.20}", "Save it in RAS or LPS.")
    return frame


def read_markups(path: Path, request: Request) -> Contents:
    try:
        markups = json.loads(read_text(path, request.limits))["markups"]
        markups = [each for each in markups if each.get("controlPoints") and each["type"] != "ROI"]
        return _contents(markups)
    except json.JSONDecodeError as error:
        raise FileError(f"is not whole JSON ({error.msg}, line {error.lineno})") from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise FileError(
            "is not a markups file of 3D Slicer", "Save it from Slicer again."
        ) from None


def _contents(markups: list[dict[str, Any]]) -> Contents:
    """Each markup is one object, in the frame of the first."""
    if not markups:
        raise FileError("holds no points")
    frames = [_frame(each.get("coordinateSystem", "LPS")) for each in markups]
    objects = {}
    for number, (markup, frame) in enumerate(zip(markups, frames, strict=True), 1):
        name = f"markup {number}" if len(markups) > 1 else SINGLE_OBJECT
        points = _positions(markup) * TO_MILLIMETRES.get(str(markup.get("coordinateUnits")), 1)
        objects[name] = _mesh(points * (1 if frame == frames[0] else LPS_TO_RAS), markup)
    kind = next(iter(objects.values())).kind
    stored = stored_as(kind, _positions(markups[0]))
    return Contents([Entry(objects)], stored, frames[0])


def _positions(markup: dict[str, Any]) -> Points:
    placed = [
        each["position"] if _is_placed(each) else [""] * 3 for each in markup["controlPoints"]
    ]
    try:
        return points_in([Row(0, list(map(str, position))) for position in placed], 3)
    except FileError:
        raise FileError("has a position that is not three numbers") from None


def _is_placed(point: dict[str, Any]) -> bool:
    status = str(point.get("positionStatus") or "defined").strip().lower()
    if status not in ("defined", "undefined", "preview", "missing"):
        raise FileError(f"has a point whose status is {status!r:.30}", "Save it from Slicer again.")
    return status == "defined"


def _mesh(points: Points, markup: dict[str, Any]) -> Mesh:
    if markup["type"] in ("Curve", "ClosedCurve"):
        return polylines([points], [markup["type"] == "ClosedCurve"])
    names = [str(each.get("label", "")) for each in markup["controlPoints"]]
    return landmarks(points, names if are_telling(names) else ())
