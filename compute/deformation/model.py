"""Deformations as users meet them: points and momenta in the data's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compute.deformation.frame import Frame, Placement
from compute.deformation.shooting import (
    Integrator,
    Scheme,
    State,
    carrying,
    end_of,
    rate,
    shoot,
    start_of,
)
from compute.errors import FitError
from compute.shapes.mesh import Points, Specimen, all_points, with_points

Momenta = NDArray[np.float64]
"""(control point, axis), or (subject, control point, axis)."""


@dataclass(frozen=True, eq=False)
class Deformation:
    """The diffeomorphisms that momenta at these control points generate."""

    control_points: Points
    width: float
    integrator: Integrator = "midpoint"
    steps: int = 10
    dtype: DTypeLike = np.float32

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.integrator, self.steps)

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.control_points.mean(axis=0), self.width, self.dtype)

    @cached_property
    def control(self) -> Placement:
        return Placement(self.frame, self.control_points)

    def start(self, momenta: Momenta) -> State:
        """The geodesics' first state in the frame, carrying no points."""
        batch = self.control.vectors_in(momenta.reshape(-1, *self.control_points.shape))
        control_points = self.control.points_in(self.control_points)
        return start_of(control_points, batch, control_points[:, :0])

    def carry(self, momenta: Momenta, points: Points) -> Points:
        """Where the points end, for one subject's momenta or for each of several."""
        placement, start = self._start(momenta, points)
        end = end_of(start, self.scheme)
        moves = placement.vectors_out(end.points - start.points)
        return points + moves.reshape(*momenta.shape[:-2], *points.shape)

    def apply(self, momenta: Momenta, specimen: Specimen) -> Specimen:
        return with_points(specimen, self.carry(momenta, all_points(specimen)))

    def path(self, momenta: Momenta, points: Points, frames: int) -> NDArray[np.float64]:
        """The points at `frames + 1` even times from 0 to 1, ending exactly as `carry` does."""
        from scipy.interpolate import CubicHermiteSpline

        placement, start = self._start(momenta, points)
        states = [start, *(step.end for step in shoot(start, self.scheme))]
        moves = [(state.points - start.points)[0, 0] for state in states]
        speeds = [rate(state).points[0, 0] for state in states]
        if not np.isfinite([moves, speeds]).all():
            raise FitError(
                "The shape leaves all bounds. Shoot for a shorter time, or in more steps."
            )
        between = CubicHermiteSpline(np.linspace(0, 1, len(states)), moves, speeds)
        return points + placement.vectors_out(between(np.linspace(0, 1, frames + 1)))

    def _start(self, momenta: Momenta, points: Points) -> tuple[Placement, State]:
        carried = Placement(self.frame, points)
        return carried, carrying(self.start(momenta).phase, carried.points_in(points))
