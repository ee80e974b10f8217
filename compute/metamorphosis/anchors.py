"""The action as a function of the centroids alone.

One nu has several geodesics, so a solve that starts from a chain's state gives an action that
depends on the chain's past, and an invalid chain. Here the lowest geodesic is found once for one
centroid at each node of a lattice. These anchors are then frozen, and every solve starts from them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.errors import FitError
from compute.kernels.arrays import Array, namespace, to_host
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats, Indices, Lattice
from compute.metamorphosis.matching import resolved
from compute.metamorphosis.paths import Relaxed, doubled, energies, extrapolated, relax
from compute.metamorphosis.starts import Pair, lowest, lowest_from_starts
from compute.progress import Observer, Status, drive, unobserved

_MOST_SEEDS = 56
_IMPROVEMENT, _LARGE_GAIN = 2e-5, 0.01
_FELT = 1e-2
"""A bump matters where it adds this share of the floor."""
_RIM = 0.2
_MOST_TRIES = 3


class _Search(NamedTuple):
    paths: Array
    actions: Floats
    origins: Indices
    """The anchor that each path came from."""
    fresh: NDArray[np.bool_]
    """Whether each improved since its neighbours last tried its path."""
    sweeps: int


@dataclass(frozen=True, eq=False)
class _Spreading:
    """Restart every anchor from its neighbours' paths until none improves."""

    pair: Pair
    metric: Metric
    sites: Array  # (anchor, 1, axis)
    neighbours: Indices  # (anchor, direction), negative where there is none
    far: Relaxed
    reaches: Floats
    """From each site to the landmarks' paths, as a share of a bump's reach."""

    def start(self) -> _Search:
        """Far sites keep the path with no bump, unless a neighbour's turns out lower."""
        count, intervals = len(self.sites), self.far.paths.shape[1] - 1
        paths = namespace(self.sites).repeat(self.far.paths, count, axis=0)
        actions = np.where(self.reaches < 1, np.inf, float(self.far.actions[0]))
        fresh = abs(self.reaches - 1) < _RIM
        if len(rim := np.flatnonzero(fresh)):
            found = relax(self.metric, self.sites[rim], paths[rim])
            paths[rim], actions[rim] = found.paths, to_host(found.actions)
        seeds = _seeds(to_host(self.sites[:, 0]), self.far, self.metric)
        found = lowest_from_starts(self.pair, self.metric, self.sites[seeds], intervals)
        paths[seeds], actions[seeds], fresh[seeds] = found.paths, to_host(found.actions), True
        return _Search(paths, actions, np.full(count, -1), fresh, 0)

    def step(self, state: _Search) -> _Search:
        offered = (self.neighbours >= 0) & (self.neighbours != state.origins[:, None])
        donors, directions = np.nonzero(offered & state.fresh[:, None])
        takers = self.neighbours[donors, directions]
        paths, actions, origins = state.paths.copy(), state.actions.copy(), state.origins.copy()
        fresh = np.zeros_like(state.fresh)
        if len(takers):
            found = relax(self.metric, self.sites[takers], paths[donors])
            for trial, action in enumerate(to_host(found.actions)):
                if action < actions[taker := takers[trial]] * (1 - _IMPROVEMENT):
                    paths[taker], actions[taker] = found.paths[trial], action
                    origins[taker], fresh[taker] = donors[trial], True
        return _Search(paths, actions, origins, fresh, state.sweeps + 1)

    def status(self, state: _Search) -> Status:
        left = state.fresh.sum() / (self.reaches < 1 + _RIM).sum() * (state.sweeps + 8)
        return Status(state.sweeps, float(state.actions.min()), left)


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
        tried = xp.repeat(centroids, best.shape[1], axis=0)
        return lowest(self.metric, tried, relax(self.metric, tried, starts, 1e-3), best.shape[1])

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


def reaches(nodes: Floats, far: Relaxed, metric: Metric, detour: float = 0) -> Floats:
    """Below 1, a bump at the node reaches this path, or one that strays by `detour` from it."""
    reach = metric.growth_width * np.log1p(metric.amplitude / (_FELT * metric.floor)) ** 0.5
    return _gaps(nodes, far) / (reach + detour)


def find_anchors(
    pair: Pair, metric: Metric, lattice: Lattice, far: Relaxed, observe: Observer = unobserved
) -> Anchors:
    xp, shares = namespace(pair.source), reaches(lattice.nodes, far, metric)
    near = shares < 1 + _RIM
    within = reaches(lattice.nodes, far, metric, pair.longest_move()) < 1
    nodes = np.flatnonzero(near | (within & near.any()))
    sites, paths = xp.asarray(lattice.nodes[nodes, None]), far.paths[:0]
    if len(nodes):
        steps = lattice.spacing * np.concatenate([np.eye(lattice.axes), -np.eye(lattice.axes)])
        neighbours = _rows(nodes, lattice)[lattice.nearest(lattice.nodes[nodes, None] + steps)]
        spreading = _Spreading(pair, metric, sites, neighbours, far, shares[nodes])
        found = drive(spreading, "Finding geodesics", observe).state
        kept = np.flatnonzero(near[nodes] | (found.origins >= 0))
        nodes, sites, paths = nodes[kept], sites[kept], found.paths[kept]
    sites = xp.concatenate([sites, _nowhere(pair, metric)[None, None]])
    anchors = relax(metric, sites, xp.concatenate([paths, far.paths]))
    actions, places = _accurate_actions(metric, sites, anchors), _rows(nodes, lattice) % len(sites)
    return Anchors(metric, lattice, anchors.paths, actions, xp.asarray(places))


def _rows(nodes: Indices, lattice: Lattice) -> Indices:
    """Each node's place among these, or -1."""
    rows = np.full(len(lattice.nodes), -1)
    rows[nodes] = np.arange(len(nodes))
    return rows


def _accurate_actions(metric: Metric, sites: Array, found: Relaxed) -> Array:
    """Paths on which a landmark hurries through a bump are refined twice."""
    xp, actions = namespace(sites), namespace(sites).empty(len(sites))
    strides = xp.linalg.norm(xp.diff(found.paths, axis=1), axis=2).max(axis=(1, 2))
    hurried = found.actions < (1 - _LARGE_GAIN) * found.actions[-1]
    hurried &= strides > metric.growth_width / 2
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


def _seeds(sites: Floats, far: Relaxed, metric: Metric) -> Indices:
    """Anchors spread evenly among those that landmarks pass, where geodesics are most varied."""
    gaps, seeds = _gaps(sites, far), list[int]()
    room = np.where(gaps <= max(metric.growth_width, gaps.min()), np.inf, -1)
    while len(seeds) < np.clip(_MOST_SEEDS / effort(far), 4, _MOST_SEEDS) and room.max() > 0:
        seeds.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(sites - sites[seeds[-1]], axis=1))
    return np.array(seeds)
