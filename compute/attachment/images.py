"""The squared distance from a deformed template image to subjects on the same grid.

d² = sum_y (I_0(phi^-1(y)) - I_s(y))² times the voxel's volume
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from compute.deformation.flow import Flow
from compute.deformation.frame import Frame
from compute.deformation.lattice import Lattice, counts_at, reversed_phase, separable
from compute.deformation.sampling import Reading
from compute.deformation.shooting import Scheme, State, carrying
from compute.kernels.arrays import Array
from compute.shapes.image import Image

_CPU_CHUNK = 16_384
"""Voxels read at once, so that the arrays stay in a core's cache."""


def _blur(count: int, coarse: int) -> NDArray[np.float64]:
    """Each coarse voxel's weights over the fine ones: a tent that reaches to its neighbours."""
    gaps = np.linspace(0, coarse - 1, count) - np.arange(coarse)[:, None]
    weights = np.maximum(1 - abs(gaps), 0)
    return weights / weights.sum(axis=1, keepdims=True)


class ImageDistance:
    """With a `spacing`, both sides are first blurred onto a grid that far apart."""

    def __init__(self, frame: Frame, template: Image, spacing: float | None = None) -> None:
        self._frame, self._full = frame, template.values.shape
        shape = counts_at(template, spacing) if spacing else self._full
        pairs = zip(self._full, shape, strict=True)
        self._blurs = [frame.array(_blur(*pair)) for pair in pairs] if shape != self._full else []
        grid = template.regridded(np.empty(shape, bool))
        self.lattice = Lattice(frame, grid)
        self.volume = grid.voxel_volume / frame.width**grid.dimension
        self._indices = frame.array(np.indices(shape, float).reshape(len(shape), 1, -1))

    def targets(self, images: Sequence[Image]) -> Array:
        values = self._frame.array(np.stack([image.values for image in images]))
        return self._blurred(values).reshape(len(images), -1)

    def __call__(
        self, intensities: Array, end: Array, scheme: Scheme, targets: Array
    ) -> tuple[Array, Array, Array]:
        """Each subject's d², and its gradients in the geodesic's `end` and in the template."""
        xp, lattice = self._frame.xp, self.lattice
        flow = Flow(carrying(reversed_phase(end), lattice.nodes), scheme)
        moves = lattice.moves(flow.end)
        template = self._blurred(intensities.reshape(self._full))
        squared, in_template = self._compare(template, moves, targets)
        cotangent = State(xp.zeros_like(end), lattice.moves_adjoint(moves))
        if self._blurs:
            in_template = separable(in_template, [matrix.T for matrix in self._blurs])
        in_end = reversed_phase(flow.pull_back(cotangent).phase)
        return squared, in_end, in_template.reshape(-1)

    def _blurred(self, values: Array) -> Array:
        return separable(values, self._blurs) if self._blurs else values

    def _compare(self, template: Array, moves: Array, targets: Array) -> tuple[Array, Array]:
        """d² and its gradient in the template. `moves` is overwritten by the gradient in it."""
        xp, (batch, voxels) = self._frame.xp, targets.shape
        moves = moves.reshape(batch, -1, voxels).swapaxes(0, 1)
        squared, in_template = xp.zeros(batch), xp.zeros_like(template)
        chunk = max(_CPU_CHUNK // batch, 1) if xp is np else voxels
        for some in (slice(first, first + chunk) for first in range(0, voxels, chunk)):
            reading = Reading(template, moves[..., some] + self._indices[..., some])
            misses = reading.values - targets[:, some]
            squared += (misses * misses).sum(axis=1, dtype=np.float64)
            misses *= 2 * self.volume
            moves[..., some] = reading.in_places(misses)
            reading.add_in_image(misses, in_template)
        return squared * self.volume, in_template
