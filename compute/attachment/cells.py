"""Cells as Diracs: a centre with a tangent (curves) or an area-weighted normal (surfaces).

A current's vector is the cell's own, tau. A varifold's is tau / sqrt|tau|, so that its pair formula
has no division. The formulas take one cell's corners (corner, axis), for `each_point`, or those of
many along a last axis. Their `factors` multiply the centre and the vector.
"""

import numpy as np
from numpy.typing import NDArray

from compute.kernels.arrays import Array, Namespace, add_at, namespace
from compute.kernels.formulas import Scalar, Terms, Vectors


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


def dirac(corners: Vectors, factors: Vectors, varifold: bool) -> Terms:
    (zoom, gain), vector = factors, _vector(corners)
    if varifold:
        gain = gain / _length(vector) ** 0.5
    return corners.sum(axis=0) * (zoom / len(corners)), vector * gain


def dirac_adjoint(corners: Vectors, factors: Vectors, excess: Vectors, varifold: bool) -> Vectors:
    """The gradient of d² in the corners, from the two sums that a comparison gives the Dirac."""
    zoom, gain = factors
    pull = excess[0] * (gain * 2)
    if varifold:
        size = _length(vector := _vector(corners))
        unit = vector / size
        pull = (pull * 2 - unit * (pull * unit).sum(axis=0)) / size**0.5
    return _vector_adjoint(corners, pull) + excess[1] * (zoom * (-4 / len(corners)))


def _vector(corners: Vectors) -> Vectors:
    edges = corners[1:] - corners[0]
    return edges[0] if len(edges) == 1 else _cross(*edges) * 0.5


def _vector_adjoint(corners: Vectors, pull: Vectors) -> Vectors:
    if len(corners) == 2:
        return np.array([-pull, pull])
    return np.array([_cross(corners[n - 2] - corners[n - 1], pull * 0.5) for n in range(3)])


def _cross(a: Vectors, b: Vectors) -> Vectors:
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]


def _length(vector: Vectors) -> Scalar:
    """Never zero, so that an empty cell divides safely and counts for nothing."""
    return ((vector * vector).sum(axis=0) + 1e-24) ** 0.5
