"""The result of a statistic on an atlas. It holds all that it takes to draw its shapes."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from compute.analyses.columns import related_column
from compute.analyses.results import Result
from compute.shapes.cohort import StoredSpecimens, Table
from compute.shapes.image import Image
from compute.shapes.mesh import Specimen

if TYPE_CHECKING:
    from compute.deformation.model import Deformation

Column = Sequence[Any] | np.ndarray


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, *parts: Mapping[str, Column]) -> "Sheet":
        """From columns by name. They come in parts, as a user's column may share a name."""
        columns = [column for part in parts for column in part.values()]
        cells = [each.tolist() if isinstance(each, np.ndarray) else each for each in columns]
        return cls([name for part in parts for name in part], list(zip(*cells, strict=True)))


class Drawn(NamedTuple):
    """A shape to be saved as VTK, with values at its vertices."""

    specimen: Specimen
    values: Mapping[str, np.ndarray] = {}


class Stored:
    """An attribute that is the array of its name in `arrays.npz`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "ChildResult", owner: type) -> np.ndarray:
        return result.arrays[self.name]


class ChildResult(Result):
    subjects = Stored()
    """Those of the atlas that were used. Every array over subjects follows them."""

    def __init__(self, folder: Path | str, summary: dict[str, Any] | None = None) -> None:
        """`summary` stands in for the file while the result is being written."""
        if summary is None:
            super().__init__(folder)
        else:
            self.folder, self.summary = Path(folder), summary

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        with np.load(self.folder / "arrays.npz") as arrays:
            return dict(arrays)

    @cached_property
    def table(self) -> Table:
        """The columns that were used, as they then stood."""
        return json.loads((self.folder / "table.json").read_bytes())

    @cached_property
    def names(self) -> list[str]:
        return json.loads((self.folder / "subjects.json").read_bytes())["names"]

    @cached_property
    def template(self) -> Specimen:
        return StoredSpecimens(self.folder / "template.npz")[0]

    @cached_property
    def deformation(self) -> "Deformation":
        from compute.deformation.model import Deformation

        settings = self.summary["atlas"]["settings"]
        scheme = settings["integrator"], settings["steps"]
        return Deformation(self.arrays["control_points"], settings["deformation_width"], *scheme)

    @property
    def settings(self) -> dict[str, Any]:
        return self.summary["settings"]

    @property
    def related(self) -> str | None:
        """The column whose equal values counted as relatives."""
        return related_column({}, self.settings.get("related"))

    @property
    def notes(self) -> list[str]:
        return self.summary["notes"]

    @property
    def groups(self) -> list[str]:
        return self.summary.get("groups", [])

    @property
    def conclusion(self) -> str:
        """The answer, in a sentence or two."""
        raise NotImplementedError

    @property
    def method(self) -> str:
        """What was done, for a paper. Works are cited by their keys in `methods.WORKS`."""
        raise NotImplementedError

    def details(self, names: Sequence[str]) -> list[str]:
        """Lines that follow the conclusion in a terminal."""
        return []

    def shape(self, momenta: np.ndarray) -> Specimen:
        return self.deformation.apply(momenta, self.template)

    def shapes(self) -> dict[str, Drawn]:
        """What is saved as VTK, by file name."""
        return {}

    def images(self) -> dict[str, Image]:
        """What is saved as NIfTI, by file name."""
        return {}

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        """By file name. Without names, subjects have their numbers in the atlas."""
        raise NotImplementedError

    def _by_subject(self, names: Sequence[str] | None, columns: Mapping[str, Column]) -> Sheet:
        return Sheet.of({"subject": names or self.subjects + 1}, self.table, columns)


class ScoredResult(ChildResult):
    """Principal modes, of any kind."""

    scores = Stored()  # (subject, mode)
    curves: Sequence[str] = ("deviations", "explained")
    """The attributes that have a value for each mode."""

    @property
    def deviations(self) -> np.ndarray:
        return self.scores.std(axis=0, ddof=1)

    @property
    def explained(self) -> np.ndarray:
        return self.deviations**2 / (self.deviations**2).sum()

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        numbers = {"mode": range(1, self.scores.shape[1] + 1)}
        return {
            "scores": self._by_subject(names, mode_columns(self.scores)),
            "modes": Sheet.of(numbers, {name: getattr(self, name) for name in self.curves}),
        }


def mode_columns(scores: np.ndarray) -> dict[str, np.ndarray]:
    return {f"mode_{mode}": column for mode, column in enumerate(scores.T, 1)}


def p_text(p: float) -> str:
    """With enough figures to show its side of 0.05."""
    return f"p = {p:.3g}" if 0.045 < p < 0.055 else f"p = {p:.2g}"
