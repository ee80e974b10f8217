"""What every reader takes, returns and raises."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from compute.errors import InputError
from compute.files.limits import LimitError, Limits
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, Points, Specimen, landmarks

SINGLE_OBJECT = "shape"
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
DAMAGED = "is damaged, cut short, or not in the format that its name says"
Frame = Literal["RAS", "LPS", ""]


class FileError(InputError):
    """A file cannot be used. `fault` is a sentence that lacks its subject, the file's name."""

    def __init__(self, fault: str, cure: str = "Export it again, or use a whole copy.") -> None:
        super().__init__(fault, cure)
        self.fault, self.cure = fault, cure

    def __str__(self) -> str:
        return f"The file {self.fault}. {self.cure}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name into the errors of the work on it."""
    try:
        yield
    except FileError as error:
        raise InputError(f"{name} {error.fault}. {error.cure}") from error
    except LimitError as error:
        raise LimitError(f"{name}: {error}") from None


@dataclass(frozen=True)
class Request:
    limits: Limits = field(default_factory=Limits)
    labels: bool | None = None
    """Whether an image becomes one object per label. By default, only if it has several."""
    blocks: bool | None = None
    """Whether blank lines in a coordinate table part specimens, if the cohort tells."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One specimen of a file, in the file's own frame."""

    objects: Specimen
    name: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    """What the file says about the specimen, for the subject table."""
    findings: Sequence[Finding] = ()
    """Their `subject` is filled in once the specimen has its name in the cohort."""
    scaled: bool | None = None
    """Whether pixels were turned into lengths, in a format that can leave that out."""


@dataclass(frozen=True)
class Stored:
    """The first specimen as the file stores it, before any splitting, scaling or turning."""

    kind: str
    dimension: int
    points: int | list[int]
    cells: int | None
    first_point: list[float] | None


@dataclass(frozen=True, eq=False)
class Contents:
    entries: Sequence[Entry]
    stored: Stored
    frame: Frame = ""
    findings: Sequence[Finding] = ()
    bare_points: bool = False
    """The file does not say whether its points are landmarks or trace an outline."""


def stored_as(kind: str, points: Points, cells: int = 0) -> Stored:
    if not len(points):
        raise FileError("holds no points")
    return Stored(kind, points.shape[1], len(points), cells, points[0].tolist())


def one_mesh(mesh: Mesh, kind: str, cells: int = 0, frame: Frame = "") -> Contents:
    return Contents([Entry({SINGLE_OBJECT: mesh})], stored_as(kind, mesh.points, cells), frame)


def landmark_entry(points: Points, name: str = "", names: Sequence[str] = ()) -> Entry:
    return Entry({SINGLE_OBJECT: landmarks(points, names if are_telling(names) else ())}, name)


def are_telling(names: Sequence[str]) -> bool:
    """Programs number points in the order of placing, so `F-1, F-2` identify no landmark."""
    are_distinct = len(set(names) - {""}) == len(names)
    return are_distinct and len({name.rstrip("0123456789-_ ") for name in names}) > 1


def require_indices(indices: NDArray[np.integer], points: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < points:
        raise FileError(f"has cells that refer to points outside the {points:,} that it holds")


def require_held(claimed: int, what: str, least_bytes: float, size: int) -> None:
    """Refuse a header that claims more items, of at least `least_bytes` each, than can fit."""
    if not 0 <= claimed <= size / least_bytes:
        raise FileError(f"is cut short or damaged: its header claims {claimed:,} {what}")


def segments(offsets: NDArray[np.integer]) -> NDArray[np.int32]:
    """Join consecutive points into chains; chain c runs from offsets[c] up to offsets[c + 1]."""
    joined = np.ones(int(offsets[-1]), bool)
    joined[offsets[offsets > 0] - 1] = False
    starts = np.flatnonzero(joined)
    return np.stack([starts, starts + 1], axis=1, dtype=np.int32)


def polylines(chains: Sequence[Points], closed: Sequence[bool]) -> Mesh:
    offsets = np.cumsum([0, *map(len, chains)])
    rings = np.array(closed) & (np.diff(offsets) > 2)
    closing = np.stack([offsets[1:] - 1, offsets[:-1]], axis=1)[rings]
    return Mesh(np.concatenate(chains), np.concatenate([segments(offsets), closing]))
