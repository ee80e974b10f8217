"""Parallel transport of momenta w along the geodesic (c, alpha), by its differential equation.

    w' = -1/2 grad_c (w K alpha) + 1/2 K^-1 [ (D_u K) alpha - (D_v K) w ],   u = K w,  v = K alpha

This is the Levi-Civita connection of the metric K(c)^-1, written for covectors. D_v K is the rate
at which the kernel matrix changes when the control points move at v. With w = alpha it is the
geodesic equation. The solve with K makes it dense float64 algebra, in deformation widths.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.deformation.model import Momenta
from compute.errors import FitError, InputError
from compute.shapes.mesh import Points

Matrix = NDArray[np.float64]

MOST_CONTROL_POINTS = 5_000
_RIDGE = 1e-9
"""Keeps the solve finite where control points nearly coincide."""
_MOST_RATES = 3_000


class Carried(NamedTuple):
    """One time of a transport."""

    control_points: Points
    along: Momenta
    """The geodesic's own momenta."""
    momenta: Momenta


def kernel_matrix(rows: Points, columns: Points, width: float = 1.0) -> Matrix:
    from scipy.spatial.distance import cdist

    if (count := max(len(rows), len(columns))) > MOST_CONTROL_POINTS:
        raise InputError(
            f"This analysis takes at most {MOST_CONTROL_POINTS:,} control points, and there are "
            f"{count:,}. Choose a larger deformation width."
        )
    return np.exp(-np.minimum(cdist(rows, columns, "sqeuclidean") / width**2, 100))


def norm(control_points: Points, width: float, momenta: Momenta) -> float:
    """The length of the geodesic that these momenta start, in the data's units."""
    velocities = kernel_matrix(control_points, control_points, width) @ momenta
    return float(np.sqrt(np.abs(np.vdot(momenta, velocities))))


def projected(momenta: Momenta, old: Points, new: Points, width: float) -> Momenta:
    """The momenta at the `new` control points whose velocity is nearest to that of these."""
    return _solve(kernel_matrix(new, new, width), kernel_matrix(new, old, width) @ momenta)


def transport(
    start: Carried, width: float, times: Sequence[float] = (1.0,), tolerance: float = 1e-5
) -> list[Carried]:
    """The state at each of these ascending times, which may lie on both sides of 0."""
    centre, asked = start.control_points.mean(axis=0), np.asarray(times, float)
    first = np.stack([start.control_points - centre, start.along, start.momenta]) / width
    size = np.abs(first[2]).max() or 1.0  # The equation is linear in w, so one tolerance suits all.
    first[2] /= size
    states = [
        *_integrate(first, asked[asked < 0][::-1], tolerance)[::-1],
        *[first] * int((asked == 0).sum()),
        *_integrate(first, asked[asked > 0], tolerance),
    ]
    return [Carried(c * width + centre, alpha * width, w * width * size) for c, alpha, w in states]


def _integrate(first: Matrix, times: Matrix, tolerance: float) -> list[Matrix]:
    from scipy.integrate import solve_ivp

    if not len(times):
        return []
    budget = iter(range(_MOST_RATES))

    def rate(_time: float, flat: Matrix) -> Matrix:
        if next(budget, None) is None or not np.isfinite(flat).all():
            raise FitError(
                "The deformation is too violent to transport along. Choose a larger deformation "
                "width or a lower closeness of fit."
            )
        return _rate(*flat.reshape(first.shape)).ravel()

    accuracy = {"rtol": tolerance, "atol": tolerance / 10, "first_step": abs(times[-1]) / 4}
    path = solve_ivp(rate, (0, times[-1]), first.ravel(), t_eval=times, **accuracy)
    return list(path.y.T.reshape(-1, *first.shape))


def _rate(c: Points, alpha: Momenta, w: Momenta) -> Matrix:
    kernel = kernel_matrix(c, c)
    v, u = kernel @ alpha, kernel @ w

    def force(a: Momenta, b: Momenta) -> Momenta:
        """-1/2 grad_c (a K b)"""
        weights = kernel * (np.hstack([a, b]) @ np.hstack([b, a]).T)
        return weights.sum(axis=1)[:, None] * c - weights @ c

    def change(velocity: Matrix) -> Matrix:
        """1/2 D K, which is -K_ij (c_i - c_j).(velocity_i - velocity_j)"""
        own = (c * velocity).sum(axis=1)
        return kernel * (np.hstack([c, velocity]) @ np.hstack([velocity, c]).T - own - own[:, None])

    turning = _solve(kernel, change(u) @ alpha - change(v) @ w)
    return np.stack([v, force(alpha, alpha), force(w, alpha) + turning])


def _solve(kernel: Matrix, velocities: Matrix) -> Momenta:
    from scipy.linalg import cho_factor, cho_solve

    ridged = kernel + _RIDGE * np.eye(len(kernel))
    return cho_solve(cho_factor(ridged, overwrite_a=True, check_finite=False), velocities)
