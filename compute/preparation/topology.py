"""How cells hang together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.shapes.mesh import Mesh

Numbers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Sides(NamedTuple):
    """Every edge of every triangle, or end of every segment."""

    cell: Numbers
    seam: Numbers
    """The same number for sides that coincide."""
    sense: Numbers
    """1 or -1. Cells that agree have opposite senses at the seam between them."""


def sides_of(mesh: Mesh) -> Sides:
    count, corners = mesh.cells.shape
    cell, start = np.repeat(np.arange(count), corners), mesh.cells.ravel().astype(np.int64)
    if mesh.kind == "curves":
        return Sides(cell, start, np.tile([1, -1], count))
    end = np.roll(mesh.cells, -1, axis=1).ravel()
    keys = np.minimum(start, end) * len(mesh.points) + np.maximum(start, end)
    return Sides(cell, np.unique(keys, return_inverse=True)[1], np.where(start < end, 1, -1))


def components(count: int, first: Numbers, second: Numbers) -> Numbers:
    """A label for each of `count` nodes, shared by those that the links first-second connect."""
    from compute.preparation.union_find import label_components

    return label_components(count, first.astype(np.int64), second.astype(np.int64))


def pieces_of(mesh: Mesh) -> Numbers:
    """The connected piece of each cell, numbered from 0."""
    labels = components(len(mesh.points), mesh.cells[:, :-1].ravel(), mesh.cells[:, 1:].ravel())
    return np.unique(labels[mesh.cells[:, 0]], return_inverse=True)[1]


def sums_by(labels: Numbers, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.stack([np.bincount(labels, column) for column in rows.T], axis=1)


def first_equal_rows(rows: NDArray[Any]) -> Numbers:
    """For each row, the number of the first one equal to it."""
    order = np.lexsort(rows.T)
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    firsts = np.empty(len(rows), np.intp)
    firsts[order] = order[starts][np.cumsum(starts) - 1]
    return firsts


def without_unused_points(mesh: Mesh) -> Mesh:
    used = np.bincount(mesh.cells.ravel(), minlength=len(mesh.points)) > 0
    return Mesh(mesh.points[used], (np.cumsum(used, dtype=np.int32) - 1)[mesh.cells])
