"""Coordinate tables: a point a row (long) or a specimen a row (wide), with or without a header."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from compute.files.columns import tidied_column
from compute.files.contents import (
    SINGLE_OBJECT,
    Contents,
    Entry,
    FileError,
    Request,
    are_telling,
    stored_as,
)
from compute.files.headings import (
    NAME_THEM,
    UNIT_CELL,
    Heading,
    counts_up,
    guessed_heading,
    heading_of,
)
from compute.files.morphologika import is_morphologika, read_morphologika
from compute.files.names import FILE_COLUMNS, SUBJECT_COLUMNS, column_key, listed
from compute.files.outlines import share_a_count, traces_a_path
from compute.files.sheets import read_sheet, refuse_totals
from compute.files.text import (
    Row,
    is_missing,
    is_number,
    not_expected,
    numbers_in,
    read_text,
    with_gaps,
)
from compute.shapes.findings import Finding
from compute.shapes.mesh import Points, all_points, landmarks

POINT_COLUMNS = (
    *("landmark", "landmarkid", "landmarkname", "landmarknumber", "lm", "lmk", "point", "pointid"),
    *("pt", "vertex", "node"),
)
MOST_TITLE_ROWS = 50


def read_coordinates(path: Path, request: Request) -> Contents:
    if path.suffix.lower() == ".txt" and is_morphologika(text := read_text(path, request.limits)):
        return read_morphologika(text, request)
    rows = read_sheet(path, request.limits)
    heading, body = _heading_and_body(rows)
    request.limits.require("cells", len(body) * len(heading.axes))
    sheet = _Sheet(heading, body)
    if len(heading.axes) > 1:
        request.limits.require("subjects", len(body))
        entries = sheet.wide(heading.names)
    else:
        groups = sheet.specimens() or [("", rows) for rows in _blocks(sheet, request.blocks)]
        request.limits.require("subjects", len(groups))
        entries = [sheet.long(name, own, len(groups) > 1) for name, own in groups]
    findings = []
    if len(entries) > 1 and not entries[0].name and len(heading.axes) == 1 and not request.blocks:
        fault = f"has {len(entries):,} blocks between blank lines, each taken as one specimen."
        findings.append(Finding("note", "blocks", "", fault, "If they are one, close the gaps."))
    stored = stored_as("landmarks", all_points(entries[0].objects))
    frame = heading.frame
    return Contents(entries, stored, frame, findings=findings, bare_points=len(heading.axes) == 1)


def _is_data(cells: Sequence[str]) -> bool:
    """The row ends in at least two numbers."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and all(is_number(cell) or is_missing(cell) for cell in filled[-2:])


def _heading_and_body(rows: Sequence[Row]) -> tuple[Heading, list[Row]]:
    """Whatever stands above the header, or above the first numbers, is a title."""
    for number, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if not is_number(row.cells[-1]) and (heading := heading_of(_uncommented(row.cells))):
            body = [
                each for each in _without_comments(rows[number + 1 :]) if each.cells != row.cells
            ]
            if not (body := body[1:] if body and _gives_units(body[0]) else body):
                raise FileError("has a header and no coordinates")
            return _shifted(heading, body), body
        if all(map(is_number, row.cells)) and len(row.cells) > 1:
            break
    rows = [Row(row.line, _trimmed(row.cells)) for row in _without_comments(rows)]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
    starts = (r for r, row in enumerate(rows[:MOST_TITLE_ROWS]) if _begins_data(row.cells, width))
    if (start := next(starts, None)) is None:
        raise FileError("holds no table of coordinates", NAME_THEM)
    if start and sum(map(bool, rows[start - 1].cells)) >= width:
        header = ", ".join(rows[start - 1].cells)[:80]
        raise FileError(f"has the columns {header}, which name no coordinates", NAME_THEM)
    body = rows[start + _numbers_its_columns(rows[start:]) :]
    return guessed_heading(body), body


def _begins_data(cells: Sequence[str], width: int) -> bool:
    """A first row of another width is a fault to report, not a title to skip."""
    return _is_data(cells) and (len(cells) == width or all(map(is_number, cells)))


def _trimmed(cells: list[str]) -> list[str]:
    return cells if cells[-1] else cells[: max(c for c, cell in enumerate(cells, 1) if cell)]


def _uncommented(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else cells


def _without_comments(rows: Sequence[Row]) -> list[Row]:
    """`#1` numbers a row, and `#N/A` is a missing value."""
    return [
        row
        for row in rows
        if (first := row.cells[0])[:1] != "#" or first[1:].isdecimal() or is_missing(first)
    ]


def _gives_units(row: Row) -> bool:
    """Dashes in every column may be a missing landmark, so they need an empty cell beside them."""
    given = [cell for cell in row.cells if cell not in ("", "-")]
    return all(map(UNIT_CELL.fullmatch, given)) and (bool(given) or not row.cells[0])


def _shifted(heading: Heading, body: Sequence[Row]) -> Heading:
    """R gives its column of row names no heading, and a column of numbers may be headed `#`."""
    extra = len(heading.columns) + 1
    if all(len(_trimmed(row.cells)) == extra for row in body) and (
        len({row.cells[0] for row in body}) == len(body)
        and (not is_number(body[0].cells[0]) or body[0].cells[0] == "1")
    ):
        axes = [[column + 1 for column in point] for point in heading.axes]
        return heading._replace(columns=["", *heading.columns], axes=axes)
    return heading


def _numbers_its_columns(rows: Sequence[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    cells = rows[0].cells
    if cells not in (["0", "1"], ["0", "1", "2"], ["", "0", "1"], ["", "0", "1", "2"]):
        return False
    return len(rows) > 1 and (not cells[0] or all("." in row.cells[0] for row in rows[1:]))


class _Sheet:
    def __init__(self, heading: Heading, body: Sequence[Row]) -> None:
        width, used = len(heading.columns), [column for point in heading.axes for column in point]
        last = max(used)
        for row in body:
            if any(row.cells[width:]) or (len(row.cells) <= last and not self._padded(row)):
                raise not_expected(row, f"{width} cells")
        refuse_totals(body)
        self.lines = [row.line for row in body]
        cells = [row.cells + [""] * (width - len(row.cells)) for row in body]
        picked = (Row(n, [row[c] for c in used]) for n, row in zip(self.lines, cells, strict=True))
        points = numbers_in(picked).reshape(len(body), len(heading.axes), -1)
        self.points = with_gaps(points[..., :2] if np.isnan(points[..., 2:]).all() else points)
        if np.isnan(self.points).all():
            raise FileError("has no point with all its coordinates")
        others = sorted(set(range(width)) - set(used))
        self.columns = {
            heading.columns[c].strip("# ") or f"column {c + 1}": [row[c] for row in cells]
            for c in others
            if any(row[c] for row in cells)
        }
        if placed := self.columns.pop("defined", None):  # as 3D Slicer exports its tables
            self.points[[cell == "0" for cell in placed]] = np.nan
        self.objects = self.columns.pop(self._first_of(["object"]), None)
        self.point_names = self.columns.pop(self._first_of(POINT_COLUMNS), None)
        self.are_named = self.point_names is not None  # and not merely labelled by a program

    @staticmethod
    def _padded(row: Row) -> bool:
        """A row that names a point and gives none of its coordinates."""
        return not any(map(is_number, row.cells)) and all(map(is_missing, row.cells[1:] or "x"))

    def _first_of(self, keys: Sequence[str]) -> str:
        return next((c for key in keys for c in self.columns if column_key(c) == key), "")

    def wide(self, point_names: Sequence[str]) -> list[Entry]:
        key = self._first_of([*SUBJECT_COLUMNS, *FILE_COLUMNS])
        unique = (c for c, cells in self.columns.items() if len(set(cells)) == len(cells))
        first = next(iter(self.columns), "")
        key = key or (first if first == next(unique, "") else "")
        names = self.columns.pop(key, [""] * len(self.points))
        columns = self._described()
        meshes = [landmarks(each, _unless_counted(point_names)) for each in self.points]
        return [
            Entry({SINGLE_OBJECT: mesh}, names[r], {c: columns[c][r] for c in columns})
            for r, mesh in enumerate(meshes)
        ]

    def _described(self) -> dict[str, list[str]]:
        return {
            name.lower() if name.lower() == "group" else name: tidied_column(name, cells)
            for name, cells in self.columns.items()
        }

    def specimens(self) -> list[tuple[str, list[int]]]:
        """The rows of each specimen of a long table; none if no column names specimens."""
        key = self._specimen_column()
        names = self.columns.pop(key, [])
        if self.point_names is None:
            self.point_names = self.columns.pop(self._first_of(["label", "name", "id"]), None)
        self.columns = self._described() if key else {}
        groups, name = defaultdict(list), ""
        for row, cell in enumerate(names):
            name = cell or name  # Spreadsheets often name a specimen on its first row only.
            groups[name].append(row)
        return list(groups.items())

    def _specimen_column(self) -> str:
        rows = len(self.lines)
        repeating = [c for c, cells in self.columns.items() if 2 * len(set(cells)) <= rows]
        keys = (*SUBJECT_COLUMNS, *FILE_COLUMNS)
        if known := [c for key in keys for c in repeating if column_key(c) == key]:
            return known[0]
        if self.point_names and len(set(self.point_names)) < rows and repeating:
            return max(repeating, key=lambda column: len(set(self.columns[column])))
        for column in repeating[:1]:
            sizes = Counter(self.columns[column])
            if len(sizes) > 2 and (len(set(sizes.values())) == 1 or min(sizes.values()) > 10):
                fault = f"has a column {column} that may tell specimens apart"
                raise FileError(fault, 'If it does, name it "subject". If not, delete it.')
        return ""

    def long(self, name: str, rows: list[int], several: bool) -> Entry:
        by_object = defaultdict(list)
        for row in rows:
            by_object[(self.objects[row] if self.objects else "") or SINGLE_OBJECT].append(row)
        objects = {}
        for inner, own in by_object.items():
            own, names = self._in_order(own, name)
            if not several:
                names = _unless_counted(names) if self.are_named or are_telling(names) else []
            objects[inner] = landmarks(self.points[own, 0], names)
        values = {c: {cells[row] for row in rows} - {""} for c, cells in self.columns.items()}
        columns = {column: min(given) for column, given in values.items() if len(given) == 1}
        if len(groups := values.get("group", ())) > 1:
            fault = f"puts {name} in the groups {listed(sorted(groups))}"
            raise FileError(fault, "Give all the rows of a specimen one group.")
        return Entry(objects, name, columns)

    def _in_order(self, rows: list[int], specimen: str) -> tuple[list[int], list[str]]:
        """Numbered landmarks in the order of their numbers, however the table is sorted."""
        if self.point_names is None or not all(names := [self.point_names[r] for r in rows]):
            return rows, []
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            where = f" of {specimen}" if specimen else ""
            cure = 'Name each landmark once, and each specimen in a column "subject".'
            raise FileError(f"lists landmark {name}{where} {count} times", cure)
        pairs = list(zip(rows, names, strict=True))
        if all(name.isdecimal() for name in names):
            pairs.sort(key=lambda pair: pair[1].zfill(20))
        return [row for row, _ in pairs], [name for _, name in pairs]


def _unless_counted(names: Sequence[str]) -> list[str]:
    """A running number would hide which landmark a shorter file lacks."""
    return [] if counts_up(names) else list(names)


def _blocks(sheet: _Sheet, wanted: bool | None) -> list[list[int]]:
    """Unless told, blank lines part specimens only where the blocks look like specimens."""
    gaps = np.flatnonzero(np.diff(sheet.lines) > 1) + 1
    spans = list(pairwise([0, *gaps.tolist(), len(sheet.lines)]))
    if wanted is None:
        wanted = _look_like_specimens([sheet.points[start:end, 0] for start, end in spans])
    spans = spans if wanted else [(0, len(sheet.lines))]
    return [list(range(start, end)) for start, end in spans]


def _look_like_specimens(blocks: Sequence[Points]) -> bool:
    if len(blocks) < 3 or min(map(len, blocks)) < 3:
        return False
    return share_a_count(blocks) or 2 * sum(map(traces_a_path, blocks)) > len(blocks)
