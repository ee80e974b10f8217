"""The Hamiltonian of selective metamorphosis, with its first and second derivatives.

    H = 1/2 p^T G(q) p,    G = K(q) + diag nu(q_i),    K_ij = exp(-|q_i - q_j|^2 / w^2)
    nu(x) = floor + amplitude sum_k exp(-|x - h_k|^2 / w_nu^2)

Positions and momenta are (..., axis, landmark), and centroids (..., centroid, axis).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from compute.kernels.arrays import Array, namespace


class Metric(NamedTuple):
    """All of G but the centroids. With none, nu is the floor: 0 is LDDMM, more is metamorphosis."""

    width: float
    growth_width: float
    amplitude: float
    floor: float


def bumps(offsets: Array, width: float) -> Array:
    """Unit Gaussians at these (..., axis, point) offsets from their centres."""
    return namespace(offsets).exp((offsets * offsets).sum(axis=-2) / -(width**2))


@dataclass(frozen=True, eq=False)
class Configuration:
    """The metric where the landmarks stand. Each part is computed when it is first needed."""

    metric: Metric
    centroids: Array
    positions: Array

    @cached_property
    def _gaps(self) -> Array:  # (..., axis, i, j)
        return self.positions[..., :, None] - self.positions[..., None, :]

    @cached_property
    def _offsets(self) -> Array:  # (..., centroid, axis, landmark)
        return self.positions[..., None, :, :] - self.centroids[..., None]

    @cached_property
    def kernel(self) -> Array:
        squares = (self._gaps * self._gaps).sum(axis=-3)
        return namespace(squares).exp(squares / -(self.metric.width**2))

    @cached_property
    def bumps(self) -> Array:  # (..., centroid, landmark)
        return self.metric.amplitude * bumps(self._offsets, self.metric.growth_width)

    @cached_property
    def cometric(self) -> Array:
        """G."""
        matrix, i = self.kernel.copy(), self._diagonal
        matrix[..., i, i] += self.metric.floor + self.bumps.sum(axis=-2)
        return matrix

    @cached_property
    def _diagonal(self) -> Array:
        return namespace(self.positions).arange(self.positions.shape[-1])

    @cached_property
    def _kernel_slopes(self) -> Array:
        """dK_ij / dq_i."""
        return self._gaps * (self.kernel * (-2 / self.metric.width**2))[..., None, :, :]

    @cached_property
    def bump_slopes(self) -> Array:
        """The gradient of each bump at each landmark, which is minus that in its centroid."""
        return self._offsets * (self.bumps * (-2 / self.metric.growth_width**2))[..., None, :]

    def force(self, momenta: Array) -> Array:
        """dH/dq."""
        products = momenta.swapaxes(-1, -2) @ momenta
        smooth = namespace(momenta).einsum("...aij,...ij->...ai", self._kernel_slopes, products)
        return smooth + self.bump_slopes.sum(axis=-3) * _energies(momenta)[..., None, :]

    def centroid_gradient(self, momenta: Array) -> Array:
        """-dH/dh. Its mean along a geodesic is the gradient of the action, by the envelope rule."""
        return (self.bump_slopes * _energies(momenta)[..., None, None, :]).sum(axis=-1)

    def shear(self, momenta: Array) -> Array:
        """d(Gp)/dq, as (..., axis, landmark, axis, landmark)."""
        slopes = self._kernel_slopes.swapaxes(-3, -2)
        pairs = slopes[..., None, :, :, :] * -momenta[..., :, None, None, :]
        own = momenta[..., :, None, :] * self.bump_slopes.sum(axis=-3)[..., None, :, :]
        return self._balanced(pairs, own)

    def curvature(self, momenta: Array) -> Array:
        """d2H/dq2, as (..., axis, landmark, axis, landmark)."""
        xp, axes = namespace(momenta), momenta.shape[-2]
        c, c_nu = 2 / self.metric.width**2, 2 / self.metric.growth_width**2
        products = c * (momenta.swapaxes(-1, -2) @ momenta)
        slopes = self._kernel_slopes * products[..., None, :, :]
        pairs = slopes[..., None, :] * self._gaps.swapaxes(-3, -2)[..., None, :, :, :]
        own = xp.einsum("...kai,...kbi->...abi", self.bump_slopes, self._offsets)
        isotropic = products * self.kernel
        for axis in range(axes):
            pairs[..., axis, :, axis, :] += isotropic
            own[..., axis, axis, :] += self.bumps.sum(axis=-2)
        return self._balanced(pairs, own * (-c_nu * _energies(momenta))[..., None, None, :])

    def _balanced(self, pairs: Array, own: Array) -> Array:
        """Fill in the blocks i = j: K depends on differences only, so its rows sum to zero."""
        xp, i = namespace(pairs), self._diagonal
        rows = pairs.swapaxes(-3, -2)
        rows[..., i, i] += own - xp.einsum("...ij->...i", rows)
        return pairs


def _energies(momenta: Array) -> Array:
    return (momenta * momenta).sum(axis=-2) / 2
