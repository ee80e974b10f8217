"""The rigid motion that lays one sketch on another, from any pose.

    cost(R, t) = ½ mean d²(R x + t, target) + ½ mean d²(y, R source + t)

It is lowered by damped Gauss-Newton steps (symmetric iterative closest point), from starts that
cover every orientation, and the best few go on to each finer level.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from compute.preparation.extent import Array
from compute.preparation.patches import Patches, Sketch

SURVIVORS = {2: (4,), 3: (8, 3)}
"""Poses that go on to each finer level, by dimension."""
COARSE_STEPS, FINE_STEPS = 8, 20
SMALLEST_STEP = 1e-3
SAME_POSE = np.radians(20)


class Poses(NamedTuple):
    """Motions x → R x + t, and the root mean square distance that each leaves."""

    rotations: Array  # (pose, 3, 3)
    shifts: Array  # (pose, 3)
    distances: Array

    @classmethod
    def of(cls, rotations: Array) -> "Poses":
        return cls(rotations, np.zeros((len(rotations), 3)), np.full(len(rotations), np.inf))

    @classmethod
    def join(cls, *parts: "Poses") -> "Poses":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def take(self, which: Any) -> "Poses":
        return Poses(*(field[which] for field in self))

    def handed(self, sign: int) -> "Poses":
        """The rotations (1) or the reflections (-1), best first."""
        chosen = np.flatnonzero(sign * np.linalg.det(self.rotations) > 0)
        return self.take(chosen[np.argsort(self.distances[chosen], kind="stable")])


def angles_between(first: Array, second: Array) -> Array:
    """In radians, between 3D rotations that broadcast against each other."""
    return np.arccos(np.clip(((first * second).sum(axis=(-2, -1)) - 1) / 2, -1, 1))


def search(source: Sketch, target: Sketch) -> Poses:
    """The best few distinct rotations, and as many reflections."""
    dimension = len(source.extent.centre)
    starts = Poses.of(target.axes @ _orientations(dimension) @ source.axes.T)
    poses = descend(source.levels[0], target.levels[0], starts, COARSE_STEPS)
    for level, count in enumerate(SURVIVORS[dimension], start=1):
        poses = Poses.join(*(_distinct(poses.handed(sign), count) for sign in (1, -1)))
        poses = descend(source.levels[level], target.levels[level], poses, COARSE_STEPS)
    return poses


def descend(source: Patches, target: Patches, poses: Poses, steps: int = FINE_STEPS) -> Poses:
    """Move each pose to the bottom of its own valley."""
    rotations, shifts, distances = (field.copy() for field in poses)
    moving = np.arange(len(rotations))
    for remaining in range(steps, -1, -1):
        sums = _normal_equations(source, target, rotations[moving], shifts[moving])
        costs = sums[:, 6, 6]
        distances[moving] = np.sqrt(costs)
        # The damping holds still a direction in which the shapes give no hint, as on a sphere.
        damped = sums[:, :6, :6] + (1e-3 + costs[:, None, None]) * np.eye(6)
        step = -np.linalg.solve(damped, sums[:, :6, 6:])[..., 0]
        large = np.abs(step).max(axis=1) > SMALLEST_STEP
        moving, step = moving[large], step[large]
        if not remaining or not len(moving):
            break
        turns = Rotation.from_rotvec(step[:, :3]).as_matrix()
        rotations[moving] = turns @ rotations[moving]
        shifts[moving] = (turns @ shifts[moving, :, None])[..., 0] + step[:, 3:]
    return Poses(rotations, shifts, distances)


def moved(patches: Patches, pose: Poses) -> Patches:
    return _moved(patches, pose.rotations[0], pose.shifts[0])


def offsets_from(patches: Patches, other: Patches) -> Array:
    """The vector to each patch from the closest point of the other shape."""
    return _offsets(patches, other)[0]


@cache
def _orientations(dimension: int) -> Array:
    """Every 30° in 2D; in 3D the turns of the icosahedron and the cube. Then each reflected."""
    groups = ["C12"] if dimension == 2 else ["I", "O"]
    turns = np.concatenate([Rotation.create_group(name).as_matrix() for name in groups])
    turns = turns[np.unique(turns.round(6) + 0.0, axis=0, return_index=True)[1]]
    return np.concatenate([turns, turns * [-1, 1, 1]])


def _distinct(ranked: Poses, count: int) -> Poses:
    alike = angles_between(ranked.rotations[:, None], ranked.rotations) < SAME_POSE
    return ranked.take(np.flatnonzero(~np.tril(alike, -1).any(axis=1))[:count])


@njit(nogil=True, cache=True)
def _normal_equations(
    source: Patches, target: Patches, rotations: NDArray, shifts: NDArray
) -> NDArray:
    """(pose, 7, 7): the Hessian over (turn, shift), the gradient beside it, and then the cost."""
    sums = np.zeros((len(rotations), 7, 7))
    for pose in range(len(rotations)):
        posed = _moved(source, rotations[pose], shifts[pose])
        _accumulate(posed, target, 1.0, sums[pose])
        _accumulate(target, posed, -1.0, sums[pose])
    return sums


@njit(nogil=True, cache=True)
def _moved(patches: Patches, rotation: NDArray, shift: NDArray) -> Patches:
    places, directions = patches.places.copy(), np.zeros_like(patches.directions)
    for p in range(len(places)):
        for i in range(3):
            places[p, i] = shift[i]
            for j in range(3):
                places[p, i] += rotation[i, j] * patches.places[p, j]
                directions[p, i] += rotation[i, j] * patches.directions[p, j]
    return Patches(places, directions, patches.flat, patches.weights, patches.reach)


@njit(nogil=True, cache=True, fastmath=True)
def _accumulate(patches: Patches, other: Patches, sign: float, sums: NDArray) -> None:
    """Sliding along the closest patch is free, so only directions across it enter the Hessian."""
    offsets, closest, beyond = _offsets(patches, other)
    for p in range(len(offsets)):
        place, weight, q = patches.places[p], patches.weights[p] / 2, closest[p]
        pull = _twist(place, offsets[p, 0], offsets[p, 1], offsets[p, 2])
        for i in range(6):
            sums[i, 6] += sign * weight * pull[i]
        sums[6, 6] += weight * (pull[3] ** 2 + pull[4] ** 2 + pull[5] ** 2)
        if not beyond[p]:
            d = other.directions[q]
            _add_square(sums, _twist(place, d[0], d[1], d[2]), weight if other.flat[q] else -weight)
        if beyond[p] or not other.flat[q]:
            _add_square(sums, _twist(place, 1.0, 0.0, 0.0), weight)
            _add_square(sums, _twist(place, 0.0, 1.0, 0.0), weight)
            _add_square(sums, _twist(place, 0.0, 0.0, 1.0), weight)


@njit(nogil=True, cache=True, fastmath=True)
def _twist(at: NDArray, x: float, y: float, z: float) -> tuple[float, ...]:
    """How fast a turn and a shift move the point `at` along (x, y, z)."""
    return (at[1] * z - at[2] * y, at[2] * x - at[0] * z, at[0] * y - at[1] * x, x, y, z)


@njit(nogil=True, cache=True, fastmath=True)
def _add_square(sums: NDArray, row: tuple[float, ...], weight: float) -> None:
    for i in range(6):
        for j in range(6):
            sums[i, j] += weight * row[i] * row[j]


@njit(nogil=True, cache=True, fastmath=True)
def _offsets(patches: Patches, other: Patches) -> tuple[NDArray, NDArray, NDArray]:
    """To each patch from its closest other: the vector, which one, and whether past its rim."""
    closest = _closest(patches.places, other.places)
    offsets, beyond = np.empty((len(closest), 3)), np.empty(len(closest), np.bool_)
    for p, q in enumerate(closest):
        along, squared = 0.0, 0.0
        for i in range(3):
            offsets[p, i] = patches.places[p, i] - other.places[q, i]
            along += offsets[p, i] * other.directions[q, i]
            squared += offsets[p, i] ** 2
        slide = np.sqrt(max(squared - along**2, 0.0)) if other.flat[q] else abs(along)
        beyond[p] = slide > other.reach[q]
        free = other.reach[q] / slide if beyond[p] else 1.0
        for i in range(3):
            axial = along * other.directions[q, i]
            offsets[p, i] -= free * (offsets[p, i] - axial if other.flat[q] else axial)
    return offsets, closest, beyond


@njit(nogil=True, cache=True, fastmath=True)
def _closest(places: NDArray, others: NDArray) -> NDArray:
    """By comparing every pair, which for so few is faster than a tree."""
    columns = np.empty((4, len(places)), np.float32)
    for p in range(len(places)):
        for i in range(4):
            columns[i, p] = places[p, i]
    x, y, z, w = columns[0], columns[1], columns[2], columns[3]
    closest, gaps = np.zeros(len(x), np.int32), np.full(len(x), 1e30, np.float32)
    for q in range(len(others)):
        ox, oy = np.float32(others[q, 0]), np.float32(others[q, 1])
        oz, ow = np.float32(others[q, 2]), np.float32(others[q, 3])
        for p in range(len(x)):
            dx, dy, dz, dw = x[p] - ox, y[p] - oy, z[p] - oz, w[p] - ow
            gap = dx * dx + dy * dy + dz * dz + dw * dw
            if gap < gaps[p]:
                gaps[p], closest[p] = gap, q
    return closest
