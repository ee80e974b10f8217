"""One pair of landmark sets, matched under a given nu or under LDDMM."""

from typing import NamedTuple

import numpy as np

from compute.errors import FitError
from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.paths import Relaxed, doubled, extrapolated, node_momenta, relax
from compute.metamorphosis.shooting import Geodesic, Shooter
from compute.metamorphosis.starts import Pair, lowest, lowest_from_starts

SLACK = 0.1
"""Inexact LDDMM adds |q(1) - target|^2 / (2 SLACK^2). Like nu, it has no unit."""
_FEWEST_INTERVALS, _MOST_INTERVALS, _STEPS_PER_INTERVAL = 4, 64, 8
_RULE_ERROR = 2.5e-4
"""The relative error allowed after extrapolation, which gains a factor of ten or more."""
_SHORTEST_STRIDE, _LOOSEST = 1 / 32, 0.8
_WORST_CONDITION = 1e7


class Match(NamedTuple):
    geodesic: Geodesic
    action: float
    miss: float
    """The RMS distance from the geodesic's end to the target."""
    exact: bool = True


def resolved(pair: Pair, metric: Metric, centroids: Array) -> Relaxed:
    """The lowest paths for these (problem, centroid, axis), on as many intervals as they need."""
    intervals = _FEWEST_INTERVALS
    finest = metric.growth_width if centroids.shape[1] else metric.width / 2
    while intervals < _MOST_INTERVALS and pair.longest_move() / intervals > finest:
        intervals *= 2
    coarse = lowest_from_starts(pair, metric, centroids, intervals)
    while coarse.paths.shape[1] <= _MOST_INTERVALS:
        fine = relax(metric, centroids, doubled(coarse.paths))
        if _agree(coarse.actions, fine.actions, 10 * _RULE_ERROR):
            break
        first, second = (extrapolated(metric, centroids, each).actions for each in (coarse, fine))
        if _agree(first, second, _RULE_ERROR):
            break
        coarse = fine
    return coarse


def _agree(first: Array, second: Array, share: float) -> bool:
    return np.allclose(first.tolist(), second.tolist(), share, 0)


def lowest_action(pair: Pair, metric: Metric, centroids: Array) -> float:
    """Infinite if no geodesic is found."""
    return _action(extrapolated(metric, centroids[None], resolved(pair, metric, centroids[None])))


def match(pair: Pair, metric: Metric, centroids: Array, known: Relaxed | None = None) -> Match:
    """The lowest geodesic found for a positive floor. `known` holds one path that may be lower."""
    problem = centroids[None]
    candidates = [resolved(pair, metric, problem), *([known] if known else [])]
    if len(centroids) and pair.moves_far(metric):
        candidates.append(_from_nearby(pair, metric, centroids, candidates[0].paths.shape[1] - 1))
    found = min((extrapolated(metric, problem, each) for each in candidates), key=_action)
    if not np.isfinite(action := _action(found)):
        raise FitError("No geodesic joins the two shapes. Raise the floor or the amplitude.")
    momenta = node_momenta(metric, problem, found.paths)[0]
    steps = _STEPS_PER_INTERVAL * (len(momenta) // 2)
    geodesic = Shooter(pair, metric, centroids, steps).solve(momenta[0])
    if geodesic is None or abs(geodesic.hamiltonians()[0] - action) > 0.01 * action:
        # Shooting is too sensitive here, and the path itself is good to about 1e-3.
        return Match(Geodesic(metric, centroids, found.paths[0], momenta), action, 0)
    return _measured(geodesic, pair, exact=True)


def _from_nearby(pair: Pair, metric: Metric, centroids: Array, intervals: int) -> Relaxed:
    """The lowest of the geodesics that fixed starts find for centroids a little to each side."""
    xp, axes = namespace(centroids), centroids.shape[1]
    shifts = xp.concatenate([xp.eye(axes), -xp.eye(axes)])[:, None] * (metric.growth_width / 2)
    nearby = lowest_from_starts(pair, metric, centroids + shifts, intervals)
    here = centroids + 0 * shifts
    return lowest(metric, here, relax(metric, here, nearby.paths), len(shifts))


def match_smoothly(pair: Pair, width: float, slack: float = SLACK) -> Match:
    """LDDMM: exact if the landmarks are far enough apart at both ends for that, else inexact.

    Where shooting cannot come within the slack, the slack is widened.
    """
    xp = namespace(pair.source)
    none, loose = xp.zeros((0, len(pair.source))), Metric(width, width, 0, slack**2)
    start = match(pair, loose, none).geodesic
    shooter = Shooter(pair, loose._replace(floor=0), none, len(start.positions) - 1, slack)
    inexact = _without_floor(shooter, start)
    if inexact is None:
        if slack >= _LOOSEST:
            raise FitError("Shooting finds no smooth deformation between the two shapes.")
        return match_smoothly(pair, width, 3 * slack)
    spectra = xp.linalg.eigvalsh(Configuration(loose, none, xp.stack(pair)).kernel)
    apart = bool((spectra[:, 0] * _WORST_CONDITION > spectra[:, -1]).all())
    exact = shooter._replace(slack=0).solve(inexact.momenta[0]) if apart else None
    return _measured(exact or inexact, pair, exact=exact is not None)


def _without_floor(shooter: Shooter, geodesic: Geodesic) -> Geodesic | None:
    """Trade the floor for slack at the end, by strides that shrink when shooting fails."""
    whole, traded, stride = shooter.slack**2, 0.0, 1.0
    trend = 0 * geodesic.momenta[0]
    while traded < 1:
        share = min(1, traded + stride)
        metric = shooter.metric._replace(floor=whole * (1 - share))
        guess = geodesic.momenta[0] + (share - traded) * trend
        if found := shooter._replace(metric=metric, slack=(whole * share) ** 0.5).solve(guess):
            trend = (found.momenta[0] - geodesic.momenta[0]) / (share - traded)
            geodesic, traded, stride = found, share, 2 * stride
        elif (stride := (share - traded) / 4) < _SHORTEST_STRIDE:
            return None
    return geodesic


def _action(found: Relaxed) -> float:
    return float(found.actions[0])


def _measured(geodesic: Geodesic, pair: Pair, *, exact: bool) -> Match:
    miss = ((geodesic.positions[-1] - pair.target) ** 2).sum(axis=0).mean() ** 0.5
    return Match(geodesic, float(geodesic.hamiltonians()[0]), float(miss), exact)
