"""Symmetric iterative closest point between two sets of patches, compiled.

    cost(R, t) = ½ mean d²(R x + t, target) + ½ mean d²(y, R source + t)

It is lowered by damped Gauss-Newton steps in a twist: three numbers of turn and three of shift.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from compute.preparation.patches import Patches
from compute.shapes.vectors import Vector, cross, dot, minus, row_of, times

SMALLEST_STEP = 1e-3


@njit(nogil=True, cache=True)
def descend(
    source: Patches, target: Patches, turns: NDArray, shifts: NDArray, gaps: NDArray, steps: int
) -> None:
    """Improve each pose in place, and put the root of its cost in `gaps`."""
    for pose in range(len(turns)):
        for remaining in range(steps, -1, -1):
            posed, sums = _moved(source, turns[pose], shifts[pose]), np.zeros((7, 7))
            forth, back = _closest(posed.places, target.places)
            _accumulate(posed, target, forth, 1.0, sums)
            _accumulate(target, posed, back, -1.0, sums)
            gaps[pose] = np.sqrt(sums[6, 6])
            if not remaining or _solve(sums) < SMALLEST_STEP:
                break
            _advance(turns[pose], shifts[pose], sums)


@njit(nogil=True, cache=True)
def offsets_from(patches: Patches, other: Patches, turn: NDArray, shift: NDArray) -> NDArray:
    posed, offsets = _moved(other, turn, shift), np.empty((len(patches.places), 3))
    for p, q in enumerate(_closest(patches.places, posed.places)[0]):
        gap = minus(row_of(patches.places, p), row_of(posed.places, q))
        offset = _offset(gap, row_of(posed.directions, q), posed.flat[q], posed.reach[q])[0]
        offsets[p, 0], offsets[p, 1], offsets[p, 2] = offset
    return offsets


@njit(nogil=True, cache=True)
def _moved(patches: Patches, turn: NDArray, shift: NDArray) -> Patches:
    places, directions = np.empty(patches.places.shape), np.empty(patches.directions.shape)
    for p in range(len(places)):
        places[p, 3] = patches.places[p, 3]
        for i in range(3):
            places[p, i] = dot(row_of(turn, i), row_of(patches.places, p)) + shift[i]
            directions[p, i] = dot(row_of(turn, i), row_of(patches.directions, p))
    return Patches(places, directions, patches.flat, patches.weights, patches.reach)


@njit(nogil=True, cache=True, fastmath=True)
def _closest(places: NDArray, others: NDArray) -> tuple[NDArray, NDArray]:
    """The nearest other to each place, and the reverse. For so few, all pairs beat a tree.

    A squared gap's bits order as it does. With an index in the lowest of them, one vectorised
    integer minimum finds the gap and its index together.
    """
    low = 1
    while low < max(len(places), len(others)):
        low *= 2
    index, rest = np.int32(low - 1), np.int32(-low)
    columns = np.empty((4, len(places)), np.float32)
    forth, back = np.empty(len(places), np.int32), np.empty(len(others), np.int32)
    for p in range(len(places)):
        forth[p] = 2**31 - 1
        for i in range(4):
            columns[i, p] = places[p, i]
    x, y, z, w = columns[0], columns[1], columns[2], columns[3]
    for q in range(len(others)):
        ox, oy = np.float32(others[q, 0]), np.float32(others[q, 1])
        oz, ow = np.float32(others[q, 2]), np.float32(others[q, 3])
        least = np.int32(2**31 - 1)
        for p in range(len(x)):
            dx, dy, dz, dw = x[p] - ox, y[p] - oy, z[p] - oz, w[p] - ow
            bits = np.float32(dx * dx + dy * dy + dz * dz + dw * dw).view(np.int32) & rest
            forth[p], least = min(forth[p], np.int32(bits | q)), min(least, np.int32(bits | p))
        back[q] = least & index
    for p in range(len(places)):
        forth[p] &= index
    return forth, back


@njit(nogil=True, cache=True, fastmath=True)
def _offset(gap: Vector, direction: Vector, flat: bool, reach: float) -> tuple[Vector, bool]:
    """A gap from a patch's centre as one from its closest point, and whether that is on the rim."""
    axial = times(dot(gap, direction), direction)
    slide = minus(gap, axial) if flat else axial
    beyond = dot(slide, slide) > reach * reach
    return minus(gap, times(reach / np.sqrt(dot(slide, slide)) if beyond else 1.0, slide)), beyond


@njit(nogil=True, cache=True, fastmath=True)
def _accumulate(
    patches: Patches, other: Patches, closest: NDArray, sign: float, sums: NDArray
) -> None:
    """Add to (7, 7): the Hessian's upper half, the gradient beside it, and then the cost.

    Sliding along the closest patch is free, so only directions across it enter the Hessian.
    """
    mass, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    for p, q in enumerate(closest):
        at, along, flat = row_of(patches.places, p), row_of(other.directions, q), other.flat[q]
        offset, beyond = _offset(minus(at, row_of(other.places, q)), along, flat, other.reach[q])
        weight = patches.weights[p] / 2
        across = 0.0 if beyond else weight if flat else -weight
        every_way = weight if beyond or not flat else 0.0
        pull, twist = cross(at, offset) + offset, cross(at, along) + along
        sums[6, 6] += weight * dot(offset, offset)
        for i in range(6):
            sums[i, 6] += sign * weight * pull[i]
            for j in range(i, 6):
                sums[i, j] += across * twist[i] * twist[j]
        mass += every_way
        for i in range(3):
            first[i] += every_way * at[i]
            for j in range(3):
                second[i, j] += every_way * at[i] * at[j]
    _add_inertia(sums, mass, first, second)


@njit(nogil=True, cache=True)
def _add_inertia(sums: NDArray, mass: float, first: NDArray, second: NDArray) -> None:
    """Points held in every direction resist a twist as a rigid body with these moments does."""
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        sums[i, i] += second[j, j] + second[k, k]
        sums[min(i, j), max(i, j)] -= second[i, j]
        sums[i, 3 + j] -= first[k]
        sums[i, 3 + k] += first[j]
        sums[3 + i, 3 + i] += mass


@njit(nogil=True, cache=True)
def _solve(sums: NDArray) -> float:
    """Replace the gradient by the step, by elimination. Returns the step's largest component."""
    for i in range(6):
        # The damping holds still a direction in which the shapes give no hint, as on a sphere.
        sums[i, i] += 1e-3 + sums[6, 6]
        for j in range(i + 1, 6):
            for k in range(j, 7):
                sums[j, k] -= sums[i, j] * sums[i, k] / sums[i, i]
    largest = 0.0
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            sums[i, 6] += sums[i, j] * sums[j, 6]
        sums[i, 6] /= -sums[i, i]
        largest = max(largest, abs(sums[i, 6]))
    return largest


@njit(nogil=True, cache=True)
def _advance(turn: NDArray, shift: NDArray, sums: NDArray) -> None:
    half = (sums[0, 6] / 2, sums[1, 6] / 2, sums[2, 6] / 2)
    for i in range(3):
        turn[0, i], turn[1, i], turn[2, i] = _turned((turn[0, i], turn[1, i], turn[2, i]), half)
    shift[0], shift[1], shift[2] = _turned((shift[0], shift[1], shift[2]), half)
    for i in range(3):
        shift[i] += sums[3 + i, 6]


@njit(nogil=True, cache=True)
def _turned(vector: Vector, half: Vector) -> Vector:
    """By Cayley's rotation: about `half`, by twice the arctangent of its length."""
    swing = times(2 / (1 + dot(half, half)), cross(vector, half))
    return minus(minus(vector, swing), cross(half, swing))
