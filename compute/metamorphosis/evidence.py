"""The Bayes factor for one site of growth against none, and the calibrated posterior.

Lengths are in RMS radii of the source. The likelihood is averaged over the amplitudes, over the
floors, which stand for digitising noise, and over a lattice of sites with weights N(0, I).
"""

from typing import NamedTuple

import numpy as np

from compute.kernels.arrays import Array, namespace, to_host
from compute.metamorphosis.batches import in_batches
from compute.metamorphosis.frozen import Frozen, Touched
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats, Landscape, Lattice, log_sum_exp
from compute.metamorphosis.matching import lowest_action
from compute.metamorphosis.sampling import Posterior
from compute.metamorphosis.starts import Pair
from compute.progress import Observer, Progress, unobserved

WIDTH, GROWTH_WIDTH = 0.7 * 2**0.5, 0.2 * 2**0.5
AMPLITUDES, FLOORS = (0.3, 1.0, 3.0), tuple(np.logspace(-4, 1, 21))
_SPACING, _REACH, _FARTHEST, _MARGIN = 0.15, 1.8, 4.2, 0.3
_MOST_TICKS = {2: 100, 3: 20}
CONVINCING = 1.0
"""log10 of the Bayes factor that counts as evidence."""
_SMALL_ERROR, _LARGE_ERROR = 0.1, 0.2
_HOPELESS = 10.0
"""A floor whose log likelihood is this far below the best is skipped."""


class Evidence(NamedTuple):
    lattice: Lattice
    log_ratios: Floats
    """(node, case): the likelihood of a site there, against no growth."""

    def log10_bayes_factors(self) -> Floats:
        return log_sum_exp(self._log_posterior(), 0) / np.log(10)

    def modes(self) -> Floats:
        return self.lattice.nodes[self._log_posterior().argmax(axis=0)]

    def _log_posterior(self) -> Floats:
        return self.lattice.log_prior[:, None] + self.log_ratios


def freeze(
    pair: Pair,
    width: float = WIDTH,
    growth_width: float = GROWTH_WIDTH,
    amplitude: float | None = None,
    floor: float | None = None,
) -> Frozen:
    """A level that is not given is averaged over."""
    levels = [amplitude] if amplitude else AMPLITUDES, [floor] if floor else FLOORS
    halfway, moves = (pair.source + pair.target) / 2, (pair.target - pair.source)[None]
    return Frozen(halfway, moves, width, growth_width, *map(namespace(moves).asarray, levels))


def narrowest_bump(frozen: Frozen) -> float:
    """A narrower one could hide between the nodes of the largest lattice."""
    return 4 / 3 * _extent(frozen) / _MOST_TICKS[len(frozen.midpoints)]


def _extent(frozen: Frozen) -> float:
    return float(np.clip(float(abs(frozen.midpoints).max()) + _MARGIN, _REACH, _FARTHEST))


def lattice_for(frozen: Frozen) -> Lattice:
    """25 nodes along each axis, and more for a long specimen or a narrow bump."""
    axes, extent = len(frozen.midpoints), _extent(frozen)
    spacing = max(_SPACING * min(1, frozen.growth_width / GROWTH_WIDTH), extent / _MOST_TICKS[axes])
    return Lattice(axes, spacing, int(np.ceil(extent / spacing - 1e-9)))


def weigh(frozen: Frozen, stage: str = "", observe: Observer = unobserved) -> Evidence:
    xp, lattice = namespace(frozen.moves), lattice_for(frozen)
    floors = to_host(plausible_floors(frozen))
    heights = frozen.at(xp.asarray(lattice.nodes[:, None])).bumps[:, 0]
    touched = frozen.only(floors[:1]).touched(heights)
    logs = xp.full((len(heights), len(frozen.moves)), -xp.inf)
    for done in range(len(floors)):
        observe(Progress(stage, done / len(floors)))
        logs = xp.logaddexp(logs, _at_nodes(frozen.only(floors[done : done + 1]), touched))
    return Evidence(lattice, to_host(logs - log_without_growth(frozen)))


def _at_nodes(frozen: Frozen, touched: Touched) -> Array:
    """For one floor. Nodes that touch about as many landmarks share a batch."""
    xp, columns = namespace(frozen.moves), frozen.moves[..., 0].size

    def work(landmarks: Array, heights: Array) -> tuple[Array]:
        return (log_sum_exp(frozen.log_likelihoods(Touched(landmarks, heights)), (0, 1)),)

    counts = to_host((touched.heights > frozen.least_height).sum(axis=1))
    counts += counts % 2
    untouched = frozen.without_growth() + np.log(len(frozen.amplitudes))
    logs = xp.repeat(untouched, len(counts), axis=0)
    for count in np.unique(counts[counts > 0]).tolist():
        nodes, size = np.flatnonzero(counts == count), count * (count + columns)
        parts = (part[nodes, :count] for part in touched)
        logs[nodes] = in_batches(work, len(frozen.amplitudes) * size, *parts)[0]
    return logs


def log_without_growth(frozen: Frozen) -> Array:
    """Summed over floors and amplitudes, as the likelihoods with growth are."""
    return log_sum_exp(frozen.without_growth(), 0) + np.log(len(frozen.amplitudes))


def plausible_floors(frozen: Frozen, centroids: int = 1) -> Array:
    """Those that suit some case, with no bump or with bumps added greedily at landmarks."""
    xp, heights = namespace(frozen.moves), frozen.at(frozen.midpoints.T[:, None]).bumps[:, 0]
    size = len(frozen.floors) * heights.shape[1] * (heights.shape[1] + frozen.moves[..., 0].size)

    def work(heights: Array) -> tuple[Array]:
        return (frozen.log_likelihoods(frozen.touched(heights)).max(axis=1).swapaxes(0, 1),)

    profiles, placed = [frozen.without_growth()], 0 * heights[0]
    for _ in range(centroids):
        logs = in_batches(work, size, heights + placed)[0]
        profiles.append(logs.max(axis=0))
        placed = placed + heights[logs[..., 0].max(axis=1).argmax()]
    logs = xp.stack(profiles)
    return xp.flatnonzero((logs > logs.max(axis=1, keepdims=True) - _HOPELESS).any(axis=(0, 2)))


def frozen_posterior(frozen: Frozen, evidence: Evidence, centroids: int) -> Posterior:
    """Its potential is minus the log likelihood ratio against no growth."""
    plausible = frozen.only(plausible_floors(frozen, centroids))
    offset = log_without_growth(frozen)

    def potential(centroids: Array) -> tuple[Array, Array]:
        values, gradients = plausible.potential(centroids)
        return values + offset, gradients

    values = namespace(frozen.moves).asarray(-evidence.log_ratios[:, 0])
    return Posterior(potential, Landscape(evidence.lattice, values))


def level_weights(frozen: Frozen, centroids: Array) -> Floats:
    """The posterior of (floor, amplitude), averaged over these (problem, centroid, axis)."""

    def work(centroids: Array) -> tuple[Array]:
        heights = frozen.at(centroids).bumps.sum(axis=1)
        logs = frozen.log_likelihoods(frozen.touched(heights))[..., 0]
        return (namespace(logs).exp(logs - log_sum_exp(logs, (0, 1))).transpose(2, 0, 1),)

    size = len(frozen.floors) * frozen.midpoints.shape[1] ** 2
    return to_host(in_batches(work, size, centroids)[0].mean(axis=0))


def best_levels(frozen: Frozen, centroids: Array) -> tuple[int, int]:
    """The numbers of the most probable floor and amplitude for one (centroid, axis)."""
    return divmod(int(level_weights(frozen, centroids[None]).argmax()), len(frozen.amplitudes))


def best_metric(frozen: Frozen, centroids: Array) -> Metric:
    return frozen.metric(*best_levels(frozen, centroids))


def frozen_error(frozen: Frozen, pair: Pair, centroids: Array) -> float:
    """How far the frozen action is from the geodesic's, as a share, with and without growth."""
    errors = []
    for each in (centroids, centroids[:0]):
        levels = best_levels(frozen, each)
        geodesic = lowest_action(pair, frozen.metric(*levels), each)
        errors.append(abs(float(frozen.action(each)[levels]) / geodesic - 1))
    return max(errors)


def allowed_error(frozen: Frozen, log10_bayes_factor: float) -> float:
    """More is allowed where the evidence would survive it, as that of a gross slip does."""
    at_stake = frozen.midpoints.size / 2 * np.log10(1 + _LARGE_ERROR)
    return _LARGE_ERROR if log10_bayes_factor - at_stake >= CONVINCING else _SMALL_ERROR
