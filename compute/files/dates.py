"""Dates as people spell them. Together, a column's dates tell whether the day comes first."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from compute.files.contents import FileError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?\d\d(?:\d\d)?|{_MONTH} {_DAY},? \d{{4}})"
    r"(?:[T ]0?0:00(?::00)?)?",
    re.IGNORECASE | re.ASCII,
)
_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{3})[a-z]*", re.IGNORECASE)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def dates_in(cells: Sequence[str]) -> dict[str, date]:
    """The date that each cell spells."""
    readings = [{c: _read(c, order) for c in dict.fromkeys(cells)} for order in ("%d %m", "%m %d")]
    whole = [{c: day for c, day in each.items() if day} for each in readings if all(each.values())]
    cure = "Write every date as year-month-day, such as 2021-03-24."
    if not whole:
        wrong = (next(c for c, day in each.items() if not day) for each in readings)
        shown = " and ".join(dict.fromkeys(wrong))
        raise FileError(f"has {shown}, which cannot be read as dates of one kind", cure)
    if doubtful := next((c for c in cells if whole[0][c] != whole[-1][c]), None):
        raise FileError(f"has {doubtful}, whose day may come first or second", cure)
    return whole[0]


def _read(cell: str, numbered: str) -> date | None:
    """Dots put the day first, whatever the `numbered` order. Two-digit years are in the past."""
    if not is_date(cell):
        return None
    parts = [number or month for number, month in _PARTS.findall(cell)][:3]
    year = "%Y" if len(parts[2]) == 4 else "%y"
    orders = ("%d %m" if "." in cell else numbered, "%d %b", "%b %d")
    for spelling in ("%Y %m %d", *(f"{order} {year}" for order in orders)):
        with suppress(ValueError):
            day = datetime.strptime(" ".join(parts), spelling).date()
            is_ahead = "%y" in spelling and day > date.today()
            return day.replace(year=day.year - 100) if is_ahead else day
    return None


def in_years(day: date) -> float:
    return 2000 + (day - date(2000, 1, 1)).days / 365.2425
