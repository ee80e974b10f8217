"""Amira and Avizo landmark sets, in text. Each set of coordinates is one specimen."""

import re
from collections import defaultdict
from pathlib import Path

from compute.files.contents import Contents, FileError, Request, landmark_entry, stored_as
from compute.files.text import Row, points_in, read_rows, require_count

COUNT = re.compile(r"(?:define Markers|nMarkers) ([0-9]{1,15})\b")
SET = re.compile(r"Markers ?\{ ?float ?\[3\] Coordinates[0-9]* ?\} ?=? ?(@[0-9]+)")


def read_amira(path: Path, request: Request) -> Contents:
    with path.open("rb") as file:
        if b"BINARY" in file.readline(100):
            raise FileError("is a binary Amira file", "Save the landmarks as Landmark ASCII.")
    sections: dict[str, list[Row]] = defaultdict(list)
    section = ""
    for row in read_rows(path, request.limits):
        if row.cells[0].startswith("@"):
            section = row.cells[0]
        elif not row.cells[0].startswith("#"):
            sections[section].append(row)
    header = " ".join(cell for row in sections[""] for cell in row.cells)
    count, sets = COUNT.search(header), list(dict.fromkeys(SET.findall(header)))
    if not count or not sets:
        raise FileError("is not a landmark set of Amira", "Export a surface as PLY or STL.")
    for name in sets:
        require_count(len(sections[name]), int(count[1]), "landmarks")
    specimens = [points_in(sections[name], 3) for name in sets]
    return Contents(list(map(landmark_entry, specimens)), stored_as("landmarks", specimens[0]))
