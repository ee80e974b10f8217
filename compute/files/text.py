"""Text files as numbered rows of cells, and numbers as people spell them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from compute.files.contents import FileError
from compute.files.limits import Limits
from compute.shapes.mesh import Points

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
MISSING = {
    *("", "na", "n/a", "nan", "null", "none", "missing", "?", ".", "-"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),  # a spreadsheet's errors
}
MISSING_CODES = (9999, -9999, -999)
LARGEST = 1e30
GROUPING = str.maketrans({"\u2212": "-", **dict.fromkeys("\u00a0\u202f\u2009'’")})
EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
WITH_POINT, WITH_COMMA = (
    re.compile(
        rf"[+-]?(?:(?:[1-9][0-9]{{0,2}}(?:[{group} ][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+){EXPONENT}"
    )
    for mark, group in (".,", ",.")
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_text(path: Path, limits: Limits) -> str:
    limits.require_text(path.stat().st_size)
    text = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=100).best()
    if text is None or "\0" in str(text):
        raise FileError("is not text in UTF-8, UTF-16 or Windows-1252", "Save it as UTF-8.")
    return str(text)


def read_rows(path: Path, limits: Limits) -> list[Row]:
    """The words of each line that has any."""
    lines = enumerate(read_text(path, limits).splitlines(), 1)
    return [Row(number, words) for number, line in lines if (words := line.split())]


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def is_number(cell: str) -> bool:
    cell = cell.translate(GROUPING)
    return bool(WITH_POINT.fullmatch(cell) or WITH_COMMA.fullmatch(cell))


def in_plain_spelling(cells: Sequence[str]) -> list[str]:
    """Numbers with a decimal point and no grouping. Together they tell which mark is which."""
    cells = [cell.translate(GROUPING) for cell in cells]
    numbers = [cell for cell in cells if not is_missing(cell)]
    marks = {" ": None, ".": None, ",": "."} if _comma_is_decimal(numbers) else dict.fromkeys(", ")
    plain = str.maketrans(marks)
    return [cell if is_missing(cell) else cell.translate(plain) for cell in cells]


def _comma_is_decimal(numbers: Sequence[str]) -> bool:
    commas = [cell for cell in numbers if "," in cell]
    needs_comma = next((cell for cell in commas if not WITH_POINT.fullmatch(cell)), None)
    needs_point = next((cell for cell in numbers if not WITH_COMMA.fullmatch(cell)), None)
    cure = "Write all numbers with one decimal mark and no thousands separator."
    if needs_comma and needs_point:
        raise FileError(f"mixes decimal marks, as in {needs_comma} and {needs_point}", cure)
    if needs_comma or needs_point or not commas:
        return bool(needs_comma)
    if any("," not in cell and cell.strip("+-0") for cell in numbers):
        raise FileError(f"has {commas[0]}, whose comma may mark decimals or thousands", cure)
    return True


def numbers_in(rows: Iterable[Row]) -> NDArray[np.float64]:
    """Every cell in turn, NaN where a value is missing."""
    rows = list(rows)
    cells = [cell for row in rows for cell in row.cells]
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        for row in rows:
            for cell in row.cells:
                if not (is_number(cell) or is_missing(cell)):
                    raise not_expected(Row(row.line, [cell]), "a number") from None
        plain = in_plain_spelling(cells)
        values = np.array(["nan" if is_missing(cell) else cell for cell in plain], np.float64)
    if (vast := np.abs(values) > LARGEST).any():
        raise FileError(f"has the number {cells[vast.argmax()][:40]}", "Correct that value.")
    return values


def points_in(rows: Sequence[Row], dimension: int) -> Points:
    """One point from each row."""
    for row in rows:
        if len(row.cells) != dimension or dimension not in (2, 3):
            raise not_expected(row, f"{min(max(dimension, 2), 3)} coordinates")
    return with_gaps(numbers_in(rows).reshape(-1, dimension))


def with_gaps(points: Points) -> Points:
    """NaN on all axes of a point that lacks one, or has a customary code for "missing" on all."""
    first = points[..., :1]
    coded = np.isin(first, MISSING_CODES) & (points == first).all(axis=-1, keepdims=True)
    return np.where(coded | np.isnan(points).any(axis=-1, keepdims=True), np.nan, points)


def count_in(row: Row, word: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", word):
        raise not_expected(row, "a count")
    return int(word)


def not_expected(row: Row, wanted: str) -> FileError:
    found = " ".join(row.cells)[:60]
    return FileError(
        f"has {found!r} on line {row.line}, in place of {wanted}", "Correct that line."
    )


def require_count(found: int, claimed: int, what: str) -> None:
    if found != claimed:
        raise FileError(
            f"holds {found:,} {what} where its header claims {claimed:,}",
            "Correct the count, or use a whole copy if the file was cut short.",
        )


def read_xml(path: Path, limits: Limits) -> Element:
    """Entities are refused, since they can expand without bound."""
    if "<!ENTITY" in (text := read_text(path, limits)):
        raise FileError("declares XML entities, which are not read", "Remove the declaration.")
    try:
        return fromstring(text.lstrip())
    except ParseError as error:
        raise FileError(f"is not whole XML ({error})") from None
