"""Groups compared: their mean shapes, whether these differ, and where."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.child import Drawn, Sheet, Stored, p_text
from compute.analyses.contrasts import MappedResult, Sides
from compute.analyses.inquiry import Atlas, Inquiry, inquiry
from compute.analyses.mapping import Mapper, require_estimable
from compute.analyses.questions import CovariateSettings, GroupSettings
from compute.analyses.results import Analysis
from compute.analyses.selection import Selection
from compute.preparation.settings import setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Table
from compute.statistics.linear import Design, LinearTest, indicators
from compute.statistics.permutations import LEVEL, holm, p_value, renumbered
from compute.statistics.space import Array, Indices

_MOST_ALL_PAIRED = 6


class CompareSettings(CovariateSettings, GroupSettings):
    reference: str | None = setting(
        None,
        "Reference group",
        f"Compare each group with this one. By default up to {_MOST_ALL_PAIRED} groups are "
        "compared in all pairs, and more with the first.",
        advanced=True,
        picks="value:by",
    )


class CompareResult(MappedResult):
    labels = Stored()  # (subject,)
    means = Stored()  # (group, point, axis): momenta, at the covariates' mean

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The groups of each contrast, the baseline first."""
        return [(a, b) for a, b in self.arrays["pairs"].tolist()]

    @property
    def sides(self) -> list[Sides]:
        return [Sides(self.groups[a], self.groups[b]) for a, b in self.pairs]

    @property
    def conclusion(self) -> str:
        summary = self.summary
        verdict = "differ" if summary["p_value"] <= LEVEL else "do not clearly differ"
        left = " left by the covariates" if self.settings["adjust"] else ""
        return (
            f"The groups of '{self.settings['by']}' {verdict} in shape "
            f"({p_text(summary['p_value'])}). They account for {summary['explained']:.1%} of the "
            f"variance{left}."
        )

    def details(self, names: Sequence[str]) -> list[str]:
        return [
            f"  {' and '.join(pair['groups'])}: {p_text(pair['p_value'])}; {self._extent(contrast)}"
            for contrast, pair in enumerate(self.summary["pairs"])
        ]

    @property
    def method(self) -> str:
        several = (
            f" The {len(self.pairs)} pairs of groups were tested alike, with Holm's correction "
            "(Holm, 1979), and their maps' p-values were multiplied by that number."
        )
        return (
            f"The mean initial momenta of the {len(self.groups)} groups of '{self.settings['by']}' "
            f"({self.summary['subjects']} subjects) were compared in the metric of the deformation "
            f"kernel{self._adjusted_for()}. {self._tested()}"
            f"{several * (len(self.pairs) > 1)}"
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        keys = ("distance", "explained", "p_value")
        pairs = [[*pair["groups"], *(pair[key] for key in keys)] for pair in self.summary["pairs"]]
        return {
            "subjects": self._by_subject(names, {}),
            "groups": Sheet.of({"number": range(1, len(self.groups) + 1), "group": self.groups}),
            "pairs": Sheet(["from", "to", *keys], pairs),
            "maps": self._map_sheet(),
        }

    def shapes(self) -> dict[str, Drawn]:
        means = {f"mean_{g}": Drawn(self.shape(mean)) for g, mean in enumerate(self.means, 1)}
        return means | self._map_shapes()


def compare(
    atlas: Atlas,
    out: Path | str,
    settings: CompareSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> CompareResult:
    settings = settings or CompareSettings()
    with inquiry("compare", atlas, out, settings, table) as asked:
        observe(Progress("Comparing the groups"))
        chosen = asked.everyone(settings.related, settings.adjust)
        chosen = chosen.in_groups(settings.by, settings.groups)
        groups, labels = chosen.groups(settings.by)
        covariates = chosen.covariates(settings.adjust, settings.categorical)
        design = Design(indicators(labels), covariates, chosen.blocks)
        test = LinearTest(design, settings.permutations, asked.rng)
        require_estimable(test, settings.by, settings.adjust)
        momenta, pairs = asked.momenta(chosen), _pairs(chosen, settings)
        statistics = test.statistics(scores := asked.embed(momenta))
        centred = np.eye(len(groups))[:, 1:] - design.variable.mean(axis=0)
        maps, tested = _pairwise(asked, settings, chosen, scores, design, pairs, observe)
        arrays = maps | {
            "labels": labels,
            "means": momenta.mean(axis=0) + np.tensordot(centred, test.slopes(momenta), 1),
            "null": statistics[1:],
            "pairs": np.array(pairs),
        }
        summary = {
            "p_value": p_value(statistics),
            "statistic": statistics[0],
            "explained": test.explained(scores),
            "groups": groups,
            "sizes": np.bincount(labels).tolist(),
            "pairs": tested,
            "scales": chosen.scales(settings.adjust, settings.categorical),
        }
        return asked.answer(CompareResult, chosen.permuted_as(test.arranged()), arrays, summary)


def _pairs(chosen: Selection, settings: CompareSettings) -> list[tuple[int, int]]:
    groups = chosen.groups(settings.by)[0]
    if settings.reference is None and len(groups) <= _MOST_ALL_PAIRED:
        return list(combinations(range(len(groups)), 2))
    first = groups.index(chosen.group_named(settings.by, settings.reference or groups[0]))
    return [(first, other) for other in range(len(groups)) if other != first]


def _pairwise(
    asked: Inquiry,
    settings: CompareSettings,
    chosen: Selection,
    scores: Array,
    design: Design,
    pairs: Sequence[tuple[int, int]],
    observe: Observer,
) -> tuple[dict[str, Array], list[dict[str, Any]]]:
    """Each pair is tested on its own subjects, so that a third group cannot sway it."""
    groups, labels = chosen.groups(settings.by)
    mapper, tested = Mapper(asked, chosen), list[dict[str, Any]]()
    for a, b in pairs:
        observe(Progress("Mapping the differences", len(tested) / len(pairs)))
        rows = np.flatnonzero((labels == a) | (labels == b))
        test = _test_of(design, rows, labels[rows] == b, settings)
        require_estimable(test, f"{groups[a]} against {groups[b]}", settings.adjust)
        share, p = test.explained(scores[rows]), p_value(test.statistics(scores[rows]))
        mapper.add(rows, test, len(pairs))
        distance = np.linalg.norm(test.slopes(scores[rows]))
        pair = {"groups": [groups[a], groups[b]], "distance": distance, "explained": share}
        tested.append(pair | {"uncorrected_p_value": p})
    corrected = holm(np.array([pair["uncorrected_p_value"] for pair in tested]))
    tested = [pair | {"p_value": p} for pair, p in zip(tested, corrected, strict=True)]
    return mapper.arrays(), tested


def _test_of(
    design: Design, rows: Indices, second: np.ndarray, settings: CompareSettings
) -> LinearTest:
    """Seeded as the overall test is, so that with two groups both give one p-value."""
    own = Design(second[:, None] * 1.0, design.covariates[rows], renumbered(design.blocks[rows]))
    return LinearTest(own, settings.permutations, np.random.default_rng(settings.seed))


ANALYSIS = Analysis(
    "compare", "Group differences", CompareSettings, CompareResult, compare, "atlas"
)
