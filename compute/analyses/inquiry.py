"""One question put to an atlas: its momenta and table going in, and a result coming out."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from compute import __version__
from compute.analyses import columns
from compute.analyses.child import ChildResult
from compute.analyses.exports import write_readable
from compute.analyses.questions import StatisticsSettings
from compute.analyses.results import Result, result_folder, write_summary
from compute.analyses.selection import FEWEST_SUBJECTS, Selection
from compute.errors import InputError
from compute.kernels.threads import using_threads
from compute.preparation.extent import extent_of
from compute.progress import Observer
from compute.shapes.cohort import Table
from compute.statistics.space import Array, embed

if TYPE_CHECKING:
    from compute.analyses.fit_result import FitResult

Atlas = Result | Path | str
"""An atlas, or its folder."""
Answer = TypeVar("Answer", bound=ChildResult)

_OF_THE_ATLAS = (
    "analysis",
    "version",
    "settings",
    "subjects",
    "converged",
    "active_control_points",
    "wording",
)
_STILL = 1e-6
"""Momenta that differ by less than this share of the deformation width are the same."""


@dataclass(frozen=True, eq=False)
class Inquiry:
    analysis: str
    atlas: "FitResult"
    settings: StatisticsSettings
    table: Table
    folder: Path
    all_momenta: Array
    align: str
    """What the momenta have been freed of."""

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def everyone(self, related: str | None = None, needed: Sequence[str] = ()) -> Selection:
        """The subjects that have a value in each needed column, of which one may be size."""
        table, keys = self.table, [name.casefold() for name in needed]
        if columns.SIZE in keys and not columns.find_column(table, columns.SIZE):
            table = {**table, columns.SIZE: self._log_sizes()}
        chosen = Selection(table, np.arange(len(self.atlas.momenta)))
        if not self.atlas.summary.get("converged", True):
            chosen = chosen.noting("The atlas had not converged, so its momenta are approximate.")
        if caveat := self.atlas.summary.get("wording", {}).get("caveat"):
            chosen = chosen.noting(caveat)
        return chosen.in_blocks(related, getattr(self.settings, "by", None)).having(*needed)

    def momenta(self, chosen: Selection) -> Array:
        return self.all_momenta[chosen.subjects]

    @property
    def keeps_size(self) -> bool:
        """Rates of change do not hold their subjects' sizes."""
        return self.align != "similarity" and self.atlas.analysis != "longitudinal"

    def rescaled(self, observe: Observer) -> "Inquiry":
        from compute.analyses.allometry import rescaled_momenta

        momenta = rescaled_momenta(self.atlas, observe)
        return replace(self, all_momenta=momenta, align="similarity")

    def embed(self, momenta: Array) -> Array:
        """Scores on these momenta's own principal modes."""
        width = self.atlas.summary["settings"]["deformation_width"]
        scores = embed(momenta, self.atlas.control_points, width)
        if np.abs(scores).max(initial=0) <= _STILL * width:
            raise InputError("These subjects all have the same shape: there is nothing to analyse.")
        return scores

    def answer(
        self,
        kind: type[Answer],
        chosen: Selection,
        arrays: Mapping[str, np.ndarray],
        summary: Mapping[str, Any],
        people: Mapping[str, Any] | None = None,
    ) -> Answer:
        """Write the result. `people` replaces what subjects.json says of the chosen subjects."""
        atlas, folder = self.atlas, self.folder
        shared = {"subjects": chosen.subjects, "control_points": atlas.control_points}
        stored: dict[str, Any] = {**shared, **arrays}
        np.savez(folder / "arrays.npz", **stored)
        shutil.copyfile(atlas.folder / "template.npz", folder / "template.npz")
        people = people or {"names": [atlas.cohort.names[subject] for subject in chosen.subjects]}
        for name, record in {"table.json": chosen.snapshot, "subjects.json": people}.items():
            (folder / name).write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")
        given = getattr(self.settings, "related", None) and columns.UNRELATED
        summary = {
            "version": __version__,
            "settings": self.settings.model_dump() | {"related": chosen.related or given},
            "seed": self.settings.seed,
            "device": "cpu",
            "subjects": len(chosen),
            "blocks": int(chosen.blocks.max()) + 1,
            "notes": list(chosen.notes),
            "atlas": {key: atlas.summary.get(key) for key in _OF_THE_ATLAS}
            | {"control_points": len(atlas.control_points)},
            **summary,
        }
        draft = kind(folder, summary)
        write_readable(draft, folder)
        write_summary(folder, self.analysis, {"conclusion": draft.conclusion} | summary)
        return kind(folder)

    def _log_sizes(self) -> list[str]:
        """Of the root mean square radius before any scaling; none where its unit was in doubt."""
        atlas, doubted = self.atlas, set[str]()
        sizes = np.log([extent_of(target.values()).radius for target in atlas.targets])
        if atlas.summary["settings"]["align"] == "similarity":
            linears = np.load(atlas.folder / "transforms.npy")[:, :-1, :-1]
            sizes -= np.linalg.slogdet(linears)[1] / linears.shape[1]
            doubted = {f.subject for f in atlas.cohort.findings if f.code in ("unit", "no-scale")}
        named = zip(atlas.cohort.names, sizes, strict=True)
        return ["" if name in doubted else f"{size:.6f}" for name, size in named]


@contextmanager
def inquiry(
    analysis: str, atlas: Atlas, out: Path | str, settings: StatisticsSettings, table: Table | None
) -> Iterator[Inquiry]:
    fit = open_atlas(atlas)
    table = fit.cohort.table if table is None else table
    if wrong := [name for name, cells in table.items() if len(cells) != len(fit.momenta)]:
        raise InputError(
            f"Column '{wrong[0]}' has {len(table[wrong[0]])} values for {len(fit.momenta)} "
            "subjects. Give one for each subject of the atlas, in its order."
        )
    texts = {name: ["" if c is None else str(c) for c in cells] for name, cells in table.items()}
    align = fit.summary["settings"]["align"]
    with result_folder(out) as folder, using_threads(settings.threads):
        yield Inquiry(analysis, fit, settings, texts, folder, fit.momenta, align)


def open_atlas(atlas: Atlas) -> "FitResult":
    from compute.analyses.catalogue import open_result
    from compute.analyses.fit_result import FitResult

    result = atlas if isinstance(atlas, FitResult) else open_result(getattr(atlas, "folder", atlas))  # type: ignore[arg-type]
    if not isinstance(result, FitResult):
        raise InputError(
            f"{result.folder} is a result of '{result.analysis}'. Give the folder of an atlas."
        )
    if result.analysis == "trajectory":
        raise InputError(
            f"{result.folder} is a geodesic regression, whose momenta follow from the times alone. "
            "Build an atlas of these shapes for the statistics."
        )
    if len(result.momenta) < FEWEST_SUBJECTS:
        raise InputError(
            f"Statistics need an atlas of at least {FEWEST_SUBJECTS} subjects, and this one has "
            f"{len(result.momenta)}. Build one from more."
        )
    return result
