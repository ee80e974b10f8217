"""NTSYSpc matrices. The header is: type, rows, columns, 0 or 1 with a code for missing values.

A letter after a count places the labels: L before the matrix, B before each row, E after it.
"""

import re
from pathlib import Path

import numpy as np

from compute.files.contents import Contents, FileError, Request, landmark_entry, stored_as
from compute.files.text import Row, not_expected, numbers_in, read_rows, require_count, with_gaps
from compute.shapes.mesh import Points

HEADER = re.compile(
    r"1 (?P<rows>[0-9]{1,9})(?P<row_labels>[LBE]?) (?P<columns>[0-9]{1,9})(?P<column_labels>L?)"
    r" (?:0|1 (?P<missing>\S+))(?: (?:0 )?DIM ?= ?(?P<dimension>[23]))?(?: .*)?",
    re.IGNORECASE,
)
DECLARE = "End its header with dim=2 or dim=3."
CLEARLY = 1.5


def read_nts(path: Path, request: Request) -> Contents:
    lines = [row for row in read_rows(path, request.limits) if row.cells[0][0] not in "\"'#"]
    if not lines:
        raise FileError("holds no matrix")
    if not (header := HEADER.fullmatch(" ".join(lines[0].cells))):
        raise not_expected(lines[0], "a header such as 1 20 16 0 dim=2")
    rows, columns = int(header["rows"]), int(header["columns"])
    words = [Row(row.line, [cell]) for row in lines[1:] for cell in row.cells]
    names, cells = _names_and_cells(words, header, rows, columns)
    values = numbers_in(cells)
    if header["missing"]:
        values[values == numbers_in([Row(lines[0].line, [header["missing"]])])] = np.nan
    if columns in (2, 3):  # One specimen, with a landmark in each row.
        specimens, names = values.reshape(1, rows, columns), [""]
    else:
        request.limits.require("subjects", rows)
        dimension = _dimension(header["dimension"], values.reshape(rows, columns))
        specimens = values.reshape(rows, -1, dimension)
    specimens = with_gaps(specimens)
    entries = [landmark_entry(*each) for each in zip(specimens, names, strict=True)]
    return Contents(entries, stored_as("landmarks", specimens[0]))


def _names_and_cells(
    words: list[Row], header: re.Match[str], rows: int, columns: int
) -> tuple[list[str], list[Row]]:
    placed = header["row_labels"].upper()
    column_labels = columns if header["column_labels"] else 0
    require_count(len(words), rows * (columns + bool(placed)) + column_labels, "values and labels")
    if not rows * columns:
        raise FileError("holds no points")
    ahead = rows if placed == "L" else 0
    names, cells = words[:ahead], words[ahead + column_labels :]
    if placed in ("B", "E"):
        labels = slice(0 if placed == "B" else columns, None, columns + 1)
        names = cells[labels]
        del cells[labels]
    return [name.cells[0] for name in names] or [""] * rows, cells


def _dimension(declared: str | None, rows: Points) -> int:
    columns = rows.shape[1]
    if not declared and columns % 6 == 0:
        return _evident_dimension(rows)
    dimension = int(declared) if declared else 3 if columns % 2 else 2
    if columns % dimension:
        fault = f"has {columns} columns, which make no whole number of {dimension}D points"
        raise FileError(fault, DECLARE)
    return dimension


def _evident_dimension(rows: Points) -> int:
    """A coordinate is nearer to the next point's on its own axis than to one on another axis."""
    two, three = (np.ma.masked_invalid(abs(rows[:, d:] - rows[:, :-d])).mean() for d in (2, 3))
    if not (CLEARLY * two < three or CLEARLY * three < two):
        raise FileError("does not say whether its points are 2D or 3D", DECLARE)
    return 2 if two < three else 3
