"""Currents and varifolds as sums of Diracs, and as charges in a few scalar channels.

A table of Diracs is (batch, 2, axis, cell): the centres in widths, then the vectors a. A current's
are the cells' own, tau. A varifold's are tau / sqrt|tau|, so its formula has no division.
Its charges are the entries of a aᵀ, weighted so that their dot product is (a.b)².
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from compute.attachment.cells import cell_vectors, lengths
from compute.kernels.arrays import Array, namespace
from compute.kernels.order import compact_order
from compute.kernels.sums import table
from compute.shapes.mesh import Mesh, Points


def diracs_at(corners: Array, vectors: Array, zoom: float, varifold: bool) -> Array:
    weights = vectors / lengths(vectors) ** 0.5 if varifold else vectors
    return table(corners.sum(axis=1) * (zoom / corners.shape[1]), weights)


def diracs_of(mesh: Mesh, centre: Points, unit: float, width: float, varifold: bool) -> Array:
    """A batch of one in float64, in compact order, with its vectors measured in `unit`."""
    cells = mesh.cells[compact_order(mesh.centres())]
    corners = np.ascontiguousarray(((mesh.points - centre) / unit)[cells].transpose(1, 2, 0))[None]
    return diracs_at(corners, cell_vectors(corners), unit / width, varifold)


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
    tensors = namespace(charges).empty((dimension, dimension, charges.shape[1]), charges.dtype)
    for (i, j, weight), charge in zip(_entries(dimension), charges, strict=True):
        tensors[i, j] = tensors[j, i] = charge / weight
    return tensors
