"""The lowest geodesic found from fixed starts. One nu has several, so the starts must be fixed.

The set of starts is the same with time reversed, so source and target may be swapped.
"""

from typing import NamedTuple

import numpy as np

from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.hamiltonian import Metric, bumps
from compute.metamorphosis.paths import Relaxed, extrapolated, relax

_SOFTEST_FLOOR = 1e-2
_TWIST, _JITTER = 0.25, 0.01
_SAME, _CLOSE = 1e-4, 3e-3
"""Actions that differ by a share between these may be ranked wrongly by the midpoint rule."""
_SHORT = 0.3
"""Twisting moves shorter than this, in deformation widths, finds nothing new."""


class Pair(NamedTuple):
    """Corresponding landmarks, as (axis, landmark)."""

    source: Array
    target: Array

    def longest_move(self) -> float:
        return float(((self.target - self.source) ** 2).sum(axis=0).max()) ** 0.5

    def moves_far(self, metric: Metric) -> bool:
        """Whether there may well be several geodesics."""
        return self.longest_move() > _SHORT * metric.width

    def straight(self, intervals: int) -> Array:
        times = namespace(self.source).linspace(0, 1, intervals + 1)[:, None, None]
        return (1 - times) * self.source + times * self.target


def lowest_from_starts(pair: Pair, metric: Metric, centroids: Array, intervals: int) -> Relaxed:
    """For each problem's (centroid, axis), lowering the floor by stages since it makes S stiff."""
    xp, paths = namespace(centroids), _starts(pair, metric, centroids, intervals)
    tries = paths.shape[1]
    paths, centroids = paths.reshape(-1, *paths.shape[2:]), xp.repeat(centroids, tries, axis=0)
    floor = _SOFTEST_FLOOR
    while floor > 2 * metric.floor:
        paths = relax(metric._replace(floor=floor), centroids, paths, 1e-2).paths
        floor /= 10
    return lowest(metric, centroids, relax(metric, centroids, paths), tries)


def lowest(metric: Metric, centroids: Array, found: Relaxed, tries: int) -> Relaxed:
    """The best of each run of `tries` solutions. Finer paths settle a close contest."""
    xp, actions = namespace(found.actions), found.actions.reshape(-1, tries)
    least = actions.min(axis=1, keepdims=True)
    close = actions < least * (1 + _CLOSE)
    contested = (close & (actions > least * (1 + _SAME))).any(axis=1, keepdims=True)
    if len(which := xp.flatnonzero(close & contested)):
        rivals = Relaxed(*(part[which] for part in found))
        actions = xp.where(contested, xp.inf, actions)
        actions[which // tries, which % tries] = extrapolated(
            metric, centroids[which], rivals
        ).actions
    best = actions.argmin(axis=1) + tries * xp.arange(len(actions))
    return Relaxed(*(part[best] for part in found))


def _starts(pair: Pair, metric: Metric, centroids: Array, intervals: int) -> Array:
    """(problem, start, time, axis, landmark): straight, twisted each way, and by each centroid."""
    xp, moves = namespace(centroids), pair.target - pair.source
    axes, points = moves.shape
    bends = [xp.zeros(moves.shape)]
    planes = zip(*np.triu_indices(axes, 1), strict=True)
    for first, second in planes if pair.moves_far(metric) else ():
        twist = xp.zeros(moves.shape)
        twist[first], twist[second] = -_TWIST * moves[second], _TWIST * moves[first]
        bends += [twist, -twist]
    if centroids.shape[1]:  # the detours are nearly straight
        bends = bends[1:] or bends
    common = xp.broadcast_to(xp.stack(bends), (len(centroids), len(bends), axes, points))
    towards = centroids[..., None] - (pair.source + pair.target) / 2
    detours = towards * bumps(towards, metric.width)[..., None, :] / 2
    # Symmetric data would hold a symmetric start on a saddle.
    jitter = xp.asarray(np.random.default_rng(0).normal(size=moves.shape))
    offsets = xp.concatenate([common, detours], axis=1) + _JITTER * xp.abs(moves).max() * jitter
    times = xp.linspace(0, 1, intervals + 1)[:, None, None]
    return pair.straight(intervals) + 4 * times * (1 - times) * offsets[:, :, None]
