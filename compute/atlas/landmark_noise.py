"""The noise of landmarks, allowing for deformations that are smoother than the kernel.

A deformation can follow most of a few landmarks' noise, so its estimate leans on the prior, and a
kernel that is too narrow hides it. Near the fit, each axis of each subject is y = J z + e, in
whitened momenta z. They are given the variances L = s² kappa^q, over the kernel's eigenvalues:
q = 0 is the atlas's prior, and more is like a wider kernel. The evidence of all N such rows is

    -2 log p = N [ sum_i log sigma_i² + log det(I + L J' sigma^-2 J) ]
               + sum_rows min_z [ |(y - J z) / sigma|² + z L^-1 z ]
"""

import numpy as np

from compute.atlas.noise import Array, Levels, whitening
from compute.atlas.objective import Problem
from compute.deformation.model import Deformation
from compute.deformation.transport import MOST_CONTROL_POINTS, kernel_matrix
from compute.shapes.mesh import all_points

_REACH, _STEEPEST = 5.0, 4.0
"""How far a log variance may go from where it starts, and the largest q."""


def of_landmarks(fitted: Problem) -> bool:
    paired = all(each.metric == "landmark" for each in fitted.attachments.values())
    return paired and len(fitted.points) <= MOST_CONTROL_POINTS


def smoothed(fitted: Problem, deformation: Deformation, first: Levels) -> Levels:
    """`fitted` has the template and the momenta of its fit, for which `first` was found."""
    from scipy.optimize import minimize

    evidence = _Evidence(fitted, deformation)
    start = np.append(2 * np.log([*first.residuals, first.deformations]), 0)
    bounds = np.c_[start - _REACH, start + _REACH]
    bounds[-2, 0], bounds[-1] = start[-2] - 4 * _REACH, (0, _STEEPEST)
    best = minimize(evidence.cost, start, jac=True, bounds=bounds).x
    return first._replace(residuals=np.exp(best[:-2] / 2))


class _Evidence:
    def __init__(self, fitted: Problem, deformation: Deformation) -> None:
        points, momenta = fitted.points, np.asarray(fitted.momenta)
        values, basis = whitening(fitted.control_points, fitted.width)
        kernel = kernel_matrix(points, fitted.control_points, fitted.width)
        targets = [all_points({n: each[n] for n in fitted.template}) for each in fitted.targets]
        moves = np.array(targets) - deformation.carry(momenta, points) + kernel @ momenta
        moves -= moves.mean(axis=0) * fitted.move_template
        self._rows, self._design = moves.swapaxes(1, 2).reshape(-1, len(points)), kernel @ basis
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
