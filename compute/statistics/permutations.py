"""Permutations that respect blocks of related subjects (Winkler et al., 2015), and their p-values.

Blocks are numbered from 0, and an unrelated subject is a block of its own.
"""

import numpy as np

from compute.statistics.space import Array, Indices

LEVEL = 0.05
_TIE = 1e-9


def members_of(blocks: Indices) -> list[Indices]:
    order = np.argsort(blocks, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1)


def renumbered(values: np.ndarray) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def means_by(values: Array, labels: Indices) -> Array:
    """The mean of the rows with each label."""
    return np.stack([values[members].mean(axis=0) for members in members_of(labels)])


def constant_within(values: np.ndarray, blocks: Indices) -> bool:
    firsts = np.unique(blocks, return_index=True)[1]
    return bool((values == values[firsts[blocks]]).all())


def donors(
    values: np.ndarray,
    blocks: Indices,
    count: int,
    rng: np.random.Generator,
    strata: Indices | None = None,
) -> Indices:
    """(count + 1, subject): whose value each subject takes. The first row changes nothing.

    A value that describes whole blocks (an animal's genotype) moves from block to block. One that
    varies within them (its age) is shuffled there, and blocks of equal size change places.
    Nothing leaves its stratum.
    """
    subjects, sizes = np.arange(len(blocks)), np.bincount(blocks)
    firsts = np.unique(blocks, return_index=True)[1]
    kinds = np.zeros_like(sizes) if strata is None else strata[firsts]
    if constant_within(values, blocks):
        return np.vstack([subjects, firsts[_shuffled(kinds, count, rng)][:, blocks]])
    partners = _shuffled(kinds * (sizes.max() + 1) + sizes, count, rng)[:, blocks]
    order, starts = np.argsort(blocks, kind="stable"), sizes.cumsum() - sizes
    places = (np.argsort(order) - starts[blocks])[_shuffled(blocks, count, rng)]
    return np.vstack([subjects, order[starts[partners] + places]])


def _shuffled(kinds: Indices, count: int, rng: np.random.Generator) -> Indices:
    """(count, item): permutations that exchange only items of one kind."""
    ranks = np.argsort(np.argsort(kinds, kind="stable"))
    return np.argsort(kinds + rng.random((count, len(kinds))), axis=1)[:, ranks]


def p_values(observed: Array | float, statistics: Array) -> Array:
    """The share of `statistics`, the unpermuted one among them, that reach each observed value."""
    below = np.searchsorted(np.sort(statistics), observed - _TIE * np.abs(observed))
    return np.maximum(len(statistics) - below, 1) / len(statistics)


def p_value(statistics: Array) -> float:
    """Of the first statistic, which is the unpermuted one."""
    return float(p_values(statistics[0], statistics))


def holm(p: Array) -> Array:
    order = np.argsort(p)
    stepped = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]
