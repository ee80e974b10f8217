"""Ward's clustering, and whether its clusters are tighter than those of one Gaussian cloud.

Any cloud can be cut into clusters. The test, after Liu et al. (2008), cuts simulated clouds that
have the cohort's variance along every mode.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import squareform

from compute.progress import Observer, Progress, unobserved
from compute.statistics.permutations import p_value
from compute.statistics.rates import silhouette
from compute.statistics.space import Array, Indices

MOST_CLUSTERS = 10
SIMULATIONS = 199
MOST_TESTED = 1000
"""Each simulation costs the cube of the subjects, so larger cohorts are tested on a sample."""


class Clustering(NamedTuple):
    labels: Indices  # from 0, the largest cluster first
    linkage: Array
    silhouettes: dict[int, float]
    """For each number of clusters that was tried."""


def ward_clusters(coordinates: Array, count: int | None = None) -> Clustering:
    """Into `count` clusters, or into the number with the best mean silhouette."""
    distances = _distances(coordinates)
    linkage = ward(squareform(distances, checks=False))
    counts = [count] if count else range(2, _most(len(coordinates)) + 1)
    cuts = dict(zip(counts, cut_tree(linkage, list(counts)).T, strict=True))
    silhouettes = {k: silhouette(distances, cut) for k, cut in cuts.items()}
    labels = cuts[max(silhouettes, key=silhouettes.__getitem__)]
    return Clustering(np.argsort(np.argsort(-np.bincount(labels)))[labels], linkage, silhouettes)


def clustering_p_value(
    scores: Array, rng: np.random.Generator, observe: Observer = unobserved
) -> float:
    """From scores on the modes. It allows for having tried every number of clusters."""
    spreads = [_within(scores)]
    for done in range(SIMULATIONS):
        observe(Progress("Clustering simulated cohorts", done / SIMULATIONS))
        spreads.append(_within(rng.normal(size=scores.shape) * scores.std(axis=0)))
    gaps = (np.mean(spreads, axis=0) - spreads) / np.std(spreads, axis=0)
    return p_value(gaps.max(axis=1))


def _within(coordinates: Array) -> Array:
    """The log of the share of variance left within 2, 3, ... clusters."""
    left = (ward(squareform(_distances(coordinates), checks=False))[:, 2] ** 2).cumsum()[::-1]
    return np.log(left[1 : _most(len(coordinates))] / left[0] + 1e-12)


def _most(subjects: int) -> int:
    return max(2, min(MOST_CLUSTERS, subjects // 3))


def _distances(coordinates: Array) -> Array:
    gram = coordinates @ coordinates.T
    return np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0))
