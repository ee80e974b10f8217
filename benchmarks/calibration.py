"""How often each test rejects at 5% when there is nothing to find.

    python benchmarks/calibration.py [--atlases DIR] [--shuffles N]

Real atlases get labels and numbers that have nothing to do with shape, beyond what the covariates
and the blocks account for. The exit status is 1 if any test rejects more often than chance allows.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from classification import atlas_of
from scipy.stats import binom
from threadpoolctl import threadpool_limits

from compute.analyses.columns import coded
from compute.analyses.fit_result import FitResult
from compute.statistics import validation
from compute.statistics.clusters import clustering_p_value
from compute.statistics.fields import Fields, fields_of
from compute.statistics.linear import Design, LinearTest, indicators
from compute.statistics.permutations import LEVEL, members_of, p_value, renumbered
from compute.statistics.space import Array, Basis, Indices, embed
from compute.statistics.typicality import Typicality

PERMUTATIONS = 99
CONFIDENCE = 0.999
"""For one count. Some thirty are judged, so all pass by chance 97 times in 100."""


class Case(NamedTuple):
    cohort: str
    scheme: validation.Scheme = "leave-1-out"
    related: str = ""
    within_blocks: bool = False
    adjust: str = ""
    """A column that the made-up labels and numbers depend on, and that is adjusted for."""


CASES = [
    Case("mouse_mandibles"),
    Case("mouse_mandibles", "leave-2-out"),
    Case("primate_molars", "folds"),
    Case("rat_skull_growth_2d", related="rat"),
    Case("rat_skull_growth_2d", related="rat", within_blocks=True),
    Case("ape_skulls_2d", adjust="species"),
]


class Shuffler:
    """Makes up its labels by plain shuffles, not by the permutations that are being tested."""

    def __init__(self, case: Case, atlas: FitResult) -> None:
        table, subjects = atlas.cohort.table, np.arange(len(atlas.momenta))
        self.case, self.rng = case, np.random.default_rng(0)
        self.scores = embed(atlas.momenta, atlas.control_points, atlas.deformation.width)
        self.fields = fields_of(atlas.template, atlas.deformation, atlas.momenta, "rigid")
        self.labels = coded(table["group"])[1]
        self.blocks = coded(table[case.related])[1] if case.related else subjects
        self.strata = coded(table[case.adjust])[1] if case.adjust else 0 * subjects

    def made_up(self) -> tuple[Indices, Array]:
        rng, blocks, count = self.rng, self.blocks, self.blocks.max() + 1
        if self.case.adjust:
            numbers = self.strata + rng.normal(size=count)
            return (numbers > np.median(numbers)).astype(np.intp), numbers
        if self.case.within_blocks:
            labels = self.labels.copy()
            for block in members_of(blocks):
                labels[block] = rng.permutation(labels[block])
            return labels, rng.normal(size=len(blocks))
        own = np.arange(count) % 2 if self.case.related else self.labels
        return rng.permutation(own)[blocks], rng.normal(size=count)[blocks]

    def trial(self) -> dict[str, float]:
        labels, numbers = self.made_up()
        groups, slope = (self.test_of(each) for each in (indicators(labels), numbers[:, None]))
        mapped = groups if labels.max() == 1 else slope
        maps = zip(Fields._fields, zip(*self.fields, strict=True), strict=True)
        return {
            **({} if self.case.adjust else self._classified(labels)),
            "compare": p_value(groups.statistics(self.scores)),
            "regress": p_value(slope.statistics(self.scores)),
            **{f"{name} map": mapped.vertex_p_values(list(each)).min() for name, each in maps},
        }

    def test_of(self, variable: Array) -> LinearTest:
        design = Design(variable, indicators(self.strata), self.blocks)
        return LinearTest(design, PERMUTATIONS, self.rng)

    def _classified(self, labels: Indices) -> dict[str, float]:
        sample = validation.Sample(self.scores, labels, self.blocks)
        folds = validation.folds_of(sample, self.case.scheme, 5, self.rng)
        held = validation.predict(sample, folds)
        labellings = validation.permuted_labels(sample, folds, PERMUTATIONS, self.rng)
        return {
            "chance": 1 / sample.groups,
            "accuracy": np.mean(held.log_likelihoods.argmax(axis=1) == labels[held.subjects]),
            "classify": p_value(validation.balanced_accuracies(sample, folds, labellings)),
        }


def cluster_trials(atlas: FitResult, count: int) -> list[dict[str, float]]:
    """Clustering has no labels to shuffle, so it gets Gaussian cohorts with an atlas's modes."""
    scores = embed(atlas.momenta, atlas.control_points, atlas.deformation.width)
    rng = np.random.default_rng(0)
    clouds = rng.normal(size=(count, *scores.shape)) * scores.std(axis=0)
    return [{"cluster": clustering_p_value(Basis.of(c).project(c)[0], rng)} for c in clouds]


def unequal_trials(atlas: FitResult, count: int) -> list[dict[str, float]]:
    """A random quarter of the subjects are moved twice as far from the mean, and are one group."""
    shuffler, trials = Shuffler(Case(""), atlas), []
    for _ in range(count):
        wider = shuffler.rng.permutation(len(atlas.momenta)) < len(atlas.momenta) // 4
        test = shuffler.test_of(1.0 * wider[:, None])
        trials.append({"compare": p_value(test.statistics(_widened(shuffler.scores, wider)))})
        for name, each in zip(Fields._fields, shuffler.fields[0], strict=True):
            trials[-1][f"{name} map"] = test.vertex_p_values([_widened(each, wider)]).min()
    return trials


def _widened(values: Array, chosen: np.ndarray) -> Array:
    return ((values - values.mean(axis=0)).T * (1 + chosen)).T


def flagged_when_left_out(atlas: FitResult) -> str:
    """How many subjects are like no group: with their whole group left out, and with a tenth."""
    scores = embed(atlas.momenta, atlas.control_points, atlas.deformation.width)
    labels = coded(atlas.cohort.table["group"])[1]

    def flagged(held: Indices) -> int:
        rest = renumbered(np.delete(labels, held))
        usual = Typicality(np.delete(scores, held, axis=0), rest, np.arange(len(rest)))
        return int((usual.scores(scores[held]).min(axis=1) > usual.threshold).sum())

    tenths = np.arange(len(labels)) % 10
    strangers, members = (sum(map(flagged, members_of(each))) for each in (labels, tenths))
    return f"of {len(labels)}, {strangers} are flagged as strangers and {members} as members"


def report(title: str, trials: list[dict[str, float]]) -> bool:
    values = {name: np.array([trial[name] for trial in trials]) for name in trials[0]}
    means = {name: values.pop(name).mean() for name in ("accuracy", "chance") if name in values}
    counts = {name: int((p <= LEVEL).sum()) for name, p in values.items()}
    parts = [f"{name} {mean:.1%}" for name, mean in means.items()]
    print(f"{title}:", ", ".join([*parts, *(f"{k} {n}" for k, n in counts.items())]), flush=True)
    return max(counts.values()) <= binom.ppf(CONFIDENCE, len(trials), LEVEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atlases", type=Path)
    parser.add_argument("--shuffles", type=int, default=200)
    arguments, passed = parser.parse_args(), []
    count = arguments.shuffles
    allowed = binom.ppf(CONFIDENCE, count, LEVEL)
    print(f"Rejections in {count}: {LEVEL * count:g} are expected, and {allowed:g} allowed.")
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        atlases = arguments.atlases or Path(scratch)
        for case in CASES:
            shuffler = Shuffler(case, atlas_of(case.cohort, atlases))
            passed.append(report(str(case), [shuffler.trial() for _ in range(count)]))
        clouds = cluster_trials(atlas_of("mouse_mandibles", atlases), count)
        passed.append(report("Gaussian cohorts like mouse_mandibles", clouds))
        for name in ("mouse_mandibles", "primate_molars", "ape_crania_3d"):
            trials = unequal_trials(atlas_of(name, atlases), count)
            passed.append(report(f"{name} with unequal spreads", trials))
        for name in ("ape_crania_3d", "primate_molars", "ape_skulls_2d", "mouse_vertebrae_2d"):
            print(f"{name}:", flagged_when_left_out(atlas_of(name, atlases)))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
