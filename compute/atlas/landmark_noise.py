"""The noise of landmarks, allowing for deformations that are smoother than the kernel.

A deformation can follow most of a few landmarks' noise, so its estimate leans on the prior, and
with too narrow a kernel it is wrong by half. So the prior is chosen by the evidence too. Each axis
of each subject's displacements is y = J z + e, in momenta z that are whitened for a kernel of some
width. They are given the variances L = s² kappa^q, over that kernel's eigenvalues: q = 0 at the
fit's width is the atlas's prior. The evidence of all N such rows is

    -2 log p = N [ sum_i log sigma_i² + log det(I + L J' sigma^-2 J) ]
               + sum_rows min_z [ |(y - J z) / sigma|² + z L^-1 z ]
"""

import numpy as np

from compute.atlas.noise import Array, Levels, whitening
from compute.atlas.objective import Problem
from compute.deformation.transport import MOST_CONTROL_POINTS, kernel_matrix
from compute.shapes.mesh import all_points

_REACH, _STEEPEST = 5.0, 4.0
"""How far a log variance may go from where it starts, and the largest q."""
_WIDTHS = 1.2 ** np.arange(9)
"""As multiples of the fit's. They are tried until the evidence falls."""


def of_landmarks(fitted: Problem) -> bool:
    paired = all(each.metric == "landmark" for each in fitted.attachments.values())
    return paired and len(fitted.points) <= MOST_CONTROL_POINTS


def smoothed(fitted: Problem, first: Levels) -> Levels:
    """`fitted` has the template of its fit, for which `first` was found."""
    from scipy.optimize import minimize

    start = np.append(2 * np.log([*first.residuals, first.deformations]), 0)
    bounds = np.c_[start - _REACH, start + _REACH]
    bounds[-2], bounds[-1] = start[-2] + np.array([-4, 1]) * _REACH, (0, _STEEPEST)
    least, best = np.inf, start
    for width in fitted.width * _WIDTHS:
        found = minimize(_Evidence(fitted, width).cost, start, jac=True, bounds=bounds)
        if found.fun >= least:
            break
        least, best = found.fun, found.x
    return first._replace(residuals=np.exp(best[:-2] / 2))


class _Evidence:
    def __init__(self, fitted: Problem, width: float) -> None:
        points = fitted.points
        values, basis = whitening(fitted.control_points, width)
        targets = [all_points({n: each[n] for n in fitted.template}) for each in fitted.targets]
        moves = np.array(targets) - points
        moves -= moves.mean(axis=0) * fitted.move_template
        self._rows = moves.swapaxes(1, 2).reshape(-1, len(points))
        self._design = kernel_matrix(points, fitted.control_points, width) @ basis
        self._free = points.shape[1] * (len(moves) - fitted.move_template)
        self._logs = np.log(values / np.median(values))
        sizes = [len(mesh.points) for mesh in fitted.template.values()]
        self._objects = np.repeat(np.arange(len(sizes)), sizes)

    def cost(self, x: Array) -> tuple[float, Array]:
        """-2 log p for one row and its gradient, in each log sigma², log s² and q."""
        variances, free = x[self._objects], self._free
        weights, roots = np.exp(-variances / 2), np.exp((x[-2] + x[-1] * self._logs) / 2)
        left, gains, right = np.linalg.svd(np.outer(weights, roots) * self._design, False)
        rows, followed = self._rows * weights, gains**2 / (1 + gains**2)
        scores = rows @ left
        misses = ((rows - (scores * followed) @ left.T) ** 2).sum(axis=0) / free
        energies = (((scores * gains / (1 + gains**2)) @ right) ** 2).sum(axis=0) / free
        in_noise, in_prior = 1 - left**2 @ followed - misses, followed @ right**2 - energies
        gradient = [*np.bincount(self._objects, in_noise), in_prior.sum(), in_prior @ self._logs]
        value = variances.sum() + np.log1p(gains**2).sum() + misses.sum() + energies.sum()
        return value, np.array(gradient)
