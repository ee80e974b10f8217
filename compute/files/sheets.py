"""A table in, as rows of text: from delimited text or from a workbook."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path
from unicodedata import normalize
from zipfile import ZipFile

from compute.files.contents import FileError, Request
from compute.files.isolation import read_apart
from compute.files.limits import Limits
from compute.files.text import Row, read_text

SEPARATORS = "\t;|,"
TOTALS = ("total", "sum", "mean", "average")
SAMPLE = 50_000
QUOTED = re.compile(r'"[^"]*"')
DECLARED_SEPARATOR = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*(?=[\r\n])', re.IGNORECASE)
OTHERWISE_SEPARATED = re.compile(r"[\t;|]|[0-9] +[-+]?[0-9]")
DECIMAL_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")


def read_sheet(path: Path, limits: Limits) -> list[Row]:
    """The rows that hold anything. A gap in their numbers is where blank rows were."""
    if path.suffix.lower() == ".xlsx":
        rows = read_apart("sheets.read_workbook", path, Request(limits))
    else:
        rows = _delimited(normalize("NFC", read_text(path, limits)))
    if not (filled := [row for row in rows if any(row.cells)]):
        raise FileError("is empty")
    return filled


def refuse_totals(rows: Sequence[Row]) -> None:
    if rows and rows[-1].cells[0].lower() in TOTALS:
        raise FileError(f"ends in a row of {rows[-1].cells[0]}s", "Delete that row.")


def _delimited(text: str) -> list[Row]:
    declared = DECLARED_SEPARATOR.match(text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else _separator(text[:SAMPLE])
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(
        (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        rows = []
    if not rows or (text.count('"') % 2 and any("\n" in cell for cell in rows[-1].cells)):
        fault = "has a quotation mark that is never closed, or a cell of over 128 kB"
        raise FileError(fault if text.strip() else "is empty", "Save the table again as CSV.")
    return rows


def _separator(sample: str) -> str:
    """The mark that most lines hold equally often. Decimal commas do not count."""
    lines = [line.strip(" ") for line in QUOTED.sub("q", sample).splitlines()]
    lines = [_without_decimal_commas(line) for line in lines if line.strip() and line[0] != "#"]

    def agreeing(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line).values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    return best if 3 * agreeing(best) > len(lines) else " "


def _without_decimal_commas(line: str) -> str:
    if "," not in line or not OTHERWISE_SEPARATED.search(line):
        return line
    bare = DECIMAL_COMMA.sub("", line)
    return line if "," in bare else bare


def read_workbook(path: Path, request: Request) -> list[Row]:
    """The first visible sheet that holds a table, or failing that anything at all."""
    from openpyxl import load_workbook

    with ZipFile(path) as archive:
        request.limits.require_text(sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as file:
        book = load_workbook(file, read_only=True, data_only=True)
        first: list[Row] = []
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            sheet.reset_dimensions()
            values = enumerate(sheet.iter_rows(values_only=True), 1)
            rows = [Row(line, cells) for line, row in values if any(cells := [*map(_text, row)])]
            if sum(sum(map(bool, row.cells)) > 1 for row in rows) > 1:
                return rows
            first = first or rows
        return first


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else normalize("NFC", str(value)).strip()
