"""PLY, through VTK. Its reader makes up whatever a file lacks, so the body is measured first."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from vtkmodules.vtkIOPLY import vtkPLYReader

from compute.files.contents import DAMAGED, Contents, FileError, Request, require_held
from compute.files.text import require_count
from compute.files.vtk import contents_of, declared_frame, run_reader

HEADER = re.compile(rb"(.*?)end_header[ \t\r]*\n", re.DOTALL)
ELEMENT = re.compile(r"^element +\S+ +(-?\d{1,30})", re.MULTILINE)
PROPERTY = re.compile(r"^property +(?:list +(\w+) +)?(\w+)", re.MULTILINE)
BYTES = {
    **dict.fromkeys(["char", "uchar", "int8", "uint8"], 1),
    **dict.fromkeys(["short", "ushort", "int16", "uint16"], 2),
    **dict.fromkeys(["int", "uint", "int32", "uint32", "float", "float32"], 4),
    **dict.fromkeys(["double", "float64"], 8),
}


class Element(NamedTuple):
    rows: int
    widths: list[tuple[int, int]]
    """For each property, the room of a list's count (0 if it is no list) and of one value."""


def read_ply(path: Path, request: Request) -> Contents:
    data = path.read_bytes()
    if not (found := HEADER.match(data)):
        raise FileError(DAMAGED)
    header, body = found[1].decode("latin-1"), data[found.end() :]
    is_text = "format ascii" in header
    elements = _elements(header, dict.fromkeys(BYTES, 1) if is_text else BYTES)
    for element in elements:
        require_held(element.rows, "points or faces", 1, len(body))
        request.limits.require("cells", element.rows)
    if is_text:
        values = np.fromstring(body, sep=" ")
        require_count(len(values), _room(elements, lambda at, _: abs(int(values[at]))), "numbers")
    else:
        order: Literal["big", "little"] = "big" if "big_endian" in header else "little"
        room = _room(elements, lambda at, width: int.from_bytes(body[at : at + width], order))
        require_held(room, "bytes", 1, len(body))
    reader = vtkPLYReader()
    reader.SetDuplicatePointsForFaceTexture(False)
    return contents_of(run_reader(reader, path), request, declared_frame(header))


def _elements(header: str, width: dict[str, int]) -> list[Element]:
    parts = ELEMENT.split(header)
    return [
        Element(int(rows), [(width.get(c, 0), width[v]) for c, v in PROPERTY.findall(properties)])
        for rows, properties in zip(parts[1::2], parts[2::2], strict=True)
    ]


def _room(elements: Sequence[Element], count_at: Callable[[int, int], int]) -> int:
    """How many bytes, or in text how many numbers, the elements take."""
    at = 0
    for rows, widths in elements:
        if not any(count for count, _ in widths):
            at += rows * sum(value for _, value in widths)
            continue
        for _ in range(rows):
            for count, value in widths:
                at += count + value * count_at(at, count) if count else value
    return at
