"""Cross-validated classification: how well shape alone tells each subject's group."""

from collections.abc import Sequence
from math import comb
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.child import ChildResult, Sheet, Stored, p_text
from compute.analyses.inquiry import Atlas, inquiry
from compute.analyses.methods import permuted
from compute.analyses.questions import GroupSettings
from compute.analyses.results import Analysis
from compute.errors import InputError
from compute.preparation.settings import setting
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Table
from compute.statistics import validation
from compute.statistics.gaussian import log_odds, probabilities
from compute.statistics.permutations import LEVEL, means_by, p_value
from compute.statistics.rates import area_under, confusion_of, positive_rates, roc
from compute.statistics.validation import Predictions, Sample, Scheme

_MOST_PAIRED = 250


class ClassifySettings(GroupSettings):
    scheme: Scheme | None = setting(
        None,
        "Cross-validation",
        f"By default leave-1-out for up to {validation.MOST_LEFT_OUT_IN_TURN} subjects, and "
        "stratified folds for more.",
    )
    folds: int = setting(
        5, "Folds", "How many stratified folds, for that scheme.", advanced=True, ge=2, le=100
    )


class ClassifyResult(ChildResult):
    """Where a subject was held out many times, its scores and probabilities are the means."""

    labels = Stored()  # (subject,)
    probabilities = Stored()  # (subject, group)
    scores = Stored()  # (subject, group): log odds against the other groups
    confusion = Stored()  # (true group, predicted group), counting each time that one was held out
    null = Stored()  # (permutation,): balanced accuracies

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def roc(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rates of one group against the others."""
        return roc(self.arrays["held_labels"] == group, self.arrays["held_scores"][:, group])

    @property
    def conclusion(self) -> str:
        summary = self.summary
        verdict = "better" if summary["p_value"] <= LEVEL else "not clearly better"
        return (
            f"Shape gives the right '{self.settings['by']}' in {summary['correct']:,} of "
            f"{summary['total']:,} held-out cases ({summary['accuracy']:.1%}). That is {verdict} "
            f"than chance ({p_text(summary['p_value'])})."
        )

    def details(self, names: Sequence[str]) -> list[str]:
        true, false = self.summary["true_positive_rate"], self.summary["false_positive_rate"]
        return [f"  {g}: {true[g]:.1%} true and {false[g]:.1%} false positives" for g in true]

    @property
    def method(self) -> str:
        summary, related = self.summary, self.related
        scheme = summary["scheme"].replace("folds", f"stratified {summary['folds']}-fold")
        together = f", holding out specimens with the same '{related}' together" if related else ""
        pairs = comb(summary["blocks"], 2)
        sampled = summary["scheme"] == "leave-2-out" and pairs > validation.MOST_TESTED_PAIRS
        return (
            f"{summary['subjects']} subjects were classified by '{self.settings['by']}' from their "
            f"initial momenta. {GAUSSIANS} Accuracy was estimated by {scheme} cross-validation"
            f"{together}; the atlas had been built from all subjects, without their labels. "
            f"Balanced accuracy{' on a random sample of the pairs' * sampled} was tested by "
            f"{permuted(self)}, repeating the whole procedure for each."
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        groups, summary = self.groups, self.summary
        predictions = group_columns(groups, self.probabilities)
        odds = {f"log odds {group}": self.scores[:, g] for g, group in enumerate(groups)}
        rates = ("true_positive_rate", "false_positive_rate", "auc")
        points = [(g, *point) for i, g in enumerate(groups) for point in np.transpose(self.roc(i))]
        return {
            "predictions": self._by_subject(names, predictions | odds),
            "confusion": Sheet.of(
                {"true group": groups}, dict(zip(groups, self.confusion.T, strict=True))
            ),
            "rates": Sheet.of(
                {"group": groups}, {name: list(summary[name].values()) for name in rates}
            ),
            "roc": Sheet(["group", "false_positive_rate", "true_positive_rate"], points),
        }


GAUSSIANS = (
    "Each group was modelled as a Gaussian in the metric of the deformation kernel, with one "
    "shrunk covariance for all, and subjects were assigned by the likelihood-ratio rule with equal "
    "priors (Anderson, 2003). The number of principal modes and the shrinkage were chosen from the "
    "training subjects alone, by generalised cross-validation (Golub et al., 1979) with each "
    "degree of freedom counted 1.4 times."
)


def group_columns(groups: Sequence[str], chances: np.ndarray) -> dict[str, Any]:
    predicted = {"predicted": [groups[g] for g in chances.argmax(axis=1)]}
    return predicted | {f"probability {group}": chances[:, g] for g, group in enumerate(groups)}


def classify(
    atlas: Atlas,
    out: Path | str,
    settings: ClassifySettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> ClassifyResult:
    settings = settings or ClassifySettings()
    with inquiry("classify", atlas, out, settings, table) as asked:
        chosen = asked.everyone(settings.related).in_groups(settings.by, settings.groups)
        groups, labels = chosen.groups(settings.by)
        sample = Sample(asked.embed(asked.momenta(chosen)), labels, chosen.blocks)
        scheme = _scheme(settings.scheme, sample)
        folds = validation.folds_of(sample, scheme, settings.folds, asked.rng)
        held = validation.predict(sample, folds, observe)
        labellings = validation.permuted_labels(sample, folds, settings.permutations, asked.rng)
        accuracies = validation.balanced_accuracies(sample, folds, labellings, observe)
        arrays = _arrays(labels, held) | {"null": accuracies[1:]}
        summary = _rates(groups, arrays) | {
            "p_value": p_value(accuracies),
            "tested_accuracy": accuracies[0],
            "scheme": scheme,
            "folds": len(folds.held),
            "median_modes": np.median(held.dimensions),
            "median_shrinkage": np.median(held.shrinkages),
        }
        return asked.answer(ClassifyResult, chosen.permuted_as(labellings), arrays, summary)


def _scheme(given: Scheme | None, sample: Sample) -> Scheme:
    blocks = sample.blocks.max() + 1
    if given == "leave-2-out" and not 4 < blocks <= _MOST_PAIRED:
        raise InputError(
            f"Leave-2-out takes from 5 to {_MOST_PAIRED} unrelated subjects, and there are "
            f"{blocks}. Choose leave-1-out or folds."
        )
    few = len(sample.labels) <= validation.MOST_LEFT_OUT_IN_TURN or blocks <= 20
    return given or ("leave-1-out" if few else "folds")


def _arrays(labels: np.ndarray, held: Predictions) -> dict[str, np.ndarray]:
    scores, truth = log_odds(held.log_likelihoods), labels[held.subjects]
    return {
        "labels": labels,
        "probabilities": means_by(probabilities(held.log_likelihoods), held.subjects),
        "scores": means_by(scores, held.subjects),
        "confusion": confusion_of(truth, held.log_likelihoods),
        "held_labels": truth,
        "held_scores": scores,
    }


def _rates(groups: list[str], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    confusion, truth, scores = arrays["confusion"], arrays["held_labels"], arrays["held_scores"]
    true_rates, false_rates = positive_rates(confusion)
    areas = [area_under(*roc(truth == g, scores[:, g])) for g in range(len(groups))]
    return {
        "correct": int(confusion.trace()),
        "total": int(confusion.sum()),
        "accuracy": confusion.trace() / confusion.sum(),
        "balanced_accuracy": true_rates.mean(),
        "chance": 1 / len(groups),
        "groups": groups,
        "sizes": np.bincount(arrays["labels"]).tolist(),
        "true_positive_rate": dict(zip(groups, true_rates, strict=True)),
        "false_positive_rate": dict(zip(groups, false_rates, strict=True)),
        "auc": dict(zip(groups, areas, strict=True)),
    }


ANALYSIS = Analysis(
    "classify", "Classification", ClassifySettings, ClassifyResult, classify, "atlas"
)
