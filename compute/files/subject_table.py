"""The table that describes a cohort's subjects, and its join to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compute.errors import InputError
from compute.files.columns import column_findings, tidied_column
from compute.files.contents import FileError, Request, naming
from compute.files.formats import require_file
from compute.files.headings import counts_up
from compute.files.limits import Limits
from compute.files.names import FILE_COLUMNS, SUBJECT_COLUMNS, NameIndex, column_key, listed
from compute.files.sheets import read_sheet
from compute.files.text import Row, is_missing, is_number
from compute.shapes.cohort import Table
from compute.shapes.findings import Finding

PLACING_COLUMNS = ("object", "block", "kind")
KNOWN_COLUMNS = ("group", *PLACING_COLUMNS)
KEY_COLUMNS = (*SUBJECT_COLUMNS, *FILE_COLUMNS)
MOST_ROWS, MOST_COLUMNS = 200_000, 1000
Record = Mapping[str, str]


@dataclass(frozen=True)
class SubjectTable:
    name: str
    columns: Sequence[str]
    rows: Mapping[int, Record]
    """By line number."""

    def among(self, keys: Sequence[str]) -> list[str]:
        """The columns that have one of these names, in that order."""
        return [column for key in keys for column in self.columns if column_key(column) == key]


def read_table(path: Path, limits: Limits, name: str = "") -> SubjectTable:
    name = name or path.name
    with naming(name):
        require_file(path, Request(limits))
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise FileError("is in a format that is not read", "Save it as xlsx or CSV.")
        if path.suffix.lower() == ".xml":
            from compute.files.deformetrica import data_set_rows

            return _table(name, data_set_rows(path, limits))
        return _table(name, read_sheet(path, limits))


def _table(name: str, rows: Sequence[Row]) -> SubjectTable:
    start = _header_index(rows)
    header = rows[start].cells[: _extent(rows[start])]
    body = [row for row in rows[start + 1 :] if row.cells != rows[start].cells]
    if not body:
        raise FileError("has no rows under its header", "Give each subject a row.")
    if len(body) > MOST_ROWS or len(header) > MOST_COLUMNS:
        raise FileError(f"has over {MOST_ROWS:,} rows or {MOST_COLUMNS:,} columns", "Remove some.")
    if long := next((row for row in body if _extent(row) > len(header)), None):
        raise FileError(
            f"has more cells on line {long.line} than names in its header",
            "Name every column, and put quotation marks around cells that hold the separator.",
        )
    columns = {
        column: cells if column_key(column) in KEY_COLUMNS else tidied_column(column, cells)
        for c, column in enumerate(_column_names(header))
        if any(cells := [row.cells[c] if c < len(row.cells) else "" for row in body]) or header[c]
    }
    records = {
        row.line: {c: cells[r] for c, cells in columns.items()} for r, row in enumerate(body)
    }
    return SubjectTable(name, list(columns), records)


def _extent(row: Row) -> int:
    return max(c for c, cell in enumerate(row.cells, 1) if cell)


def _header_index(rows: Sequence[Row]) -> int:
    """Titles above the header are narrower than the table, or name no column of identifiers."""
    usual = Counter(map(_extent, rows[-200:])).most_common()
    width = max(extent for extent, count in usual if count == usual[0][1])
    wide = [r for r, row in enumerate(rows) if _extent(row) >= width][:20]
    keyed = (r for r in wide if any(column_key(cell) in KEY_COLUMNS for cell in rows[r].cells))
    return next(keyed, wide[1] if wide[2:] and _is_title(rows[wide[0] :]) else wide[0])


def _is_title(rows: Sequence[Row]) -> bool:
    """A first row as wide as the table: set apart or with a number, above words above numbers."""
    first, second, third = rows[:3]
    is_odd = second.line > first.line + 1 or any(map(is_number, first.cells))
    words = second.cells[: _extent(second)]
    is_header = not any(is_number(cell) or is_missing(cell) for cell in words)
    return is_odd and is_header and any(map(is_number, third.cells))


def _column_names(header: Sequence[str]) -> list[str]:
    names = [" ".join(cell.split()) or f"column {c}" for c, cell in enumerate(header, 1)]
    names = [name.lower() if name.lower() in KNOWN_COLUMNS else name for name in names]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise FileError(f"has two columns named {name}", "Rename one.")
    return names


def join_table(path: Path, names: Sequence[str]) -> tuple[Table, list[Finding]]:
    """A table's columns for these subjects, matched by identifier or file name."""
    table = read_table(path, Limits.from_environment())
    columns, findings = join(table, names, [[name] for name in names])
    return columns, findings + column_findings(columns)


def join(
    table: SubjectTable, names: Sequence[str], aliases: Sequence[Iterable[str]]
) -> tuple[Table, list[Finding]]:
    key, subject_at = matches(table, aliases)
    if not subject_at:
        raise InputError(
            f"No row of {table.name} names a subject. The subjects are {listed(names, 3)}: "
            'put these names, or those of their files, in a column named "subject".'
        )
    if (first := NameIndex(aliases).find(key)) is not None and first not in subject_at.values():
        raise InputError(
            f"{table.name} has no header above the row of {key}, or one with too few names. "
            "Begin it with a row that names every column."
        )
    rows = defaultdict(list)
    for line, subject in subject_at.items():
        rows[subject].append(table.rows[line])
    findings = [
        unmatched_row(table, line, row[key], "matches no single subject")
        for line, row in table.rows.items()
        if line not in subject_at
    ]
    fault, cure = f"Has no row in {table.name}.", "Its cells are left empty."
    findings += [
        Finding("warning", "no-row", name, fault, cure)
        for subject, name in enumerate(names)
        if subject not in rows
    ]
    columns, conflicts = describe(table, names, [rows[s] for s in range(len(names))], key)
    return columns, findings + conflicts


def matches(table: SubjectTable, aliases: Sequence[Iterable[str]]) -> tuple[str, dict[int, int]]:
    """The column of identifiers, and the subject of each line that has one."""
    index = NameIndex(aliases)

    def found(column: str) -> dict[int, int]:
        subjects = ((line, index.find(row[column])) for line, row in table.rows.items())
        return {line: subject for line, subject in subjects if subject is not None}

    likely = table.among(KEY_COLUMNS) or table.columns[:1]
    tried = {column: found(column) for column in likely}
    best = max(tried, key=lambda column: _subjects_in(tried[column]))
    _require_agreement(table, best, tried)
    # A covariate can match numbered subjects by chance, and so can a running number.
    rows, most = table.rows.values(), min(len(aliases), len(table.rows))
    is_running, is_idle = counts_up([row[best] for row in rows]), not tried[best]
    for column in table.columns if _subjects_in(tried[best]) < most else ():
        lines, is_text = found(column), not any(is_number(row[column]) for row in rows)
        if (is_text and is_idle) or ((is_text or is_running) and _subjects_in(lines) == most):
            tried[column] = lines
    best = max(tried, key=lambda column: _subjects_in(tried[column]))
    return (best, tried[best]) if tried[best] else ("", {})


def _subjects_in(lines: Mapping[int, int]) -> int:
    return len(set(lines.values()))


def _require_agreement(table: SubjectTable, key: str, tried: Mapping[str, dict[int, int]]) -> None:
    for rival, lines in tried.items():
        differs = any(tried[key].get(line, subject) != subject for line, subject in lines.items())
        if differs and _subjects_in(lines) == _subjects_in(tried[key]) and key.lower() != "subject":
            raise InputError(
                f"Columns {key} and {rival} of {table.name} both name the subjects, and disagree. "
                'Call the right one "subject".'
            )


def unmatched_row(table: SubjectTable, line: int, name: str, fault: str) -> Finding:
    fault = f"Line {line} of {table.name} ({name or 'no name'}) {fault}."
    cure = "The row is left out. Check its spelling, or add the file."
    return Finding("warning", "unmatched-row", "", fault, cure)


def describe(
    table: SubjectTable, names: Sequence[str], rows: Sequence[Sequence[Record]], key: str
) -> tuple[Table, list[Finding]]:
    """Each subject's value in every column that describes subjects, from all of its rows."""
    placing = {key, "subject", "object", "block", *table.among(FILE_COLUMNS)[:1]}
    placing |= {"kind"} if kinds_are_given(table) else set()
    columns, findings = {}, []
    for column in (each for each in table.columns if each not in placing):
        values = [list(dict.fromkeys(filter(None, (row[column] for row in own)))) for own in rows]
        columns[column] = [given[0] if len(given) == 1 else "" for given in values]
        findings += [
            Finding(
                "warning",
                "conflicting-rows",
                name,
                f"Its rows in {table.name} differ in {column}: {listed(given)}.",
                "That cell is left empty.",
            )
            for name, given in zip(names, values, strict=True)
            if len(given) > 1
        ]
    return columns, findings


def kinds_are_given(table: SubjectTable) -> bool:
    kinds = {row.get("kind", "").lower() for row in table.rows.values()} - {""}
    return bool(kinds) and kinds <= {"landmarks", "outline", "curve", "surface"}
