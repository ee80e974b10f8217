"""The calibrated likelihood, with the metric frozen halfway between two aligned shapes.

    L = S^(-dM/2) / det(G)^(d/2),    S = 1/2 m^T G^-1 m,    m = q1 - q0

for M landmarks in d dimensions. A temperature has been integrated out, so L has no unit. A bump
touches few landmarks, so it is a small update of the inverse of K + floor (Woodbury's identity).
Likelihoods are (floor, amplitude, problem, case), a case being one set of moves m.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.lattice import log_sum_exp

_NEGLIGIBLE = 5e-4
"""A bump is ignored at a landmark where it changes log det G by less than this."""
_LEAST_ACTION = 1e-20


class Touched(NamedTuple):
    """The landmarks that each problem's bumps touch most, and the unit bumps' sum there."""

    landmarks: Array
    heights: Array


class _Update(NamedTuple):
    block: Array
    """The inverse without bumps, among the touched landmarks."""
    weights: Array
    """With them, the inverse is less by rows^T weights rows."""
    pulls: Array  # (..., touched, axis and case)
    actions: Array
    log_determinants: Array


@dataclass(frozen=True, eq=False)
class Frozen:
    midpoints: Array  # (axis, landmark)
    moves: Array  # (case, axis, landmark)
    width: float
    growth_width: float
    amplitudes: Array
    floors: Array
    leave_out: bool = False
    """Whether case i ignores landmark i."""
    held: Array | float = 0.0
    """What sites that are taken for granted add to nu at each landmark."""

    def only(self, floors: Array) -> "Frozen":
        return replace(self, floors=self.floors[floors])

    def metric(self, floor: int, amplitude: int) -> Metric:
        levels = float(self.amplitudes[amplitude]), float(self.floors[floor])
        return Metric(self.width, self.growth_width, *levels)

    def at(self, centroids: Array) -> Configuration:
        return Configuration(Metric(self.width, self.growth_width, 1, 0), centroids, self.midpoints)

    @cached_property
    def least_height(self) -> float:
        return _NEGLIGIBLE / float(self.amplitudes.max() * self._inverses.max())

    def touched(self, heights: Array) -> Touched:
        """From (problem, landmark) heights, highest first."""
        xp = namespace(heights)
        count = max(1, int((heights > self.least_height).sum(axis=1).max()))
        landmarks = xp.argsort(-heights, axis=1)[:, :count]
        return Touched(landmarks, xp.take_along_axis(heights, landmarks, axis=1))

    def log_likelihoods(self, touched: Touched) -> Array:
        update = self._update(touched)
        if self.leave_out:
            return self._log_likelihoods(*self._without_each(update, touched))
        return self._log_likelihoods(update.actions, update.log_determinants)

    def without_growth(self) -> Array:
        """(floor, case)"""
        return self.log_likelihoods(self.touched(0 * self.midpoints[:1]))[:, 0, 0]

    def action(self, centroids: Array) -> Array:
        """(floor, amplitude), for one (centroid, axis) and the first case."""
        heights = self.at(centroids[None]).bumps.sum(axis=1)
        return self._update(self.touched(heights)).actions[:, :, 0, 0]

    def potential(self, centroids: Array) -> tuple[Array, Array]:
        """-log L summed over floors and amplitudes, and its gradient, for the only case."""
        xp, at, (axes, count) = namespace(centroids), self.at(centroids), self.midpoints.shape
        touched = self.touched(at.bumps.sum(axis=1))
        block, weights, pulls, actions, log_determinants = self._update(touched)
        logs = self._log_likelihoods(actions, log_determinants)
        total = log_sum_exp(logs, (0, 1))
        momenta = self._momenta[:, None, touched.landmarks] - block @ pulls
        diagonal = block.diagonal(axis1=-2, axis2=-1) - ((block @ weights) * block).sum(axis=-1)
        rates = axes / 2 * (count * (momenta * momenta).sum(axis=-1) / (2 * actions) - diagonal)
        rates *= xp.exp(logs - total) * self.amplitudes[:, None, None]
        slopes = xp.take_along_axis(at.bump_slopes, touched.landmarks[:, None, None], axis=-1)
        return -total[:, 0], xp.einsum("pkai,pi->pka", slopes, rates.sum(axis=(0, 1)))

    def _log_likelihoods(self, actions: Array, log_determinants: Array) -> Array:
        xp, (axes, count) = namespace(actions), self.midpoints.shape
        logs = xp.log(xp.maximum(actions, _LEAST_ACTION))
        return -axes / 2 * ((count - self.leave_out) * logs + log_determinants)

    def _update(self, touched: Touched) -> _Update:
        xp, (i, heights) = namespace(touched.heights), touched
        # Heights below the limit become zero, so that no problem depends on the rest of its batch.
        roots = xp.sqrt(self.amplitudes[:, None, None] * heights * (heights > self.least_height))
        scales = roots[..., :, None] * roots[..., None, :]
        block = self._inverses[:, None, i[:, :, None], i[:, None, :]]
        core = scales * block + xp.eye(i.shape[1])
        pivots = xp.linalg.cholesky(core).diagonal(axis1=-2, axis2=-1)
        weights, momenta = xp.linalg.inv(core) * scales, self._momenta[:, None, i]
        pulls = weights @ momenta
        gains = xp.einsum("...ic,...ic->...c", pulls, momenta)
        actions = self._actions[:, None, None] - self._by_case(gains).sum(axis=-2) / 2
        logs = self._log_determinants[:, None, None] + 2 * xp.log(pivots).sum(axis=-1)
        return _Update(block, weights, pulls, actions, logs[..., None])

    def _without_each(self, update: _Update, touched: Touched) -> tuple[Array, Array]:
        """Removing landmark i takes |p_i|^2 / 2g from S and multiplies det G by g = (G^-1)_ii."""
        xp, rows = namespace(update.pulls), self._inverses[:, None, touched.landmarks]
        lost = xp.einsum("...mi,...mi->...i", update.weights @ rows, rows)
        diagonal = self._inverses.diagonal(axis1=1, axis2=2)[:, None, None] - lost
        own = self._by_case(self._momenta).diagonal(axis1=1, axis2=3)[:, None, None]
        momenta = own - xp.einsum("...mai,...mi->...ai", self._by_case(update.pulls), rows)
        actions = update.actions - (momenta * momenta).sum(axis=-2) / (2 * diagonal)
        return actions, update.log_determinants + xp.log(diagonal)

    def _by_case(self, columns: Array) -> Array:
        """The last dimension as (axis, case)."""
        return columns.reshape(*columns.shape[:-1], len(self.midpoints), -1)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        xp = namespace(self.midpoints)
        kernel = self.at(self.midpoints.T[:0]).kernel
        values, vectors = xp.linalg.eigh(kernel + self.held * xp.eye(len(kernel)))
        return xp.maximum(values, 0) + self.floors[:, None], vectors

    @cached_property
    def _inverses(self) -> Array:
        values, vectors = self._spectrum
        return (vectors / values[:, None]) @ vectors.T

    @cached_property
    def _log_determinants(self) -> Array:
        return namespace(self.floors).log(self._spectrum[0]).sum(axis=1)

    @cached_property
    def _columns(self) -> Array:  # (landmark, axis and case)
        return self.moves.T.reshape(self.moves.shape[2], -1)

    @cached_property
    def _momenta(self) -> Array:
        return self._inverses @ self._columns

    @cached_property
    def _actions(self) -> Array:
        return self._by_case((self._momenta * self._columns).sum(axis=1)).sum(axis=1) / 2
