"""A specimen as a few small discs (or short rods, for curves) that cover it evenly.

Points are spread by area or length, then gathered around centres chosen farthest first. Nothing is
random, and nothing depends on pose, unit or winding. 2D shapes lie in the plane z = 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from compute.preparation.extent import Array, Extent, cell_weights, extent_of
from compute.preparation.topology import Numbers, sums_by
from compute.preparation.winding import directions
from compute.shapes.mesh import Mesh, Specimen

COUNTS = {2: (32, 128), 3: (96, 320, 1024)}
"""Patches at each level of detail, by dimension."""
POINTS_PER_PATCH = 16
APART = 1000.0
"""Objects are this far apart along a fourth axis, so that each meets only its own counterpart."""


class Patches(NamedTuple):
    places: Array  # (patch, 4): x, y, z and the object's place on the fourth axis
    directions: Array  # (patch, 3): a disc's normal or a rod's tangent, of either sign
    flat: NDArray[np.bool_]  # a disc, not a rod
    weights: Array  # they sum to 1
    reach: Array  # a disc's radius, or half a rod's length


class Sketch(NamedTuple):
    """A specimen moved to the origin and scaled to radius 1, from coarse to fine."""

    extent: Extent
    levels: Sequence[Patches]
    axes: Array
    """Principal axes, as the columns of a rotation."""
    signature: Array
    """A few lengths that describe the shape in any pose."""


def sketch_of(specimen: Specimen) -> Sketch:
    meshes = [specimen[name] for name in sorted(specimen) if specimen[name].kind != "landmarks"]
    extent, dimension = extent_of(meshes), meshes[0].dimension
    counts = [max(count, 2 * len(meshes)) for count in COUNTS[dimension]]
    # Sorted corners make the points the same for either winding.
    meshes = [Mesh(extent.normalise(mesh.points), np.sort(mesh.cells, axis=1)) for mesh in meshes]
    parts = [
        _spread(mesh, weights, POINTS_PER_PATCH * counts[-1], number)
        for number, (mesh, weights) in enumerate(zip(meshes, cell_weights(meshes), strict=True))
    ]
    dense = Patches(*(np.concatenate(field) for field in zip(*parts, strict=True)))
    groups = _farthest_first(np.ascontiguousarray(dense.places.T, np.float32), np.array(counts))
    levels = [_gathered(dense, np.unique(each, return_inverse=True)[1]) for each in groups]
    return Sketch(extent, levels, *_moments(dense, dimension))


def _spread(mesh: Mesh, weights: Array, total: int, number: int) -> Patches:
    """Points at equal steps of the cumulative area or length."""
    count, ends = max(POINTS_PER_PATCH, round(total * weights.sum())), np.cumsum(weights)
    marks = (np.arange(count) + 0.5) * (ends[-1] / count)
    cells = np.searchsorted(ends, marks)
    corners, along = mesh.points[mesh.cells[cells]], ((ends[cells] - marks) / weights[cells])
    far = corners[:, 1]
    if mesh.kind == "surface":
        across = np.arange(count) * (np.sqrt(5) - 1) / 2 % 1
        far, along = far + across[:, None] * (corners[:, 2] - far), np.sqrt(along)
    places, axes = np.zeros((count, 4)), np.zeros((count, 3))
    places[:, : mesh.dimension] = corners[:, 0] + along[:, None] * (far - corners[:, 0])
    places[:, 3] = APART * number
    axes[:, : mesh.dimension] = directions(mesh)[cells]
    flat = np.full(count, mesh.kind == "surface")
    return Patches(places, axes, flat, np.full(count, ends[-1] / count), np.zeros(count))


@njit(nogil=True, cache=True)
def _farthest_first(places: NDArray, counts: NDArray) -> NDArray:
    """(level, point): each point's nearest centre among the first `counts[level]`."""
    x, y, z, w = places[0], places[1], places[2], places[3]
    groups = np.zeros((len(counts), len(x)), np.int32)
    nearest, gaps = np.zeros(len(x), np.int32), np.full(len(x), np.inf, np.float32)
    centre = (x * x + y * y + z * z).argmax()
    for number in range(counts[-1]):
        cx, cy, cz, cw, farthest = x[centre], y[centre], z[centre], w[centre], np.int32(0)
        bits = gaps.view(np.int32)  # ordered as the gaps are, and their maximum vectorises
        for p in range(len(x)):
            dx, dy, dz, dw = x[p] - cx, y[p] - cy, z[p] - cz, w[p] - cw
            gap = dx * dx + dy * dy + dz * dz + dw * dw
            nearest[p] = number if gap < gaps[p] else nearest[p]
            gaps[p] = gap if gap < gaps[p] else gaps[p]
        for p in range(len(x)):
            farthest = max(farthest, bits[p])
        centre = 0
        while bits[centre] != farthest:
            centre += 1
        for level in range(len(counts)):
            if counts[level] == number + 1:
                for p in range(len(x)):
                    groups[level, p] = nearest[p]
    return groups


def _gathered(dense: Patches, groups: Numbers) -> Patches:
    sizes = np.bincount(groups)
    places = sums_by(groups, dense.places) / sizes[:, None]
    products = dense.directions[:, :, None] * dense.directions[:, None, :]
    axes = np.linalg.eigh(sums_by(groups, products.reshape(-1, 9)).reshape(-1, 3, 3))[1][..., -1]
    spread = np.bincount(groups, ((dense.places - places[groups]) ** 2).sum(axis=1)) / sizes
    flat, weights = sums_by(groups, np.c_[dense.flat, dense.weights]).T.copy()
    return Patches(places, np.ascontiguousarray(axes), flat > 0, weights, 2 * np.sqrt(spread))


def _moments(dense: Patches, dimension: int) -> tuple[Array, Array]:
    points, axes = dense.places[:, :dimension], np.eye(3)
    variances, axes[:dimension, :dimension] = np.linalg.eigh(points.T * dense.weights @ points)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    radii = np.quantile(np.linalg.norm(points, axis=1), np.linspace(0.05, 0.95, 7))
    return axes, np.r_[np.sqrt(np.abs(variances)), radii]
