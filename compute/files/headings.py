"""Which columns of a coordinate table hold which axis of which point."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from compute.files.contents import FileError, Frame
from compute.files.names import column_key
from compute.files.text import Row, is_missing, is_number

UNITS = "mm|cm|m|[uµμ]m|px|pixels?"
UNIT = re.compile(rf"\s*[(\[].*[)\]]$|[\s_.]({UNITS})$")
UNIT_CELL = re.compile(rf"[(\[]?({UNITS}|units?)[)\]]?", re.IGNORECASE)
AXIS_FIRST = re.compile(r"([xyz])(?:[\s_.:-]+(.+)|([0-9]+|coord|coordinate|pos))?")
AXIS_LAST = re.compile(r"(?:(.+)[\s_.:-]|(.*[0-9]|coord|pos))([xyz])")
NUMBERED = re.compile(r"(v|x|var|col|column|coord|rawcoord|proccoord)([0-9]+)")
FRAMES: dict[str, Frame] = {"lps": "LPS", "ras": "RAS"}
NAME_THEM = "Name the columns x, y, z, or x1, y1, z1, x2 and so on for one specimen a row."


class Heading(NamedTuple):
    columns: Sequence[str]
    axes: Sequence[Sequence[int]]
    """(point, axis): one point in the long layout, and all of a specimen's in the wide one."""
    frame: Frame = ""
    names: Sequence[str] = ()
    """Of the points, in the wide layout."""


def heading_of(cells: Sequence[str]) -> Heading | None:
    """None unless these cells name coordinates."""
    names = [UNIT.sub("", cell.lower().lstrip("# ")) for cell in cells]
    if axes := _named_axes(names):
        return Heading(cells, list(axes.values()), names=list(axes))
    for letters, frame in FRAMES.items():
        if set(letters) <= set(names):
            return Heading(cells, [[names.index(letter) for letter in letters]], frame)
    numbered = [c for c, name in enumerate(names) if NUMBERED.fullmatch(column_key(name))]
    return Heading(cells, _in_turn(numbered)) if len(numbered) > 1 else None


def _named_axes(names: Sequence[str]) -> dict[str, list[int]]:
    points: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        if last := AXIS_LAST.fullmatch(name):
            point, axis = last[1] or last[2], last[3]
        elif first := AXIS_FIRST.fullmatch(name):
            point, axis = first[2] or first[3] or "", first[1]
        else:
            continue
        if points[point].setdefault(axis, column) != column:
            raise FileError(f"has two columns named {name}", NAME_THEM)
    whole = {point: axes for point, axes in points.items() if {"x", "y"} <= axes.keys()}
    if "" in whole and len(whole) < 3 + ("n" in whole):
        whole = {"": whole[""]}  # The others are such things as normals or errors.
    elif whole and len({frozenset(axes) for axes in points.values()}) > 1:
        short = min(points, key=lambda point: len(points[point]))
        raise FileError(f"lacks a column for one axis of point {short}", NAME_THEM)
    order = sorted(whole, key=lambda n: n.zfill(20)) if "".join(whole).isdecimal() else whole
    return {point: [whole[point][axis] for axis in sorted(whole[point])] for point in order}


def _in_turn(columns: Sequence[int]) -> list[list[int]]:
    """Unnamed coordinates run x, y, z, x, y, z; their count must tell 2D from 3D."""
    count = len(columns)
    fitting = [dimension for dimension in (2, 3) if count % dimension == 0]
    if len(fitting) != 1 or count == 4:
        cause = "could be 2D or 3D points" if len(fitting) == 2 else "make no whole shape"
        raise FileError(f"has {count} unnamed columns of numbers, which {cause}", NAME_THEM)
    return [list(columns[start : start + fitting[0]]) for start in range(0, count, fitting[0])]


def guessed_heading(rows: Sequence[Row]) -> Heading:
    """Without a header: labels or a running number first, then the coordinates."""
    width = len(rows[0].cells)
    labels = _leading_labels(rows[0].cells)
    if width - labels > 2 and counts_up([row.cells[labels] for row in rows if row.cells[labels:]]):
        labels += 1
    axes = _in_turn(range(labels, width))
    if len(axes) > 1:
        names = ["subject"]
    elif labels == 1 and len({row.cells[0] for row in rows}) * 2 > len(rows):
        names = ["landmark"]
    else:
        names = ["subject", "landmark"]
    named = [*names, *(f"column {c}" for c in range(len(names) + 1, labels + 1))][:labels]
    return Heading([*named, *[""] * (width - labels)], axes)


def _leading_labels(cells: Sequence[str]) -> int:
    texts = [c for c, cell in enumerate(cells, 1) if not (is_number(cell) or is_missing(cell))]
    return max(texts, default=0)


def counts_up(cells: Sequence[str]) -> bool:
    """From 0 or 1, and perhaps starting again for each specimen."""
    if len(cells) < 3 or cells[0] not in ("0", "1"):
        return False
    count = start = int(cells[0])
    for cell in cells[1:]:
        count = start if cell == cells[0] and count > start + 1 else count + 1
        if cell != str(count):
            return False
    return True
