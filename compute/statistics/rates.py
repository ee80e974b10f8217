"""How good predictions and clusters are. Importing scikit-learn would outlast the analyses."""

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


def silhouette(distances: Array, labels: Indices) -> float:
    """The mean over the subjects. One that is alone in its cluster counts as 0."""
    own, sizes = labels[:, None] == np.arange(labels.max() + 1), np.bincount(labels)
    means = distances @ own / np.maximum(sizes - own, 1)
    inside, nearest = means[own], np.where(own, np.inf, means).min(axis=1)
    widths = (nearest - inside) / np.maximum(np.maximum(inside, nearest), np.finfo(float).tiny)
    return float(np.mean(widths * (sizes[labels] > 1)))


def adjusted_rand(counts: Indices) -> float:
    """The agreement beyond chance of two partitions, from their contingency table."""
    margins = counts, counts.sum(axis=0), counts.sum(axis=1), counts.sum()
    both, first, second, pairs = (np.sum(each * (each - 1.0)) for each in margins)
    chance = first * second / pairs
    return 1.0 if first == second == both else (both - chance) / ((first + second) / 2 - chance)
