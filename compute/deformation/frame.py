"""The frame that arithmetic happens in: centred, in deformation widths, sorted and axis first."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compute.kernels.arrays import Array, Namespace, to_host
from compute.kernels.order import compact_order
from compute.shapes.mesh import Points


@dataclass(frozen=True, eq=False)
class Frame:
    """Centring comes first and in float64, so float32 loses nothing to a far origin."""

    centre: Points
    width: float
    dtype: DTypeLike
    xp: Namespace = np

    def array(self, values: NDArray[np.floating]) -> Array:
        return self.xp.asarray(np.ascontiguousarray(values, self.dtype))


class Placement:
    """Moves one set of points, and vectors at those points, in and out of a frame."""

    def __init__(self, frame: Frame, points: Points) -> None:
        self.frame, self.order = frame, compact_order(points)
        self.rank = np.argsort(self.order)
        """Where each of the original points stands in the frame."""

    def vectors_in(self, vectors: NDArray[np.float64]) -> Array:
        """(..., point, axis) in the data's units to (..., axis, point) in the frame."""
        return self.frame.array(vectors[..., self.order, :].swapaxes(-1, -2) / self.frame.width)

    def vectors_out(self, vectors: Array) -> NDArray[np.float64]:
        unsorted = to_host(vectors).swapaxes(-1, -2)[..., self.rank, :]
        return np.ascontiguousarray(unsorted, np.float64) * self.frame.width

    def points_in(self, points: Points) -> Array:
        return self.vectors_in(points - self.frame.centre)

    def points_out(self, points: Array) -> Points:
        return self.vectors_out(points) + self.frame.centre
