"""Deforming a grid of voxels: flow a lattice a third of a width apart, and interpolate.

The inverse map flows the lattice backward from t = 1. A geodesic run backward is the geodesic that
starts at its end with the opposite momenta, so that is one more shot.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from compute.deformation.frame import Frame, Placement
from compute.deformation.shooting import State
from compute.kernels.arrays import Array, namespace
from compute.shapes.image import Image

_NODES_PER_WIDTH = 3


def reversed_phase(phase: Array) -> Array:
    """The same control points with the opposite momenta. It is its own adjoint."""
    return namespace(phase).stack([phase[:, 0], -phase[:, 1]], axis=1)


def separable(values: Array, matrices: Sequence[Array]) -> Array:
    """Multiply each of the last axes by its matrix (new, old)."""
    *others, last = matrices
    values = (values.reshape(-1, last.shape[1]) @ last.T).reshape(*values.shape[:-1], len(last))
    for axis, matrix in enumerate(others, values.ndim - len(matrices)):
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        values = matrix @ values.reshape(*before, matrix.shape[1], -1)
        values = values.reshape(*before, len(matrix), *after)
    return values


def counts_at(image: Image, spacing: float) -> tuple[int, ...]:
    """How many nodes along each axis lie at most `spacing` apart, but no more than the voxels."""
    shape = np.array(image.values.shape)
    counts = np.ceil((shape - 1) * image.spacing / spacing - 1e-6).astype(int) + 1
    return tuple(np.clip(counts, 2, shape).tolist())


def _cubic(count: int, nodes: int) -> NDArray[np.float64]:
    from scipy.interpolate import make_interp_spline

    spline = make_interp_spline(np.linspace(0, 1, nodes), np.eye(nodes), min(3, nodes - 1))
    weights = spline(np.linspace(0, 1, count))
    return np.where(abs(weights) < 1e-12, 0, weights)  # denormal numbers are slow


class Lattice:
    def __init__(self, frame: Frame, image: Image) -> None:
        self.shape = image.values.shape
        self._counts = counts_at(image, frame.width / _NODES_PER_WIDTH)
        indices = np.indices(self._counts).reshape(image.dimension, -1).T
        nodes = image.regridded(np.empty(self._counts)).positions(indices)
        placement = Placement(frame, nodes)
        self.nodes = placement.points_in(nodes)
        self._order, self._rank = map(frame.xp.asarray, (placement.order, placement.rank))
        self._to_voxels = frame.array(np.linalg.inv(image.voxel_to_world)[:-1, :-1] * frame.width)
        pairs = zip(self.shape, self._counts, strict=True)
        self._spread = [frame.array(_cubic(*pair)) for pair in pairs]

    def moves(self, end: State) -> Array:
        """How far the flow that ends so takes each voxel: (batch, axis, *shape), in voxels."""
        moves = (self._to_voxels @ (end.points[:, 0] - self.nodes)).take(self._rank, axis=2)
        return separable(moves.reshape(*moves.shape[:2], *self._counts), self._spread)

    def moves_adjoint(self, gradient: Array) -> Array:
        """From a gradient in the voxels' moves to one in the points of the flow's end."""
        nodes = separable(gradient, [matrix.T for matrix in self._spread])
        nodes = nodes.reshape(*nodes.shape[:2], -1).take(self._order, axis=2)
        return (self._to_voxels.T @ nodes)[:, None]
