"""A Deformetrica project: its XML files, and the files that they name."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from compute.errors import InputError
from compute.files import deformetrica as xml
from compute.files.contents import naming
from compute.files.limits import Limits
from compute.files.names import listed
from compute.files.sources import FileIndex, Files
from compute.files.text import read_xml

T = TypeVar("T")

ROOTS = {"model": "model", "data_set": "data-set", "optimization": "optimization-parameters"}
"""Each file's root tag, which is also its usual name."""
MOST_XML_FILES = 200


@dataclass(frozen=True, eq=False)
class Document:
    """An XML file. In an upload it can name only the upload's files."""

    name: str
    path: Path
    upload: Files | None = None

    @cached_property
    def _index(self) -> FileIndex:
        return FileIndex(self.upload or {}, posixpath.join(posixpath.dirname(self.name), ""))

    def locate(self, written: str) -> Path:
        """The file that it names, counted from its own folder."""
        relative = written.replace("\\", "/")
        if self.upload is None:
            if (path := self.path.parent / relative).is_file():
                return path
        else:
            inside = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), relative))
            found = [inside] if inside in self.upload else []
            if PureWindowsPath(written).anchor:  # It is a path on its author's machine.
                found = self._index.find(relative)
            if len(found) == 1:
                return self.upload[found[0]]
        place = "on this machine" if self.upload is None else "among the project's files"
        raise InputError(
            f"{self.name} names {written[:200]}, which is not {place}. Correct the path, which "
            "counts from the XML file's folder, or add the file."
        )


@dataclass(frozen=True, eq=False)
class Project:
    documents: Mapping[str, Document]
    """By their keys in `ROOTS`."""
    limits: Limits

    def document(self, role: str) -> Document:
        if role not in self.documents:
            raise InputError(
                f"The project has no XML file whose root tag is <{ROOTS[role]}>. Add its "
                f"{ROOTS[role].replace('-', '_')}.xml."
            )
        return self.documents[role]

    def read(self, role: str, reader: Callable[[Path, Limits], T]) -> T:
        document = self.document(role)
        with naming(document.name):
            return reader(document.path, self.limits)

    @cached_property
    def model(self) -> xml.Model:
        return self.read("model", xml.read_model)

    @cached_property
    def optimization(self) -> xml.OptimizationTags:
        if "optimization" not in self.documents:
            return xml.OptimizationTags()
        return self.read("optimization", xml.read_optimization)

    @cached_property
    def visits(self) -> list[xml.Visit]:
        visits = self.read("data_set", xml.read_visits)
        with naming(self.document("data_set").name):
            xml.require_distinct(visits)
        return visits

    def fault(self, role: str, fault: str, cure: str) -> InputError:
        return InputError(f"{self.document(role).name} {fault}. {cure}")


def project_of(paths: Sequence[Path], limits: Limits) -> Project:
    """From a model, a data set and optimisation parameters: by root tag, or else in this order."""
    documents = {}
    for usual, path in zip(ROOTS, paths, strict=False):
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give the path of a project's XML file.")
        with naming(path.name):
            role = _role(path, limits) or usual
        if role in documents:
            raise InputError(
                f"{path.name} is a second <{ROOTS[role]}>. Give one file of each kind."
            )
        documents[role] = Document(path.name, path)
    return Project(documents, limits)


def project_in(files: Files, chosen: Mapping[str, str | None], limits: Limits) -> Project:
    """The project in an upload. `chosen` names a role's file where there may be several."""
    names = [name for name in files if name.lower().endswith(".xml")]
    if len(names) > MOST_XML_FILES:
        raise InputError(f"There are over {MOST_XML_FILES} XML files. Keep only one project's.")
    roles, picked = {}, dict[str, str]()
    for name in names:
        with naming(name):
            roles[name] = _role(files[name], limits)
    for role in ROOTS:
        if wanted := chosen.get(role):
            if not (offered := FileIndex({name: files[name] for name in names}, "").find(wanted)):
                raise InputError(f"There is no XML file {wanted}. There are: {listed(names)}.")
        else:
            offered = [name for name in names if roles[name] == role]
        if offered:
            picked[role] = _only(offered, role, posixpath.dirname(picked.get("model", "")))
    return Project({role: Document(n, files[n], files) for role, n in picked.items()}, limits)


def _only(offered: list[str], role: str, folder: str) -> str:
    beside = [name for name in offered if role != "model" and posixpath.dirname(name) == folder]
    if len(found := beside or offered) > 1:
        raise InputError(
            f"There are several files of <{ROOTS[role]}>: {listed(found)}. Name one in the "
            f"setting '{role.replace('_', ' ')}'."
        )
    return found[0]


def _role(path: Path, limits: Limits) -> str | None:
    tag = read_xml(path, limits).tag.lower().replace("_", "-")
    return next((role for role, root in ROOTS.items() if root == tag), None)
