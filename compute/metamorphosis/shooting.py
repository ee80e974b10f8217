"""Geodesics by shooting: Hamilton's equations under RK4, and the momenta that reach a target.

Positions and momenta are (axis, landmark), and centroids (centroid, axis).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.hamiltonian import Configuration, Metric, bumps
from compute.metamorphosis.paths import refined_along
from compute.metamorphosis.starts import Pair

_MOST_CORRECTIONS = 10
_REACHED = 1e-8
"""A miss this small, in deformation widths, is a hit."""


@dataclass(frozen=True, eq=False)
class Geodesic:
    metric: Metric
    centroids: Array
    positions: Array  # (time, axis, landmark), at an even number of even steps
    momenta: Array

    def hamiltonians(self) -> Array:
        """H at each time. It is conserved, and equals the action."""
        cometric = Configuration(self.metric, self.centroids, self.positions).cometric
        return (self.momenta * (self.momenta @ cometric)).sum(axis=(1, 2)) / 2

    def gradient(self) -> Array:
        """Of the action in the centroids, by Simpson's rule."""
        at = Configuration(self.metric, self.centroids, self.positions)
        rates = at.centroid_gradient(self.momenta)
        return (rates[:-1:2] + 4 * rates[1::2] + rates[2::2]).mean(axis=0) / 6

    def on_steps(self, steps: int) -> "Geodesic":
        """At fewer or more times. Both counts of steps are powers of two."""
        phases = namespace(self.positions).stack([self.positions, self.momenta], axis=1)
        while len(phases) <= steps:
            phases = refined_along(phases, 0)
        phases = phases[:: (len(phases) - 1) // steps]
        return Geodesic(self.metric, self.centroids, phases[:, 0], phases[:, 1])

    def carry(self, points: Array) -> Array:
        """Where the smooth part of the flow has taken these (axis, point) at every second time."""
        xp, steps = namespace(points), len(self.positions) // 2

        def velocity(time: float, points: Array) -> Array:
            now = round(2 * steps * time)
            offsets = points - self.positions[now].T[:, :, None]
            return self.momenta[now] @ bumps(offsets, self.metric.width)

        return xp.stack(list(_runge_kutta(velocity, points, steps)))


def _runge_kutta(rate: Callable[[float, Array], Array], y: Array, steps: int) -> Iterator[Array]:
    h = 1 / steps
    yield y
    for step in range(steps):
        a = rate(step * h, y)
        b = rate((step + 0.5) * h, y + h / 2 * a)
        c = rate((step + 0.5) * h, y + h / 2 * b)
        y = y + h / 6 * (a + 2 * (b + c) + rate((step + 1) * h, y + h * c))
        yield y


class Shooter(NamedTuple):
    """With slack s, S + |q(1) - target|^2 / (2 s^2) is least where q(1) + s^2 p(1) = target."""

    pair: Pair
    metric: Metric
    centroids: Array
    steps: int
    slack: float = 0

    def shoot(self, momenta: Array) -> Geodesic:
        xp = namespace(momenta)
        start = xp.stack([self.pair.source, momenta])[..., None]
        phases = xp.stack(list(_runge_kutta(self._rate, start, self.steps)))[..., 0]
        return Geodesic(self.metric, self.centroids, phases[:, 0], phases[:, 1])

    def solve(self, momenta: Array) -> Geodesic | None:
        """The geodesic that meets the target, by Newton's method from momenta close to its own."""
        xp, jacobian, last = namespace(momenta), None, float("inf")
        for _ in range(_MOST_CORRECTIONS):
            geodesic = self.shoot(momenta)
            miss = self._end(geodesic.positions[-1], geodesic.momenta[-1]) - self.pair.target
            size = float(xp.abs(miss).max()) / self.metric.width
            if size < _REACHED:
                return geodesic
            if not size < min(1, 2 * last):
                break
            if jacobian is None or size > last / 10:
                jacobian = self._jacobian(momenta)
            step = xp.linalg.solve(jacobian, miss.ravel()).reshape(miss.shape)
            momenta, last = momenta - step, size
        return None

    def _end(self, positions: Array, momenta: Array) -> Array:
        return positions + self.slack**2 * momenta

    def _jacobian(self, momenta: Array) -> Array:
        """Of the end in p(0). Newton's method needs it only roughly, so its steps are longer."""
        xp, size = namespace(momenta), momenta.size
        start = xp.zeros((2, *momenta.shape, 1 + size))
        start[0, ..., 0], start[1, ..., 0] = self.pair.source, momenta
        start[1, ..., 1:] = xp.eye(size).reshape(*momenta.shape, size)
        for phase in _runge_kutta(self._rate, start, self.steps // 4):
            end = phase[..., 1:]
        return self._end(*end).reshape(size, size)

    def _rate(self, time: float, phase: Array) -> Array:
        """`phase` is (2, axis, landmark, column): q and p, then any number of their variations."""
        xp, (positions, momenta) = namespace(phase), phase[..., 0]
        at, size = Configuration(self.metric, self.centroids, positions), positions.size
        rate = xp.empty_like(phase)
        rate[0], rate[1, ..., 0] = at.cometric @ phase[1], -at.force(momenta)
        if phase.shape[-1] > 1:
            dq, dp = phase[..., 1:].reshape(2, size, -1)
            shear, curvature = (
                each(momenta).reshape(size, size) for each in (at.shear, at.curvature)
            )
            rate[0, ..., 1:] += (shear @ dq).reshape(*positions.shape, -1)
            rate[1, ..., 1:] = -(curvature @ dq + shear.T @ dp).reshape(*positions.shape, -1)
        return rate
