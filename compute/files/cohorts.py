"""From a folder, a zip or a file to a cohort, a specimen, an image or bare points."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from compute.errors import InputError
from compute.files.columns import column_findings
from compute.files.contents import LPS_TO_RAS, Contents, Request, naming
from compute.files.discovery import gather_found
from compute.files.formats import FORMATS, read_file
from compute.files.limits import LimitError, Limits
from compute.files.listing import gather_listed
from compute.files.names import folded, listed
from compute.files.settling import reject_clashes, settle
from compute.files.sources import files_in
from compute.files.subject_table import SubjectTable, join, matches, read_table
from compute.files.subjects import Gathered, Part, Reader, Subject
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding, require_no_error
from compute.shapes.image import Image
from compute.shapes.mesh import Points, Specimen, all_points

TABLE_NAME = re.compile(r"(.*/)?(subjects\.(csv|tsv|txt|xlsx?|ods)|data_set\.xml)", re.IGNORECASE)
OTHER_TABLES_TRIED = 5


def read_cohort(
    path: Path,
    table: Path | None = None,
    *,
    labels: bool | None = None,
    limits: Limits | None = None,
    observe: Observer = unobserved,
) -> Cohort:
    """A subject whose file cannot be read is left out, with an error among the findings."""
    request = Request(limits or Limits.from_environment(), labels)
    return cohort_of(gather(Path(path), table and Path(table), request, observe))


def read_specimen(
    path: Path, *, labels: bool | None = None, limits: Limits | None = None
) -> Specimen:
    return read_files([path], labels=labels, limits=limits).specimens[0]


def read_files(
    paths: Sequence[Path], *, labels: bool | None = None, limits: Limits | None = None
) -> Cohort:
    """One specimen a file. Read together, they agree on what is 2D and what is an outline."""
    request, subjects = Request(limits or Limits.from_environment(), labels), list[Subject]()
    for number, path in enumerate(map(Path, paths), 1):
        contents = _read_alone(path, request)
        if len(contents.entries) > 1:
            count = len(contents.entries)
            raise InputError(f"{path.name} holds {count:,} specimens. Give a file that holds one.")
        is_taken = any(each.name == path.name for each in subjects)
        name = f"{path.name} ({number})" if is_taken else path.name
        subjects.append(Subject(name, [Part(path.name, contents, contents.entries[0])]))
    specimens, findings = settle(subjects)
    require_no_error(findings)
    return Cohort([each.name for each in subjects], specimens, findings=findings)


def read_points(path: Path) -> Points:
    """Plain points such as control points, with as many axes as the file has."""
    contents = _read_alone(Path(path), Request(Limits.from_environment(), blocks=False))
    objects = contents.entries[0].objects
    if len(contents.entries) > 1 or not objects or np.isnan(all_points(objects)).any():
        raise InputError(f"{path} is not one whole set of points. Give each point a line.")
    return all_points(objects) * (LPS_TO_RAS if contents.frame == "LPS" else 1)


def read_image(path: Path, limits: Limits | None = None) -> Image:
    image = next(iter(read_specimen(path, labels=False, limits=limits).values())).image
    if image is None:
        raise InputError(f"{path} is not an image. Give a NIfTI, NRRD, MHA, PNG or TIFF file.")
    return image


def _read_alone(path: Path, request: Request) -> Contents:
    with naming(path.name):
        return read_file(path, request)


def gather(path: Path, table: Path | None, request: Request, observe: Observer) -> Gathered:
    """The subjects and what their files hold."""
    with files_in(path, request.limits) as files:
        reader = Reader(files, request, observe)
        tables = sorted(filter(TABLE_NAME.fullmatch, files), key=lambda name: name.count("/"))
        if table:
            given = [name for name, file in files.items() if _same_file(file, table)]
            chosen = read_table(table, request.limits, *given[:1])
            gathered = _with_table(reader, chosen, [*given, *tables])
        elif tables:
            chosen = read_table(files[tables[0]], request.limits, tables[0])
            gathered = _noting_unused(_with_table(reader, chosen, tables), tables)
        else:
            gathered = _without_named_table(reader, path)
        if not gathered.subjects:
            if files.get(path.name) == path:
                _read_alone(path, request)
            raise InputError(
                f"{path.name or path} holds no file of shapes. Anatlas reads {' '.join(FORMATS)}."
            )
    return gathered


def _same_file(one: Path, other: Path) -> bool:
    return one.name == other.name and one.resolve() == other.resolve()


def _noting_unused(gathered: Gathered, tables: Sequence[str]) -> Gathered:
    fault = f"{tables[0]} is the subject table, so {listed(tables[1:])} is not read."
    unused = [Finding("warning", "second-table", "", fault, "Merge them into one table.")]
    return replace(gathered, findings=[*gathered.findings, *(unused if tables[1:] else [])])


def _with_table(reader: Reader, table: SubjectTable, tables: Sequence[str]) -> Gathered:
    if gathered := gather_listed(reader, table):
        return gathered
    gathered = gather_found(reader, tables)
    if not any(subject.parts for subject in gathered.subjects):
        return gathered
    names = [subject.name for subject in gathered.subjects]
    columns, findings = join(table, names, _aliases(gathered))
    return Gathered(gathered.subjects, [*gathered.findings, *findings], columns)


def _aliases(gathered: Gathered) -> list[list[str]]:
    return [[subject.name, *subject.aliases] for subject in gathered.subjects]


def _without_named_table(reader: Reader, path: Path) -> Gathered:
    """A table under another name still counts, if it names at least half of the subjects."""
    gathered = gather_found(reader, [])
    used = {part.file for subject in gathered.subjects for part in subject.parts}
    tables = [name for name, each in reader.formats.items() if each.family == "table"]
    others = {name: reader.files[name] for name in tables if name not in used}
    if list(reader.files.values()) == [path] and len(gathered.subjects) > 1:
        beside = path.parent.glob("[Ss]ubjects.*")
        others = {each.name: each for each in sorted(beside) if TABLE_NAME.fullmatch(each.name)}
    for name in sorted(others, key=lambda name: name.count("/"))[:OTHER_TABLES_TRIED]:
        table = _table_or_none(others[name], name, reader.limits)
        if table and _describes(table, gathered):
            joined = _with_table(reader, table, [name])
            fault, cure = f"{name} is taken as the subject table.", "Remove it if it is not."
            note = Finding("note", "table", "", fault, cure)
            return replace(joined, findings=[*joined.findings, note])
    return gathered


def _table_or_none(path: Path, name: str, limits: Limits) -> SubjectTable | None:
    try:
        return read_table(path, limits, name)
    except LimitError:
        raise
    except InputError:
        return None


def _describes(table: SubjectTable, gathered: Gathered) -> bool:
    files = {folded(part.file) for subject in gathered.subjects for part in subject.parts}
    if any(folded(row.get("file", "")) in files for row in table.rows.values()):
        return True
    matched = set(matches(table, _aliases(gathered))[1].values())
    return len(table.columns) > 1 and 2 * len(matched) >= max(len(gathered.subjects), 3)


def cohort_of(gathered: Gathered) -> Cohort:
    for subject in gathered.subjects:
        reject_clashes(subject)
    sound = {s: each for s, each in enumerate(gathered.subjects) if not each.errors}
    specimens, findings = settle(list(sound.values()))
    errors = [replace(e, subject=each.name) for each in gathered.subjects for e in each.errors]
    columns = dict.fromkeys(column for each in sound.values() for column in each.columns)
    table = {c: [each.columns.get(c, "") for each in sound.values()] for c in columns}
    table |= {column: [values[s] for s in sound] for column, values in gathered.table.items()}
    names = [subject.name for subject in sound.values()]
    findings = [*gathered.findings, *findings]
    return Cohort(names, specimens, table, [*errors, *findings, *column_findings(table)])
