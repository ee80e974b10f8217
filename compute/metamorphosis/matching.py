"""One pair of landmark sets, matched under a given nu or under LDDMM."""

from typing import NamedTuple

import numpy as np

from compute.errors import FitError
from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.paths import Relaxed, doubled, extrapolated, node_momenta, relax
from compute.metamorphosis.shooting import Geodesic, Shooter
from compute.metamorphosis.starts import Pair, lowest_from_starts

SLACK = 0.1
"""Inexact LDDMM adds |q(1) - target|^2 / (2 SLACK^2). Like nu, it has no unit."""
_FEWEST_INTERVALS, _MOST_INTERVALS = 4, 64
_RULE_ERROR = 3e-3
"""The midpoint rule's relative error that extrapolation takes below 1e-4."""
_WORST_CONDITION = 1e7


class Match(NamedTuple):
    geodesic: Geodesic
    action: float
    miss: float
    """The RMS distance from the geodesic's end to the target."""
    exact: bool = True


def intervals_for(pair: Pair, metric: Metric, centroids: Array) -> int:
    """How many intervals the paths need, judged on these (problem, centroid, axis)."""
    longest = float(namespace(centroids).linalg.norm(pair.target - pair.source, axis=0).max())
    intervals = _FEWEST_INTERVALS
    while intervals < _MOST_INTERVALS and longest / intervals > metric.growth_width:
        intervals *= 2
    coarse = lowest_from_starts(pair, metric, centroids, intervals)
    while intervals < _MOST_INTERVALS:
        fine = relax(metric, centroids, doubled(coarse.paths))
        if (abs(fine.actions - coarse.actions) <= 0.75 * _RULE_ERROR * fine.actions).all():
            break
        intervals, coarse = 2 * intervals, fine
    return intervals


def match(pair: Pair, metric: Metric, centroids: Array, known: Relaxed | None = None) -> Match:
    """The lowest geodesic found for a positive floor. `known` holds one path that may be lower."""
    problem = centroids[None]
    intervals = known.paths.shape[1] - 1 if known else intervals_for(pair, metric, problem)
    found = lowest_from_starts(pair, metric, problem, intervals)
    found = extrapolated(
        metric, problem, known if known and known.actions < found.actions else found
    )
    if not np.isfinite(float(found.actions[0])):
        raise FitError("No geodesic joins the two shapes. Raise the floor or the amplitude.")
    momenta = node_momenta(metric, problem, found.paths)[0]
    geodesic = Shooter(pair, metric, centroids, 4 * intervals).exact(momenta[0])
    if (
        geodesic is None
        or abs(geodesic.hamiltonians()[0] - found.actions[0]) > 0.01 * found.actions[0]
    ):
        # Shooting is too sensitive here, and the path itself is good to about 1e-3.
        return Match(
            Geodesic(metric, centroids, found.paths[0], momenta), float(found.actions[0]), 0
        )
    return _measured(geodesic, pair, exact=True)


def match_smoothly(pair: Pair, width: float, slack: float = SLACK) -> Match:
    """LDDMM: exact if the landmarks are far enough apart at both ends for that, else inexact."""
    xp = namespace(pair.source)
    none, loose = xp.zeros((0, len(pair.source))), Metric(width, width, 0, slack**2)
    start, metric = match(pair, loose, none).geodesic, loose._replace(floor=0)
    shooter = Shooter(pair, metric, none, len(start.positions) - 1)
    inexact = shooter.inexact(start.momenta[0], slack)
    spectra = xp.linalg.eigvalsh(Configuration(metric, none, xp.stack(pair)).kernel)
    apart = bool((spectra[:, 0] * _WORST_CONDITION > spectra[:, -1]).all())
    exact = shooter.exact(inexact.momenta[0]) if apart else None
    return _measured(exact or inexact, pair, exact=exact is not None)


def _measured(geodesic: Geodesic, pair: Pair, *, exact: bool) -> Match:
    miss = ((geodesic.positions[-1] - pair.target) ** 2).sum(axis=0).mean() ** 0.5
    return Match(geodesic, float(geodesic.hamiltonians()[0]), float(miss), exact)
