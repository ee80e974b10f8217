"""Cells as Diracs: a centre with a tangent (curves) or an area-weighted normal (surfaces).

Corners are (batch, corner, axis, cell); vectors are (batch, axis, cell).
"""

import numpy as np
from numpy.typing import NDArray

from compute.kernels.arrays import Array, Namespace, add_at, namespace


class Corners:
    """Reads one object's corners out of (batch, axis, point), and adds gradients back there."""

    def __init__(self, xp: Namespace, cells: NDArray[np.integer]) -> None:
        self._cells = xp.asarray(np.ascontiguousarray(cells.T, np.intp))
        self._places: dict[tuple[int, ...], Array] = {}

    def read(self, points: Array) -> Array:
        return points.reshape(-1).take(self._flat_places(points))

    def add(self, gradient: Array, into: Array) -> None:
        places = self._flat_places(into).reshape(-1)
        add_at(into.reshape(-1), places, gradient.reshape(-1))

    def _flat_places(self, points: Array) -> Array:
        if points.shape not in self._places:
            batch, dimension, count = points.shape
            starts = namespace(points).arange(batch * dimension).reshape(batch, 1, dimension, 1)
            self._places[points.shape] = starts * count + self._cells[:, None, :]
        return self._places[points.shape]


def dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=-2, keepdims=True)


def cross(a: Array, b: Array) -> Array:
    pairs = ((1, 2), (2, 0), (0, 1))
    return namespace(a).stack([a[:, i] * b[:, j] - a[:, j] * b[:, i] for i, j in pairs], axis=1)


def cell_vectors(corners: Array) -> Array:
    first = corners[:, 1] - corners[:, 0]
    return first if corners.shape[1] == 2 else cross(first, corners[:, 2] - corners[:, 0]) / 2


def cell_vectors_adjoint(corners: Array, gradient: Array) -> Array:
    """From a gradient in the cells' vectors to one in their corners."""
    xp = namespace(corners)
    if corners.shape[1] == 2:
        return xp.stack([-gradient, gradient], axis=1)
    half = gradient / 2
    second = cross(corners[:, 2] - corners[:, 0], half)
    third = cross(half, corners[:, 1] - corners[:, 0])
    return xp.stack([-second - third, second, third], axis=1)


def lengths(vectors: Array) -> Array:
    """Never zero, so that an empty cell divides safely and counts for nothing."""
    return namespace(vectors).sqrt(dot(vectors, vectors) + 1e-30)
