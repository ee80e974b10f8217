"""The columns that describe subjects: one spelling for each value, and what still looks amiss."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from compute.files.contents import FileError
from compute.files.names import listed
from compute.files.text import in_plain_spelling, is_missing, is_number
from compute.shapes.cohort import Table
from compute.shapes.findings import Finding

NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
"""Missing even among words, where `none` or `-` may be a group."""
WORD = re.compile(r"(\w)(?!\1)[^\W\d_]{3}[^/]*")
"""A spelling whose letter case means nothing, unlike that of `Aa`, `AaBb` or `Shh/shh`."""


def tidied_column(column: str, cells: Sequence[str]) -> list[str]:
    """Each number or word in one spelling, and missing values as empty cells."""
    if any(map(is_number, cells)) and all(is_number(cell) or is_missing(cell) for cell in cells):
        try:
            return ["" if is_missing(cell) else cell for cell in in_plain_spelling(cells)]
        except FileError as error:
            raise FileError(f"{error.fault}, in column {column}", error.cure) from None
    usual = {
        spelling: spellings[0]
        for key, spellings in _spellings(cells).items()
        if WORD.fullmatch(key)
        for spelling in spellings
    }
    return ["" if cell in NO_VALUE else usual.get(cell, cell) for cell in cells]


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
