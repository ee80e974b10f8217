"""Cross-validation of the classifier, repeated whole for every permutation of the labels."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from compute.kernels.threads import parallel_map, thread_count
from compute.progress import Observer, Progress, unobserved
from compute.statistics.gaussian import Classifier, Verdict
from compute.statistics.permutations import donors, members_of
from compute.statistics.space import Array, Indices

Scheme = Literal["leave-1-out", "leave-2-out", "folds"]

MOST_LEFT_OUT_IN_TURN = 200
"""Larger cohorts are cross-validated in a few folds, unless told otherwise."""
MOST_TESTED_PAIRS = 300
"""Leave-2-out tests its accuracy on a sample of this many pairs, drawn without the labels."""
_NUMBERS_AT_ONCE = 100_000


class Sample(NamedTuple):
    coordinates: Array
    labels: Indices  # from 0, with none skipped
    blocks: Indices

    @property
    def groups(self) -> int:
        return int(self.labels.max()) + 1


class Folds(NamedTuple):
    held: Sequence[Indices]
    tested: Sequence[Indices]
    """The folds of the permutation test."""
    mixed_only: bool = False
    """A fold counts only under labels that put several groups in it."""
    strata: Indices | None = None
    """Folds that were dealt by label stay so, as labels are permuted only within them."""


class Predictions(NamedTuple):
    """One row for each time that a subject was held out."""

    subjects: Indices
    log_likelihoods: Array  # (row, group)
    dimensions: Indices
    shrinkages: Array


def folds_of(sample: Sample, scheme: Scheme, count: int, rng: np.random.Generator) -> Folds:
    """Blocks are held out whole. `count` is the number of stratified folds."""
    blocks = members_of(sample.blocks)
    if scheme == "leave-1-out":
        return Folds(blocks, blocks)
    if scheme == "leave-2-out":
        pairs = [np.concatenate(pair) for pair in combinations(blocks, 2)]
        tested = [pairs[p] for p in rng.permutation(len(pairs))[:MOST_TESTED_PAIRS]]
        return Folds([pair for pair in pairs if np.ptp(sample.labels[pair])], tested, True)
    strata = _dealt(sample, blocks, count, rng)[sample.blocks]
    return Folds(members_of(strata), members_of(strata), strata=strata)


def _dealt(sample: Sample, blocks: list[Indices], count: int, rng: np.random.Generator) -> Indices:
    """Each block's fold: blocks are shuffled, sorted by commonest label, and dealt in turn."""
    commonest = np.array([np.bincount(sample.labels[block]).argmax() for block in blocks])
    return np.argsort(np.argsort(commonest + rng.random(len(blocks)))) % count


def predict(sample: Sample, folds: Folds, observe: Observer = unobserved) -> Predictions:
    def judge(held: Indices) -> Predictions:
        verdict = next(_verdicts(sample, held, sample.labels[None]))
        modes, ridges = verdict.dimensions.repeat(len(held)), verdict.shrinkages.repeat(len(held))
        return Predictions(held, verdict.log_likelihoods[0], modes, ridges)

    batches = _batches(folds.held, "Cross-validating", observe)
    parts = [part for batch in batches for part in parallel_map(judge, batch)]
    return Predictions(*map(np.concatenate, zip(*parts, strict=True)))


def permuted_labels(sample: Sample, folds: Folds, count: int, rng: np.random.Generator) -> Indices:
    return sample.labels[donors(sample.labels, sample.blocks, count, rng, folds.strata)]


def balanced_accuracies(
    sample: Sample, folds: Folds, labellings: Indices, observe: Observer = unobserved
) -> Array:
    """For each labelling, the mean over the groups of the share classified correctly."""

    def tally(held: Indices) -> Array:
        counts = np.zeros((2, len(labellings), sample.groups))
        used = np.ptp(labellings[:, held], axis=1) >= folds.mixed_only
        if used.any():
            verdicts = _verdicts(sample, held, labellings[used])
            guesses = np.concatenate([each.log_likelihoods.argmax(axis=2) for each in verdicts])
            truth = labellings[used][:, held, None] == np.arange(sample.groups)
            hits = truth & (guesses[..., None] == np.arange(sample.groups))
            counts[:, used] = hits.sum(axis=1), truth.sum(axis=1)
        return counts

    batches = _batches(folds.tested, "Permuting the labels", observe)
    correct, total = np.sum([np.sum(parallel_map(tally, batch), axis=0) for batch in batches], 0)
    return (correct / np.maximum(total, 1)).sum(axis=1) / np.maximum((total > 0).sum(axis=1), 1)


def _verdicts(sample: Sample, held: Indices, labellings: Indices) -> Iterator[Verdict]:
    """The classifier is given neither the shapes nor the labels of those held out."""
    training = np.delete(np.arange(len(sample.labels)), held)
    classifier = Classifier(sample.coordinates[training], sample.blocks[training])
    step = 1 + _NUMBERS_AT_ONCE // (len(sample.labels) * sample.groups)
    for first in range(0, len(labellings), step):
        known = labellings[first : first + step, training]
        yield classifier.classify(known, sample.groups, sample.coordinates[held])


def _batches(
    folds: Sequence[Indices], stage: str, observe: Observer
) -> Iterator[Sequence[Indices]]:
    step = thread_count() * (1 + len(folds) // 50)
    for first in range(0, len(folds), step):
        observe(Progress(stage, first / len(folds)))
        yield folds[first : first + step]
