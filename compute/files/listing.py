"""Subjects from a table that names their files."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache

from compute.files.contents import Contents, Entry, FileError
from compute.files.formats import stem_of, suffix_of
from compute.files.names import FILE_COLUMNS, SUBJECT_COLUMNS, NameIndex, folded, listed
from compute.files.sources import FileIndex
from compute.files.subject_table import (
    Record,
    SubjectTable,
    describe,
    kinds_are_given,
    unmatched_row,
)
from compute.files.subjects import Gathered, Part, Reader, Subject
from compute.shapes.findings import Finding

OUTSIDE = FileError("lies outside the cohort", "Move it into the cohort, and correct the table.")
ABSENT = FileError("is not among the cohort's files", "Add it, or correct the table.")


def gather_listed(reader: Reader, table: SubjectTable) -> Gathered | None:
    """None unless the table has a column of files, and some of them are there."""
    for column in table.among(FILE_COLUMNS)[:1]:
        base = table.name[: table.name.rfind("/") + 1]
        index = FileIndex({n: path for n, path in reader.files.items() if n != table.name}, base)
        found = {line: index.find(row[column]) for line, row in table.rows.items()}
        if any(found.values()):
            return _Listing(reader, table, column, found).gather()
    return None


class _Listing:
    def __init__(
        self, reader: Reader, table: SubjectTable, column: str, found: Mapping[int, list[str]]
    ) -> None:
        self.reader, self.table, self.column, self.found = reader, table, column, found
        self.key = self._key_column()
        self.uses = Counter(files[0] for files in found.values() if len(files) == 1)
        self.has_kinds = kinds_are_given(table)
        self.entry_index = cache(_entry_index)
        self.taken: set[Entry] = set()
        self.read: dict[str, Contents] = {}

    def _key_column(self) -> str:
        """`subject` if it is there; `id` and the like only if they tell the rows apart."""
        rows = self.table.rows.values()
        for column in self.table.among(SUBJECT_COLUMNS):
            distinct = len({(row[column], row.get("object")) for row in rows}) == len(rows)
            if distinct or column.lower() == "subject" or "object" in self.table.columns:
                return column
        return ""

    def gather(self) -> Gathered:
        lines, findings = self._lines_by_subject()
        self.reader.limits.require("subjects", len(lines))
        self.reader.expect(self.uses)
        subjects = [self._subject(name, own) for name, own in lines.items()]
        rows = [[self.table.rows[line] for line in own] for own in lines.values()]
        columns, conflicts = describe(self.table, list(lines), rows, self.key)
        return Gathered(subjects, [*findings, *conflicts, *self._left_out()], columns)

    def _lines_by_subject(self) -> tuple[dict[str, list[int]], list[Finding]]:
        """A subject with none of its files is an unmatched row. One that lacks some is a fault."""
        rows, lines, findings = self.table.rows, defaultdict(list), []
        stems = Counter(_stem(row[self.column]) for row in rows.values())
        for line, row in rows.items():
            path = row[self.column]
            unnamed = _stem(path) if stems[_stem(path)] == 1 else f"{path} {row.get('block', '')}"
            lines[row.get(self.key) or unnamed.strip()].append(line)
        for name, own in list(lines.items()):
            if not any(self.found[line] or _leaves(rows[line][self.column]) for line in own):
                del lines[name]
                for line in own:
                    fault = f"names {rows[line][self.column] or 'no file'}, which is not there"
                    findings.append(unmatched_row(self.table, line, name, fault))
        return lines, findings

    def _subject(self, name: str, lines: list[int]) -> Subject:
        subject = Subject(name)
        for line in lines:
            row = self.table.rows[line]
            try:
                part = self._part(name, row, self.found[line])
            except FileError as error:
                subject.fail(row[self.column] or f"The file of line {line}", error)
                continue
            if not any((p.entry, p.object) == (part.entry, part.object) for p in subject.parts):
                subject.parts.append(part)
                subject.columns |= part.entry.columns
        return subject

    def _part(self, subject: str, row: Record, files: list[str]) -> Part:
        if _leaves(row[self.column]):
            raise OUTSIDE
        if not files:
            raise ABSENT
        if len(files) > 1:
            raise FileError(f"could be any of {listed(files)}", "Give its whole path in the table.")
        file = files[0]
        is_block = self.uses[file] > 1 and bool(row.get("block"))
        contents = self.reader.read(file, is_block or (None if self.uses[file] > 1 else False))
        if isinstance(contents, FileError):
            raise contents
        self.read[file] = contents
        entry = self._entry(contents, subject, row.get("block", ""))
        self.taken.add(entry)
        kind = row["kind"].lower() if self.has_kinds else ""
        return Part(file, contents, entry, row.get("object", ""), kind)

    def _entry(self, contents: Contents, subject: str, block: str) -> Entry:
        entries = contents.entries
        if len(entries) == 1:
            return entries[0]
        if block:
            number = int(block) if block.isdecimal() and len(block) < 10 else None
        else:
            number = self.entry_index(contents).find(subject)
        if number is None or number >= len(entries):
            raise FileError(
                f"holds {len(entries):,} specimens, and no single one is {block or subject}",
                'Name the subject as the file does, or number it, from 0, in a column "block".',
            )
        return entries[number]

    def _left_out(self) -> list[Finding]:
        """Files like the listed ones, and specimens inside those, that no row names."""
        suffixes = {suffix_of(name) for name in self.uses} - {""}
        named = {folded(cell) for row in self.table.rows.values() for cell in row.values()}
        left = [
            name
            for name in self.reader.formats
            if suffix_of(name) in suffixes
            and name not in self.uses
            and name != self.table.name
            and folded(name) not in named
        ]
        for file, contents in self.read.items():
            if len(contents.entries) > 1:
                entries = enumerate(contents.entries)
                left += [f"{file}: {e.name or n}" for n, e in entries if e not in self.taken]
        fault = f"{self.table.name} has no row for {listed(left)}."
        cure = "What has no row is left out. Add rows to include it."
        return [Finding("warning", "not-in-table", "", fault, cure)] if left else []


def _entry_index(contents: Contents) -> NameIndex:
    return NameIndex([[each.name, each.columns.get("image", "")] for each in contents.entries])


def _stem(path: str) -> str:
    return stem_of(path.replace("\\", "/"))


def _leaves(path: str) -> bool:
    return ".." in folded(path).split("/")
