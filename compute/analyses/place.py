"""New specimens placed in a frozen atlas: aligned, registered, scored and classified."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from compute.analyses.atypicality import SCORED, AtypicalitySettings, grouped
from compute.analyses.child import ChildResult, Drawn, Sheet, Stored, mode_columns
from compute.analyses.classify import GAUSSIANS, group_columns
from compute.analyses.exports import momenta_sheet
from compute.analyses.inquiry import Atlas, Inquiry, inquiry
from compute.analyses.results import Analysis
from compute.analyses.selection import Selection
from compute.errors import InputError
from compute.preparation.layout import counted
from compute.preparation.settings import setting
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort, StoredSpecimens, Table, save_specimens
from compute.shapes.findings import Finding
from compute.shapes.mesh import Specimen
from compute.statistics.gaussian import Classifier, probabilities
from compute.statistics.space import Array, Indices, mode_momenta
from compute.statistics.typicality import Typicality

POOR_FIT = 2.0
"""A residual this many times the atlas's largest is shape that its deformations cannot reach."""
_SHORTENED = (
    "The atlas's momenta were shortened by its sparsity and not refitted, so new specimens will "
    "seem more extreme than its own."
)


class PlaceSettings(AtypicalitySettings):
    device: Literal["auto", "cpu", "gpu"] = setting(
        "auto", "Device", "Where to register the new specimens.", advanced=True
    )
    by: str | None = setting(
        None, "Groups", "Classify into the groups of this column of the atlas.", picks="column"
    )
    mirror: str | None = setting(
        None,
        "Mirror",
        "Mirror the new specimens that a column of their table marks, as COLUMN or COLUMN=VALUE. "
        "By default the atlas's own rule, if they have its column.",
        advanced=True,
        max_length=200,
    )


class PlaceResult(ChildResult):
    """Its subjects are the new specimens. Its table is of the atlas's subjects in `trained`."""

    trained = Stored()
    momenta = Stored()  # (specimen, point, axis)
    scores = Stored()  # (specimen, mode), on the modes of the whole atlas
    probabilities = Stored()  # (specimen, group)
    atypicality = Stored()  # (specimen,), for the nearest group
    residuals = Stored()  # (specimen,): the mean distance from the fit

    @cached_property
    def targets(self) -> Sequence[Specimen]:
        return StoredSpecimens(self.folder / "subjects.npz")

    @cached_property
    def findings(self) -> list[Finding]:
        """Of reading and aligning. They hold names."""
        record = json.loads((self.folder / "subjects.json").read_bytes())
        return [Finding(**finding) for finding in record["findings"]]

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def flagged(self) -> np.ndarray:
        """Like no group, so that its predicted group means nothing."""
        far = self.atypicality > self.summary["threshold"]
        return far | (self.residuals > self.summary["residual_limit"])

    @property
    def conclusion(self) -> str:
        counts = np.bincount(self.predicted[~self.flagged], minlength=len(self.groups))
        groups = self.groups or ["the cohort"]
        parts = [f"{count} like {g}" for g, count in zip(groups, counts, strict=False) if count]
        unlike = f"{self.flagged.sum()} {'like no group' if self.groups else 'unlike the cohort'}"
        parts += [unlike] * bool(self.flagged.any())
        return f"Placed {counted(len(self.momenta), 'specimen')}: {', '.join(parts)}."

    def details(self, names: Sequence[str]) -> list[str]:
        lines = []
        for s, name in enumerate(names):
            verdict = "flagged" if self.flagged[s] else "typical"
            if self.groups and not self.flagged[s]:
                verdict = f"{self.groups[self.predicted[s]]} ({self.probabilities[s].max():.0%})"
            fit = f"atypicality {self.atypicality[s]:.1f}, residual {self.residuals[s]:.3g}"
            lines.append(f"  {name}: {verdict}, {fit}")
        return lines

    @property
    def method(self) -> str:
        classified = f" They were classified by '{self.settings['by']}'. {GAUSSIANS}"
        return (
            "New specimens were aligned onto the template and registered one at a time, with the "
            "template, the control points and all settings fixed."
            f"{classified * bool(self.groups)} {SCORED}. A specimen was flagged if it scored above "
            f"{self.summary['threshold']:.2f} for every group, or lay further than "
            f"{self.summary['residual_limit']:.3g} from its fit on average."
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        who = {"subject": names or (self.subjects + 1).tolist()}
        judged = {"flagged": self.flagged, "atypicality": self.atypicality}
        groups = group_columns(self.groups, self.probabilities) if self.groups else {}
        if groups:
            guesses = zip(groups["predicted"], self.flagged, strict=True)
            groups["predicted"] = ["" if flagged else guess for guess, flagged in guesses]
        return {
            "placed": Sheet.of(who, judged, {"residual": self.residuals}, groups),
            "scores": Sheet.of(who, mode_columns(self.scores)),
            "momenta": momenta_sheet(who["subject"], self.momenta),
        }

    def shapes(self) -> dict[str, Drawn]:
        fits = {f"fit_{s:04}": Drawn(self.shape(each)) for s, each in enumerate(self.momenta, 1)}
        return fits | {f"subject_{s:04}": Drawn(each) for s, each in enumerate(self.targets, 1)}


def place(
    atlas: Atlas,
    out: Path | str,
    settings: PlaceSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
    specimens: Cohort | None = None,
) -> PlaceResult:
    from compute.analyses.frozen import register_in

    settings = settings or PlaceSettings()
    if specimens is None:
        raise InputError("There is no specimen to place. Add the files of at least one.")
    with inquiry("place", atlas, out, settings, table) as asked:
        if asked.atlas.analysis == "longitudinal":
            raise InputError(
                "This atlas's momenta are rates of change, which one specimen does not have. "
                "Place it in an atlas of shapes."
            )
        chosen, groups, labels = grouped(asked, settings)
        placed = register_in(asked.atlas, specimens, settings, settings.mirror, observe)
        new = placed.cohort
        save_specimens(asked.folder / "subjects.npz", new.specimens)
        judged, threshold = _judged(asked, chosen, labels, placed.momenta)
        arrays = judged | {
            "subjects": np.arange(len(new)),
            "trained": chosen.subjects,
            "momenta": placed.momenta,
            "residuals": placed.residuals,
            "transforms": placed.transforms,
        }
        fitted = asked.atlas.summary["settings"]
        if fitted.get("sparsity") and not fitted.get("refit"):
            chosen = chosen.noting(_SHORTENED)
        if placed.unconverged:
            chosen = chosen.noting(f"The fit of {placed.unconverged} of them did not converge.")
        summary: dict[str, Any] = {
            "subjects": len(new),
            "device": placed.device,
            "groups": groups,
            "threshold": threshold,
            "residual_limit": POOR_FIT * max(asked.atlas.summary["distances"]["after"]),
        }
        people = {"names": list(new.names), "findings": list(map(asdict, new.findings))}
        return asked.answer(PlaceResult, chosen, arrays, summary, people)


def _judged(
    asked: Inquiry, chosen: Selection, labels: Indices, momenta: Array
) -> tuple[dict[str, Array], float]:
    """Embedding all together only chooses coordinates. No model sees a new specimen."""
    known, trained, blocks = asked.atlas.momenta, chosen.subjects, chosen.blocks
    cohort, new = np.split(asked.embed(np.concatenate([known, momenta])), [len(known)])
    axes = mode_momenta(cohort, asked.embed(known))
    usual = Typicality(cohort[trained], labels, blocks)
    verdict = Classifier(cohort[trained], blocks).classify(labels[None], int(labels.max()) + 1, new)
    return {
        "scores": (new - cohort.mean(axis=0)) @ axes.T,
        "probabilities": probabilities(verdict.log_likelihoods[0]),
        "atypicality": usual.scores(new).min(axis=1),
    }, usual.threshold


ANALYSIS = Analysis("place", "New specimens", PlaceSettings, PlaceResult, place, "atlas")
