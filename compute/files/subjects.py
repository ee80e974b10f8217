"""Subjects as they are gathered from files, and the reader that serves the gathering."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from compute.files.contents import SINGLE_OBJECT, Contents, Entry, FileError, Request
from compute.files.formats import format_of, read_file
from compute.files.limits import LimitError
from compute.files.sources import Files
from compute.progress import Observer, Progress
from compute.shapes.cohort import Table
from compute.shapes.findings import Finding


@dataclass(frozen=True, eq=False)
class Part:
    """What one file gives to one subject."""

    file: str
    contents: Contents
    entry: Entry
    object: str = ""
    kind: str = ""
    """What the table says that bare points are."""

    def name_of(self, inner: str) -> str:
        """The cohort's name for an object of this part."""
        if not self.object:
            return inner
        return self.object if inner == SINGLE_OBJECT else f"{self.object} {inner}"


@dataclass(eq=False)
class Subject:
    name: str
    parts: list[Part] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)

    def fail(self, file: str, error: FileError) -> None:
        fault = f"{file} {error.fault}."
        self.errors.append(Finding("error", "unreadable", self.name, fault, error.cure))


@dataclass(frozen=True)
class Gathered:
    subjects: Sequence[Subject]
    findings: Sequence[Finding] = ()
    table: Table = field(default_factory=dict)
    """The subject table's columns. They overrule what files and folders say."""


class Reader:
    """Reads each file of a cohort once."""

    def __init__(self, files: Files, request: Request, observe: Observer) -> None:
        self.files, self.limits, self.labels = files, request.limits, request.labels
        self.formats = {name: found for name in files if (found := format_of(files[name]))}
        self._request, self._observe = request, observe
        self._read: dict[tuple[str, bool | None], Contents | FileError] = {}
        self._expected, self._image_bytes = 1, 0

    def expect(self, names: Collection[str]) -> None:
        """Say which files are about to be read."""
        self._expected = max(len(names), 1)

    def read(self, name: str, blocks: bool | None = None) -> Contents | FileError:
        if (name, blocks) not in self._read:
            self._observe(Progress("Reading", min(len(self._read) / self._expected, 1)))
            try:
                request = replace(self._request, blocks=blocks)
                self._read[name, blocks] = self._counted(read_file(self.files[name], request))
            except FileError as error:
                self._read[name, blocks] = error.with_traceback(None)
            except LimitError as error:
                raise LimitError(f"{name}: {error}") from None
        return self._read[name, blocks]

    def _counted(self, contents: Contents) -> Contents:
        """Images stay in memory, so they count as unpacked however well they were compressed."""
        meshes = [mesh for entry in contents.entries for mesh in entry.objects.values()]
        self._image_bytes += sum(mesh.image.values.nbytes for mesh in meshes if mesh.image)
        self.limits.require("upload_bytes", self._image_bytes)
        return contents
