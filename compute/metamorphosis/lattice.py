"""Functions of one centroid, tabulated on a lattice: quadrature, interpolation and draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.paths import refined_along

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


@dataclass(frozen=True)
class Lattice:
    """A cube about the origin, with `reach` nodes each way along every axis."""

    axes: int
    spacing: float
    reach: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (2 * self.reach + 1,) * self.axes

    @property
    def ticks(self) -> Floats:
        return np.arange(-self.reach, self.reach + 1, dtype=float) * self.spacing

    @cached_property
    def nodes(self) -> Floats:
        grids = np.meshgrid(*[self.ticks] * self.axes, indexing="ij")
        return np.stack(grids, axis=-1).reshape(-1, self.axes)

    @cached_property
    def log_prior(self) -> Floats:
        """N(0, I), normalised over the nodes."""
        logs = -(self.nodes**2).sum(axis=1) / 2
        return logs - log_sum_exp(logs, 0)

    @property
    def coarse(self) -> "Lattice":
        """Every second node, for an even reach."""
        return Lattice(self.axes, 2 * self.spacing, self.reach // 2)

    def holds(self, points: Array) -> Array:
        """Whether each point is in some node's cell."""
        return abs(points).max(axis=-1) <= (self.reach + 0.5) * self.spacing

    def around(self, points: Array, steps: tuple[int, ...]) -> tuple[Array, Array]:
        """The nodes at these steps from the one below each point, and how far beyond it that is."""
        xp, last = namespace(points), 2 * self.reach
        places = xp.clip(points / self.spacing + self.reach, 0, last)
        below = xp.floor(places).astype(int)
        offsets = xp.asarray(list(product(steps, repeat=self.axes)))
        strides = (last + 1) ** xp.arange(self.axes - 1, -1, -1)
        nodes = (xp.clip(below[..., None, :] + offsets, 0, last) * strides).sum(axis=-1)
        return nodes, places - below

    def nearest(self, points: Array) -> Array:
        return self.around(points + self.spacing / 2, (0,))[0][..., 0]


def log_sum_exp(logs: Array, axis: int | tuple[int, ...]) -> Array:
    xp, top = namespace(logs), logs.max(axis=axis, keepdims=True)
    return xp.log(xp.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


@dataclass(frozen=True, eq=False)
class Landscape:
    """The potential of one centroid, which is minus its log likelihood, at every node."""

    lattice: Lattice
    values: Array

    def weights(self) -> Array:
        """The posterior mass of each node."""
        xp = namespace(self.values)
        logs = xp.asarray(self.lattice.log_prior) - self.values
        return xp.exp(logs - log_sum_exp(logs, 0))

    def __call__(self, centroids: Array) -> tuple[Array, Array]:
        """The cubic interpolant and its gradient at (chain, 1, axis)."""
        xp, axes = namespace(centroids), self.lattice.axes
        nodes, beyond = self.lattice.around(centroids[:, 0], (-1, 0, 1, 2))
        basis, degrees = xp.asarray(_CATMULL_ROM), xp.arange(4)
        powers = beyond[..., None] ** degrees
        slopes = (powers[..., :3] * degrees[1:]) @ basis[1:] / self.lattice.spacing
        # Row 0 gives the value, and row 1 + a the derivative along axis a.
        derived = xp.eye(axes + 1, axes, -1, dtype=bool)[..., None]
        factors = xp.where(derived, slopes[:, None], (powers @ basis)[:, None])
        sums = self.values[nodes][:, None]
        for axis in range(axes):
            sums = (factors[:, :, axis, None] @ sums.reshape(*sums.shape[:2], 4, -1))[:, :, 0]
        return sums[:, 0, 0], sums[:, None, 1:, 0]


def tabulate(
    lattice: Lattice, coarse: Floats, evaluate: Callable[[Floats], Floats], tolerance: float
) -> Floats:
    """Fill in (node, column) potentials from those on the coarse lattice.

    Nodes are interpolated, but for those where the first column's likely error matters most to its
    posterior. They are evaluated until the mean error of the rest is below `tolerance`.
    """
    cube = coarse.reshape(*lattice.coarse.shape, -1)
    values = reduce(refined_along, range(lattice.axes), cube).reshape(-1, cube.shape[-1])
    linear = reduce(_linear_along, range(lattice.axes), cube[..., 0]).ravel()
    errors = np.abs(values[:, 0] - linear)
    for _ in range(3):  # a peak that the coarse nodes hid shifts the mass
        masses = Landscape(lattice, values[:, 0] - errors).weights() * errors
        order = np.argsort(masses)
        wanted = order[np.cumsum(masses[order]) > tolerance]
        if not len(wanted):
            break
        values[wanted], errors[wanted] = evaluate(lattice.nodes[wanted]), 0
    return values


def _linear_along(values: Floats, axis: int) -> Floats:
    twice = np.moveaxis(np.repeat(values, 2, axis), axis, 0)
    return np.moveaxis(twice[1:] + twice[:-1], 0, axis) / 2
