"""The action as a function of the centroids alone.

One nu has several geodesics, so a solve that starts from a chain's state gives an action that
depends on the chain's past, and an invalid chain. Here the lowest geodesic is found once for one
centroid at each node of a lattice. These anchors are then frozen, and every solve starts from them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from compute.errors import FitError
from compute.kernels.arrays import Array, namespace, to_host
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats, Lattice
from compute.metamorphosis.matching import resolved
from compute.metamorphosis.paths import Relaxed, doubled, energies, extrapolated, relax
from compute.metamorphosis.starts import Pair, lowest, lowest_from_starts
from compute.progress import Observer, Status, drive, unobserved

_MOST_SEEDS = 56
_IMPROVEMENT, _LARGE_GAIN = 2e-5, 0.1
_FELT = 1e-2
"""A bump matters where it adds this share of the floor."""
_MOST_TRIES = 3


class _Search(NamedTuple):
    paths: Array
    actions: Floats
    origins: Floats
    """The anchor that each path came from."""
    fresh: Floats
    """Whether each improved since its neighbours last tried its path."""
    sweeps: int


@dataclass(frozen=True, eq=False)
class _Spreading:
    """Restart every anchor from its neighbours' paths until none improves."""

    pair: Pair
    metric: Metric
    sites: Array  # (anchor, 1, axis)
    neighbours: Floats  # (anchor, direction), negative where there is none
    far: Relaxed

    def start(self) -> _Search:
        count, intervals = len(self.sites), self.far.paths.shape[1] - 1
        seeds = _seeds(to_host(self.sites[:, 0]), self.far, self.metric)
        found = lowest_from_starts(self.pair, self.metric, self.sites[seeds], intervals)
        paths = namespace(self.sites).repeat(self.far.paths, count, axis=0)
        actions, fresh = np.full(count, np.inf), np.zeros(count, bool)
        paths[seeds], actions[seeds], fresh[seeds] = found.paths, to_host(found.actions), True
        return _Search(paths, actions, np.full(count, -1), fresh, 0)

    def step(self, state: _Search) -> _Search:
        offered = (self.neighbours >= 0) & (self.neighbours != state.origins[:, None])
        donors, directions = np.nonzero(offered & state.fresh[:, None])
        takers = self.neighbours[donors, directions]
        paths, actions, origins = (part.copy() for part in state[:3])
        fresh = np.zeros_like(state.fresh)
        if len(takers):
            found = relax(self.metric, self.sites[takers], paths[donors])
            for trial, action in enumerate(to_host(found.actions)):
                if action < actions[taker := takers[trial]] * (1 - _IMPROVEMENT):
                    paths[taker], actions[taker] = found.paths[trial], action
                    origins[taker], fresh[taker] = donors[trial], True
        return _Search(paths, actions, origins, fresh, state.sweeps + 1)

    def status(self, state: _Search) -> Status:
        left = (np.isinf(state.actions) | state.fresh).mean() if state.fresh.any() else 0
        return Status(state.sweeps, state.actions.min(), left * (state.sweeps + 8))


@dataclass(frozen=True, eq=False)
class Anchors:
    metric: Metric
    lattice: Lattice
    paths: Array
    """The last is the geodesic with no bump, which serves every node far from the landmarks."""
    actions: Array
    places: Array
    """Each node's row of `paths`."""

    def relaxed(self, centroids: Array, tries: int = 1) -> Relaxed:
        """From the anchors around each centroid, the `tries` that fit the whole nu best."""
        xp, (problems, count, _) = namespace(centroids), centroids.shape
        rows = self.places[self.lattice.around(centroids, (0, 1))[0]].reshape(problems, -1)
        every = xp.repeat(centroids, rows.shape[1], axis=0)
        fits = energies(self.metric, every, self.paths[rows.ravel()]).reshape(problems, count, -1)
        best = xp.argsort(fits, axis=2)[..., :tries] + fits.shape[2] * xp.arange(count)[:, None]
        best, each = best.reshape(problems, -1), xp.arange(problems)[:, None]
        best = best[each, xp.argsort(fits.reshape(problems, -1)[each, best])[:, :_MOST_TRIES]]
        starts = self.paths[rows[each, best].ravel()]
        found = relax(self.metric, xp.repeat(centroids, best.shape[1], axis=0), starts, 1e-3)
        return lowest(found, best.shape[1])

    def __call__(self, centroids: Array, tries: int = 1) -> tuple[Array, Array]:
        """The actions of (problem, centroid, axis), infinite if a solve fails, and gradients."""
        found = extrapolated(self.metric, centroids, self.relaxed(centroids, tries))
        return found.actions, found.gradients

    def node_actions(self) -> Array:
        return self.actions[self.places]


def far_geodesic(pair: Pair, metric: Metric) -> Relaxed:
    """The path that no bump reaches, on enough intervals to resolve one in a landmark's way."""
    xp, mover = namespace(pair.source), ((pair.target - pair.source) ** 2).sum(axis=0).argmax()
    probes = xp.stack([_nowhere(pair, metric), pair.straight(2)[1, :, mover]])[:, None]
    far = Relaxed(*(part[:1] for part in resolved(pair, metric, probes)))
    if not xp.isfinite(far.actions[0]):
        raise FitError("No geodesic joins the two shapes without growth. Raise the floor.")
    return far


def effort(far: Relaxed) -> float:
    """The cost of a solve, beside that for ten landmarks in 2D on 16 intervals."""
    return (far.paths.shape[1] - 1) / 16 * (far.paths[0, 0].size / 20) ** 2


def felt(nodes: Floats, far: Relaxed, metric: Metric) -> Floats:
    """Whether a bump at each node could bend this path: landmarks also go out of their way."""
    path = to_host(far.paths[0])
    reach = metric.growth_width * np.log1p(metric.amplitude / (_FELT * metric.floor)) ** 0.5
    return _gaps(nodes, far) < reach + np.linalg.norm(path[-1] - path[0], axis=0).max() / 8


def find_anchors(
    pair: Pair, metric: Metric, lattice: Lattice, far: Relaxed, observe: Observer = unobserved
) -> Anchors:
    xp, nodes = namespace(pair.source), lattice.nodes
    near = np.flatnonzero(felt(nodes, far, metric))
    places = np.full(len(nodes), -1)
    places[near] = np.arange(len(near))
    sites, paths = xp.asarray(nodes[near, None]), far.paths[:0]
    if len(near):
        steps = lattice.spacing * np.concatenate([np.eye(lattice.axes), -np.eye(lattice.axes)])
        neighbours = places[lattice.nearest(nodes[near, None] + steps)]
        spreading = _Spreading(pair, metric, sites, neighbours, far)
        paths = drive(spreading, "Finding geodesics", observe).state.paths
    sites = xp.concatenate([sites, _nowhere(pair, metric)[None, None]])
    found = relax(metric, sites, xp.concatenate([paths, far.paths]))
    actions = _accurate_actions(metric, sites, found)
    return Anchors(metric, lattice, found.paths, actions, xp.asarray(places % len(sites)))


def _accurate_actions(metric: Metric, sites: Array, found: Relaxed) -> Array:
    """Landmarks hurry through a bump, so paths that gain much from one are refined twice."""
    xp, actions = namespace(sites), namespace(sites).empty(len(sites))
    hurried = found.actions < (1 - _LARGE_GAIN) * found.actions[-1]
    if (which := xp.flatnonzero(hurried)).size:
        finer = relax(metric, sites[which], doubled(found.paths[which]))
        actions[which] = extrapolated(metric, sites[which], finer).actions
    rest = Relaxed(*(part[~hurried] for part in found))
    actions[~hurried] = extrapolated(metric, sites[~hurried], rest).actions
    return actions


def _nowhere(pair: Pair, metric: Metric) -> Array:
    return abs(pair.straight(1)).max(axis=(0, 2)) + 1e3 * metric.growth_width


def _gaps(points: Floats, far: Relaxed) -> Floats:
    """From each point to the nearest place that a landmark passes."""
    from scipy.spatial import KDTree

    passed = to_host(far.paths[0]).swapaxes(1, 2).reshape(-1, points.shape[1])
    return KDTree(passed).query(points)[0]


def _seeds(sites: Floats, far: Relaxed, metric: Metric) -> Floats:
    """Anchors spread evenly among those that landmarks pass, where geodesics are most varied."""
    gaps, seeds = _gaps(sites, far), list[int]()
    room = np.where(gaps <= max(metric.growth_width, gaps.min()), np.inf, -1)
    while len(seeds) < np.clip(_MOST_SEEDS / effort(far), 4, _MOST_SEEDS) and room.max() > 0:
        seeds.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(sites - sites[seeds[-1]], axis=1))
    return np.array(seeds)
