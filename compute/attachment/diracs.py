"""Currents and varifolds as sums of Diracs, and as charges in a few scalar channels.

A table of Diracs is (batch, 2, axis, cell): the centres in widths, then the vectors a.
A varifold's charges are the entries of a aᵀ, weighted so that their dot product is (a.b)².
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from compute.attachment.cells import dirac
from compute.kernels.arrays import Array, namespace
from compute.kernels.order import compact_order
from compute.shapes.mesh import Mesh, Points


def diracs_of(mesh: Mesh, centre: Points, unit: float, width: float, varifold: bool) -> Array:
    """A batch of one in float64, in compact order, with its vectors measured in `unit`."""
    cells = mesh.cells[compact_order(mesh.centres())]
    corners = np.ascontiguousarray(((mesh.points - centre) / unit)[cells].transpose(1, 2, 0))
    return np.array(dirac(corners, np.array([unit / width, 1]), varifold))[None]


def _entries(dimension: int) -> list[tuple[int, int, float]]:
    pairs = combinations_with_replacement(range(dimension), 2)
    return [(i, j, 1 if i == j else math.sqrt(2)) for i, j in pairs]


def charges_of(vectors: Array, varifold: bool) -> Array:
    """(channel, cell), from (axis, cell)."""
    if not varifold:
        return vectors
    products = [vectors[i] * vectors[j] * weight for i, j, weight in _entries(len(vectors))]
    return namespace(vectors).stack(products)


def tensors_of(charges: Array, dimension: int) -> Array:
    """(axis, axis, cell): the symmetric matrices that a varifold's charges stand for."""
    tensors = namespace(charges).empty((dimension, dimension, *charges.shape[1:]), charges.dtype)
    for (i, j, weight), charge in zip(_entries(dimension), charges, strict=True):
        tensors[i, j] = tensors[j, i] = charge / weight
    return tensors
