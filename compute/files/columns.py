"""The columns that describe subjects: one spelling for each value, and what still looks amiss."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from compute.files.contents import FileError
from compute.files.dates import dates_in, is_date
from compute.files.names import listed
from compute.files.text import MISSING, MISSING_CODES, in_plain_spelling, is_missing, is_number
from compute.shapes.cohort import Table
from compute.shapes.findings import Finding

NO_VALUE = MISSING - {"na", "none", "missing", "-"} | {"n.a."}
"""Missing even among words, where `Na`, `none` or `-` may be a group."""
WORD = re.compile(r"((\w)(?!\2)[^\W\d_]{2}|(wt|ko|ki|tg|no|hc|ad)\b)[^/]*|[^\W\d_]+[ _-]?\d+")
"""A spelling whose letter case means nothing, unlike that of `Aa`, `AaBb` or `Shh/shh`."""
INITIALS = ({"m", "f"}, {"l", "r"}, {"y", "n"}, {"t", "f"})
"""A column that holds both letters of a pair has initials, not alleles."""


def tidied_column(column: str, cells: Sequence[str]) -> list[str]:
    """Each number, date or word in one spelling, and missing values as empty cells."""
    if any(map(is_number, cells)) and all(is_number(cell) or is_missing(cell) for cell in cells):
        try:
            return _without_codes(["" if is_missing(c) else c for c in in_plain_spelling(cells)])
        except FileError as error:
            raise FileError(f"{error.fault}, in column {column}", error.cure) from None
    if (given := [cell for cell in cells if not is_missing(cell)]) and all(map(is_date, given)):
        with suppress(FileError):  # The doubt is raised by whatever uses the column as dates.
            days = dates_in(given)
            return [days[cell].isoformat() if cell in days else "" for cell in cells]
    are_initials = any(pair <= {cell.casefold() for cell in given} for pair in INITIALS)
    usual = {
        spelling: spellings[0]
        for key, spellings in _spellings(cells).items()
        if WORD.fullmatch(key) or (are_initials and len(key) == 1)
        for spelling in spellings
    }
    return ["" if c in ("NA", "na") or c.casefold() in NO_VALUE else usual.get(c, c) for c in cells]


def _without_codes(cells: list[str]) -> list[str]:
    """-999 and its like mean "missing" where the other numbers are nowhere near them."""
    values = {cell: float(cell) for cell in set(cells) - {""}}
    reach = max((abs(x) for x in values.values() if x not in MISSING_CODES), default=1e30)
    codes = {cell for cell, x in values.items() if x in MISSING_CODES and abs(x) > 3 * reach}
    return ["" if cell in codes else cell for cell in cells]


def _spellings(cells: Iterable[str]) -> dict[str, list[str]]:
    """The values that differ only in case, spacing or a final full stop, the commonest first."""
    spellings = defaultdict(list)
    for cell, _ in sorted(Counter(cells).items(), key=lambda pair: (-pair[1], pair[0])):
        key = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
        spellings[key].append(cell)
    return {key: alike for key, alike in spellings.items() if key and len(alike) > 1}


def column_findings(table: Table) -> list[Finding]:
    findings = []
    for column, cells in table.items():
        for alike in _spellings(cells).values():
            fault = f"Column {column} has {listed(alike)}, which differ only in spelling."
            cure = "They count as different values. If they are one, spell them alike."
            findings.append(Finding("warning", "spelling", "", fault, cure))
        words = [cell for cell in cells if not (is_number(cell) or is_missing(cell))]
        if words and sum(map(is_number, cells)) >= 3 * len(words):
            fault = f"Column {column} holds numbers, but also {listed(sorted(set(words)))}."
            cure = "It counts as text. To use it as numbers, correct or empty those cells."
            findings.append(Finding("warning", "not-a-number", "", fault, cure))
    return findings
