"""Subjects from the files themselves, where no table names them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from compute.files.contents import Contents, FileError
from compute.files.formats import stem_of, suffix_of
from compute.files.names import listed
from compute.files.subjects import Gathered, Part, Reader, Subject
from compute.shapes.findings import Finding

FULLEST_FIRST = ("mesh", "fibres", "volume", "landmarks", "table", "picture")
PROSE = re.compile(r"read_?me|licen[cs]e|copying|notes?$|changelog|citation", re.IGNORECASE)
VAGUE_SUFFIXES = (".json", ".csv", ".tsv", ".txt", ".dat", ".xlsx", ".am", ".dta")
"""Files that end so often hold something other than shapes."""


class Place(NamedTuple):
    """Where a file's path puts it in the cohort."""

    folders: tuple[str, ...]
    subject: str
    object: str = ""


def gather_found(reader: Reader, tables: Collection[str]) -> Gathered:
    names, findings = _shape_files(reader, tables)
    reader.expect(names)
    reader.limits.require("subjects", len({place[:2] for place in _places(names).values()}))
    read = _read_all(reader, names)
    for name in _strays(read):
        error = read.pop(name)
        assert isinstance(error, FileError)
        fault = f"{name} {error.fault}."
        findings.append(Finding("warning", "left-out", "", fault, "It is left out."))
    places = _places(list(read))
    if objects := sorted({place.object for place in places.values()} - {""}):
        fault = f"Each folder is taken as one subject, with the objects {listed(objects)}."
        cure = "If that is wrong, list the files in subjects.csv."
        findings.append(Finding("note", "folders", "", fault, cure))
    subjects = _subjects(read, places)
    reader.limits.require("subjects", len(subjects))
    return Gathered(subjects, findings + _name_apart(subjects))


def _shape_files(reader: Reader, tables: Collection[str]) -> tuple[list[str], list[Finding]]:
    """Without textures and photographs, and with only the fullest of files that share a name."""
    family = {
        name: each.family
        for name, each in reader.formats.items()
        if name not in tables and not (each.family == "table" and PROSE.match(stem_of(name)))
    }
    images = [name for name in family if reader.formats[name].is_image]
    shapes = [name for name in family if not reader.formats[name].is_image]
    vague = [name for name in shapes if suffix_of(name) in VAGUE_SUFFIXES]
    if reader.labels and images:
        chosen = [name for name in images if family[name] == "volume"] or images
    elif images and vague == shapes and not any(_is_readable(reader, n) for n in vague[:5]):
        chosen = images
    else:
        chosen = shapes
    fullest: dict[tuple[str, str], str] = {}
    for name in sorted(chosen, key=lambda name: FULLEST_FIRST.index(family[name])):
        fullest.setdefault((name.rpartition("/")[0], stem_of(name)), name)
    kept = set(fullest.values())
    left = [name for name in reader.files if name not in kept and name not in tables]
    fault = f"Not read, being no shapes or a subject's second file: {listed(left)}."
    cure = "To use several files for each subject, list them in subjects.csv with an object column."
    findings = [Finding("note", "left-out", "", fault, cure)] if left else []
    return [name for name in chosen if name in kept], findings


def _is_readable(reader: Reader, name: str) -> bool:
    return isinstance(reader.read(name), Contents)


def _read_all(reader: Reader, names: Sequence[str]) -> dict[str, Contents | FileError]:
    """Blank lines part specimens only if they do so in most of the files."""
    read = {name: reader.read(name) for name in names}
    bare = {n: each for n, each in read.items() if isinstance(each, Contents) and each.bare_points}
    parted = [name for name, each in bare.items() if len(each.entries) > 1]
    if 2 * len(parted) <= len(bare):
        read |= {name: reader.read(name, False) for name in parted}
    return read


def _strays(read: Mapping[str, Contents | FileError]) -> list[str]:
    """Unreadable files with a vague ending that no readable file shares."""
    suffixes = {suffix_of(name) for name, each in read.items() if isinstance(each, Contents)}
    telling = {suffix_of(name) for name in read} - set(VAGUE_SUFFIXES)
    strange = set(VAGUE_SUFFIXES) - suffixes if suffixes or telling else set()
    return [name for name in read if suffix_of(name) in strange]


def _places(names: Sequence[str]) -> dict[str, Place]:
    folders = [PurePosixPath(name).parts[:-1] for name in names]
    varying = [len(set(level)) > 1 for level in zip(*folders, strict=False)]
    shared = [*varying, True].index(True)
    places = {n: Place(f[shared:], stem_of(n)) for n, f in zip(names, folders, strict=True)}
    return _folders_as_subjects(places) or places


def _folders_as_subjects(places: Mapping[str, Place]) -> dict[str, Place] | None:
    """Where folders hold the same names, and these are no numbered series like `01, 02`."""
    if not places or not all(place.folders for place in places.values()):
        return None
    objects = {name: _without(p.folders[-1], p.subject) for name, p in places.items()}
    held = Counter(place.folders for place in places.values())
    distinct = set(objects.values())
    is_series = len({re.sub("[0-9]+", "", each) for each in distinct}) < len(distinct)
    if is_series or len(distinct) > max(held.values()) or len(held) < 2:
        return None
    return {
        name: Place(p.folders[:-1], p.folders[-1], objects[name] if len(distinct) > 1 else "")
        for name, p in places.items()
    }


def _without(folder: str, stem: str) -> str:
    """`jaw` from `s1_jaw` in the folder `s1`."""
    return re.sub(rf"(?<![^\W_]){re.escape(folder)}(?![^\W_])", "", stem).strip("_-. ")


def _subjects(
    read: Mapping[str, Contents | FileError], places: Mapping[str, Place]
) -> list[Subject]:
    subjects: dict[tuple[object, ...], Subject] = {}
    for file, contents in read.items():
        place = places[file]
        group = {"group": "/".join(place.folders)} if place.folders else {}
        if isinstance(contents, FileError):
            subject = Subject(place.subject, columns=group, aliases=[file])
            subjects.setdefault((*place[:2], 1), subject).fail(file, contents)
            continue
        several = len(contents.entries) > 1
        source = {"source": stem_of(file)} if several and len(read) > 1 else {}
        for number, entry in enumerate(contents.entries, 1):
            name = (entry.name or f"{place.subject}_{number}") if several else place.subject
            subject = subjects.setdefault((*place[:2], number), Subject(name))
            subject.parts.append(Part(file, contents, entry, place.object))
            subject.columns |= {**group, **source, **entry.columns}
            subject.aliases += [entry.name, entry.columns.get("image", ""), "" if several else file]
    return list(subjects.values())


def _name_apart(subjects: Sequence[Subject]) -> list[Finding]:
    """Give namesakes their group's or file's name, and failing that a number."""
    for namesakes in _namesakes(subjects).values():
        for subject in namesakes:
            prefix = [subject.columns.get(column) for column in ("group", "source")]
            subject.aliases.append(subject.name)
            subject.name = "/".join(filter(None, [*prefix, subject.name]))
    findings, taken = [], {subject.name for subject in subjects}
    for name, namesakes in _namesakes(subjects).items():
        free = (f"{name} ({n})" for n in range(1, 2 * len(subjects) + 1))
        for subject in namesakes:
            subject.name = next(each for each in free if each not in taken)
        fault = f"{len(namesakes)} specimens are called {name}."
        cure = f"All are kept, as {listed([subject.name for subject in namesakes])}."
        findings.append(Finding("warning", "duplicate-id", "", fault, cure))
    return findings


def _namesakes(subjects: Sequence[Subject]) -> dict[str, list[Subject]]:
    by_name = defaultdict(list)
    for subject in subjects:
        by_name[subject.name].append(subject)
    return {name: namesakes for name, namesakes in by_name.items() if len(namesakes) > 1}
