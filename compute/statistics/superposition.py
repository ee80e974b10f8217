"""Displacements freed of the pose that a local difference lends to the whole shape.

Least-squares alignment spreads a bulge over all vertices, as a small opposite shift that a map then
finds far from its cause. So each subject's displacements lose the small rigid motion that fits them
best where the cohort varies least. No label enters, so permutation tests stay exact.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from compute.shapes.mesh import Points
from compute.statistics.space import Array

_ROUNDS = 5


def small_motions(points: Points, scaling: bool) -> Array:
    """(point, axis, motion): the velocities of each shift and turn, and last of an enlargement."""
    axes = np.eye(points.shape[1])
    shifts = [np.broadcast_to(axis, points.shape) for axis in axes]
    turns = [points @ (np.outer(a, b) - np.outer(b, a)) for a, b in combinations(axes, 2)]
    return np.stack([*shifts, *turns, *[points] * scaling], axis=2)


def resistant_fit(
    moves: Sequence[Array], motions: Sequence[Array], shares: Sequence[Array]
) -> Array:
    """(subject, motion): how much of each motion the subjects' displacements hold.

    For each object, `moves` is (subject, vertex, channel), `motions` is (vertex, channel, motion)
    and `shares` is how much of the specimen each vertex stands for.
    """
    channels = np.concatenate([np.full(each.shape[1], each.shape[2]) for each in moves])
    vertices, share = np.arange(len(channels)).repeat(channels), np.concatenate(shares)
    observed = np.hstack([each.reshape(len(each), -1) for each in moves]).T
    basis = np.vstack([each.reshape(-1, each.shape[2]) for each in motions])
    roots = np.sqrt(share)
    for _ in range(_ROUNDS):
        amounts = np.linalg.pinv(basis * roots[vertices, None], 1e-6) * roots[vertices] @ observed
        variances = np.bincount(vertices, (observed - basis @ amounts).var(axis=1)) / channels
        usual = np.quantile(variances, 0.5, weights=share, method="inverted_cdf")
        roots = np.sqrt(share) * (usual / np.maximum(variances, usual) if usual > 0 else 1)
    return amounts.T
