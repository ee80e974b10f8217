"""How good predictions are. Importing scikit-learn for these would outlast most classifications."""

import numpy as np

from compute.statistics.space import Array, Indices


def confusion_of(truth: Indices, log_likelihoods: Array) -> Indices:
    """(true group, predicted group)"""
    groups = log_likelihoods.shape[1]
    cells = truth * groups + log_likelihoods.argmax(axis=1)
    return np.bincount(cells, minlength=groups**2).reshape(groups, groups)


def positive_rates(confusion: Indices) -> tuple[Array, Array]:
    """Each group's true and false positive rates."""
    hits, members = confusion.diagonal(), confusion.sum(axis=1)
    return hits / members, (confusion.sum(axis=0) - hits) / (confusion.sum() - members)


def roc(positive: np.ndarray, scores: Array) -> tuple[Array, Array]:
    """The false and the true positive rates at the corners of the curve, as the threshold falls."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    steps = np.stack([np.bincount(ranks, ~positive), np.bincount(ranks, positive)])
    turns = np.append(steps[0, 1:] * steps[1, :-1] != steps[1, 1:] * steps[0, :-1], True)
    false, true = np.pad(steps.cumsum(axis=1)[:, turns], [(0, 0), (1, 0)])
    return false / false[-1], true / true[-1]


def area_under(false_rates: Array, true_rates: Array) -> float:
    return float(np.trapezoid(true_rates, false_rates))
