"""Residual currents Y_s - phi_s.X as vectors, and their principal modes (Durrleman et al., 2011).

A Gaussian is the convolution of two narrower ones, and a sum over a lattice is nearly the integral:

    k(x, y) = c² sum_z h(x, z) h(z, y),        h = exp(-2 r²/w²),  c² = (2 step / sqrt(pi))^d

So the values c sum_p h(z, x_p) q_p at the nodes z near the shapes are coordinates, and their dot
product is the currents'. The work grows with the subjects, not with their pairs.
"""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from compute.attachment.diracs import charges_of, diracs_of
from compute.attachment.pursuit import Compressed, pursue
from compute.deformation.frame import Frame
from compute.kernels.arrays import Array, namespace, to_host
from compute.kernels.fields import field_at
from compute.kernels.order import compact_order
from compute.shapes.mesh import Mesh, Points

_STEP, _MARGIN = 0.55, 3
"""Between the nodes, in widths; and the steps that they reach beyond a shape."""
_COLUMNS_AT_ONCE = 8192
_SIDE = 0.5
"""How far to either side of a surface, in widths, a residual is read."""


class CurrentSpace:
    """Coordinates (channel, node) for shapes that lie among the given points.

    The frame's width is the kernel's.
    """

    def __init__(self, frame: Frame, point_sets: Iterable[Points], varifold: bool) -> None:
        self.frame, self.varifold, dimension = frame, varifold, len(frame.centre)
        spacing = _STEP * frame.width
        held = [_distinct(np.rint((points - frame.centre) / spacing)) for points in point_sets]
        nodes = _STEP * _grown(_distinct(np.concatenate(held)))
        self.nodes = frame.array(nodes[compact_order(nodes)].T)
        self._scale = (2 * _STEP / math.sqrt(math.pi)) ** (dimension / 2)

    def coordinates(self, mesh: Mesh) -> Array:
        frame = self.frame
        diracs = frame.array(diracs_of(mesh, frame.centre, frame.width, frame.width, self.varifold))
        return self._halfway(self.nodes, diracs[0, 0], charges_of(diracs[0, 1], self.varifold))

    def field(self, coordinates: Array, points: Points) -> NDArray[np.float64]:
        """(channel, point): the current, smoothed by the kernel."""
        order = compact_order(points)
        places = self.frame.array(((points[order] - self.frame.centre) / self.frame.width).T)
        found = to_host(self._halfway(places, self.nodes, coordinates))
        return found[:, np.argsort(order)].astype(np.float64)

    def compressed(self, coordinates: Array, error: float, most: int) -> Compressed:
        field = self._halfway(self.nodes, self.nodes, coordinates)
        return pursue(self.nodes, field, float((coordinates * coordinates).sum()), error, most)

    def _halfway(self, places: Array, centres: Array, charges: Array) -> Array:
        return self._scale * field_at(places * math.sqrt(2), centres * math.sqrt(2), charges)


def centred_products(coordinates: Array) -> NDArray[np.float64]:
    """(subject, subject), from (subject, channel, node)."""
    rows = coordinates.reshape(len(coordinates), -1)
    gram = namespace(rows).zeros((len(rows), len(rows)))
    for first in range(0, rows.shape[1], _COLUMNS_AT_ONCE):
        block = rows[:, first : first + _COLUMNS_AT_ONCE].astype(np.float64)
        block -= block.mean(axis=0)
        gram += block @ block.T
    return to_host(gram)


def one_deviation(coordinates: Array, scores: NDArray[np.float64]) -> Array:
    """(channel, node): the change in the residual for one standard deviation of these scores."""
    xp, weights = namespace(coordinates), scores * scores.std(ddof=1) / (scores @ scores)
    return xp.tensordot(xp.asarray(weights.astype(coordinates.dtype)), coordinates, 1)


def density_change(
    space: CurrentSpace, change: Array, whole: Array, points: Points
) -> NDArray[np.float64]:
    """At each point, the share of the current `whole` that `change` adds to it."""
    there = space.field(whole, points)
    return (space.field(change, points) * there).sum(axis=0) / ((there**2).sum(axis=0) + 1e-30)


def offsets(space: CurrentSpace, change: Array, mesh: Mesh) -> NDArray[np.float64]:
    """How far each point of a surface or a flat curve moves along `normals` to make `change`.

    A sheet's field falls off as a Gaussian, so a small move raises it ahead and lowers it behind.
    """
    width, vectors = space.frame.width, _directions(mesh)
    ahead, behind = (
        space.field(change, mesh.points + side * width * normals(mesh)) for side in (_SIDE, -_SIDE)
    )
    slope = 4 * _SIDE * math.exp(-(_SIDE**2)) * math.pi ** ((mesh.dimension - 1) / 2)
    return width * ((ahead - behind) * charges_of(vectors.T, space.varifold)).sum(axis=0) / slope


def normals(mesh: Mesh) -> Points:
    vectors = _directions(mesh)
    return vectors if mesh.kind == "surface" else vectors[:, ::-1] * [1, -1]


def _directions(mesh: Mesh) -> Points:
    """At each point, the mean of its cells' vectors, at unit length."""
    sums = np.zeros_like(mesh.points)
    np.add.at(sums, mesh.cells, mesh.vectors()[:, None])
    return sums / np.maximum(np.linalg.norm(sums, axis=1), np.finfo(float).tiny)[:, None]


def _grown(nodes: Points) -> Points:
    """With those in the margin, reached by turns across corners and faces: nearly a ball."""
    moves = np.array(list(itertools.product((-1, 0, 1), repeat=nodes.shape[1])))
    for turn in range(_MARGIN):
        some = moves if turn % 2 == 0 else moves[abs(moves).sum(axis=1) <= 1]
        nodes = _distinct((nodes[:, None] + some).reshape(-1, nodes.shape[1]))
    return nodes


def _distinct(nodes: Points) -> Points:
    """Of whole numbers."""
    low = nodes.min(axis=0)
    shape = tuple((nodes.max(axis=0) - low).astype(int) + 1)
    keys = np.unique(np.ravel_multi_index(tuple((nodes - low).astype(int).T), shape))
    return low + np.stack(np.unravel_index(keys, shape), axis=1)
