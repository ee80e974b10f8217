"""Each object's noise, and the size of the deformations, by maximum evidence (MacKay, 1992).

Near a fit, each d_k² is a parabola of curvature H_k in the whitened momenta z, so that z can be
integrated out. With residuals of deviation sigma_k, and z of variances L, the cost to minimise is

    N [ sum_k D_k log sigma_k² + log det(I + L sum_k H_k / sigma_k²) ]
        + sum_subjects min_z [ sum_k d_k² / sigma_k² + z L^-1 z ]

D_k counts the numbers in object k, and a moving template takes one from the N subjects. Without the
determinant, a deformation that follows the noise would hide it. L = s² kappa^q, over the kernel's
eigenvalues: q > 0 is like a wider kernel, lest a narrow one take noise for fine deformation. The
atlas's own prior has q = 0, and its objective has noise_k = sigma_k / s.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.atlas.levels import clustered
from compute.atlas.objective import Objective, Problem
from compute.deformation.shooting import Scheme
from compute.deformation.transport import kernel_matrix
from compute.errors import InputError
from compute.progress import Observer, Progress
from compute.shapes.mesh import Mesh, Points, Specimen

Array = NDArray[np.float64]

MOST_UNKNOWNS = 6_000
_PROBE, _AT_ONCE, _ROUGHEST = 1e-5, 32, 1e-6
_REACH, _STEEPEST, _TINY = 2.0, 4.0, 1e-24
_CELLS_IN_WIDTHS = 0.5


class Prior(NamedTuple):
    """An inverse Wishart: as if this share of further data had shown residuals of this variance."""

    share: float = 0.0
    variance: float = 0.0


class Levels(NamedTuple):
    residuals: Array
    """(object,): sigma"""
    deformations: float
    """s"""
    spent: Array
    """(object,): how many of its numbers a deformation follows."""


def box_of(specimen: Specimen) -> tuple[Points, Points]:
    """The lowest and highest corner of the box around its points and the whole of its images."""
    points = np.concatenate([m.image.corners() if m.image else m.points for m in specimen.values()])
    return points.min(axis=0), points.max(axis=0)


def numbers_in(problem: Problem, name: str) -> int:
    """D. A current or varifold counts as a vector at each node of a grid one width apart."""
    mesh, width = problem.template[name], problem.attachments[name].width
    if name in problem.images:
        return problem.images[name].values.size
    if width is None:
        return mesh.points.size
    low, high = box_of(problem.template)
    return mesh.dimension * math.prod(((high - low) // width + 1).astype(int).tolist())


class _Parabolas(NamedTuple):
    """Each object's d² around the fitted momenta."""

    momenta: Array  # (subject, direction)
    squares: Array  # (object,), over all subjects
    slopes: Array  # (object, subject, direction): half the gradient
    numbers: Array  # (object,): D


class Evidence:
    """The curvatures are measured once, at the problem's template."""

    def __init__(self, problem: Problem, priors: Mapping[str, Prior], observe: Observer) -> None:
        points, names = problem.control_points, list(problem.template)
        if points.size > MOST_UNKNOWNS:
            raise InputError(
                f"Noise is estimated with at most {MOST_UNKNOWNS // points.shape[1]:,} control "
                f"points, and there are {len(points):,}. Choose a larger deformation width."
            )
        values, vectors = np.linalg.eigh(kernel_matrix(points, points, problem.width))
        kept = values > _ROUGHEST * values[-1]
        self._values, self._basis = values[kept], vectors[:, kept] / np.sqrt(values[kept])
        self._logs = np.repeat(np.log(self._values / np.median(self._values)), points.shape[1])
        self._curvatures = np.array([_curvature(problem, n, self._basis, observe) for n in names])
        self._numbers = np.array([numbers_in(problem, name) for name in names])
        self._gridded = np.array([bool(problem.attachments[name].width) for name in names])
        shares, self._variances = np.transpose([priors.get(name, Prior()) for name in names])
        self._imagined = len(problem.targets) * shares * self._numbers
        self._free = len(problem.targets) - problem.move_template

    def levels(self, fitted: Problem, scheme: Scheme) -> Levels:
        """From a problem whose template and momenta are those of its fit."""
        noises = np.array([fitted.attachments[name].noise for name in fitted.template])
        weighed = self._curvatures / noises[:, None, None] ** 2
        spent = np.tensordot(weighed, np.linalg.inv(np.eye(len(self._logs)) + weighed.sum(axis=0)))
        # A grid's nodes are a convention and no count, so they stand for what is left over.
        near = self._parabolas(fitted, scheme, self._numbers + spent * self._gridded)
        left = self._free * (near.numbers - spent) + self._imagined
        variances = (near.squares + self._imagined * self._variances) / left
        size = (near.momenta**2).sum() / (self._free * spent.sum() + _TINY)
        first = np.append(np.log(np.append(variances, size) + _TINY * fitted.width**2), 0)
        reach = np.full(len(noises), _REACH)
        steepest = 0 if self._gridded.all() else _STEEPEST
        best = self._best(near, first, np.append(reach, [20, steepest]))
        own = self._best(near, np.append(best[:-2], first[-2:]), np.append(0 * reach, [_REACH, 0]))
        return Levels(np.exp(best[:-2] / 2), math.exp(own[-2] / 2), spent)

    def _parabolas(self, fitted: Problem, scheme: Scheme, numbers: Array) -> _Parabolas:
        momenta, squares, slopes = (self._basis * self._values).T @ fitted.momenta, [], []
        for name, mesh in fitted.template.items():
            objective = Objective(replace(fitted, template={name: mesh}), np.float64)
            terms, gradient = objective.evaluate(objective.parameters(), scheme)
            whole = self._basis.T @ objective.control.vectors_out(gradient.momenta) / 2
            variance = fitted.attachments[name].noise ** 2
            squares.append(max(terms[:, 0].sum(), 0) * fitted.width**2 * variance)
            slopes.append(((whole - momenta) * variance).reshape(len(momenta), -1))
        flat = momenta.reshape(len(momenta), -1)
        return _Parabolas(flat, np.array(squares), np.array(slopes), numbers)

    def _best(self, near: _Parabolas, first: Array, reach: Array) -> Array:
        """Each log sigma², log s² and q. The parabolas are trusted only within `reach`."""
        from scipy.optimize import minimize

        bounds = np.c_[first - reach, first + reach]
        bounds[-1, 0], enough = 0, {"gtol": 1e-3 * self._free, "ftol": 0, "maxfun": 60}
        return minimize(self._cost, first, (near,), jac=True, bounds=bounds, options=enough).x

    def _cost(self, x: Array, near: _Parabolas) -> tuple[float, Array]:
        weights, roots = np.exp(-x[:-2]), np.exp((x[-2] + x[-1] * self._logs) / 2)
        curvature, scales = np.tensordot(weights, self._curvatures, 1), np.outer(roots, roots)
        precision = np.eye(len(roots)) + scales * curvature
        covariance = np.linalg.inv(precision)
        pulls = near.momenta @ curvature - np.tensordot(weights, near.slopes, 1)
        standard = (pulls * roots) @ covariance
        moves = standard * roots - near.momenta
        squares = near.squares + ((2 * near.slopes + moves @ self._curvatures) * moves).sum((1, 2))
        misfits = weights * (squares + self._imagined * self._variances)
        counts, energies = self._free * near.numbers + self._imagined, (standard**2).sum(axis=0)
        volume = self._free * np.linalg.slogdet(precision)[1]
        spent = weights * np.tensordot(self._curvatures, covariance * scales)
        in_prior = self._free * (1 - covariance.diagonal()) - energies
        gradient = [*(counts - self._free * spent - misfits), in_prior.sum(), in_prior @ self._logs]
        return counts @ x[:-2] + volume + misfits.sum() + energies.sum(), np.array(gradient)


def _curvature(problem: Problem, name: str, basis: Array, observe: Observer) -> Array:
    """Half the Hessian of d², by differences of its gradient where the template meets itself."""
    attachment, axes = problem.attachments[name], problem.control_points.shape[1]
    alone = {name: _light(problem.template[name], attachment.width)}
    itself = replace(problem, template=alone, targets=[alone] * _AT_ONCE, momenta=None)
    objective, count = Objective(itself, np.float64), basis.shape[1] * axes
    step, rows = _PROBE * problem.width, []
    for first in range(0, count, _AT_ONCE):
        observe(Progress("Measuring what the deformations can follow", first / count))
        direction, axis = np.divmod(np.arange(first, first + _AT_ONCE) % count, axes)
        momenta = step * basis.T[direction, :, None] * np.eye(axes)[axis, None]
        gradient = objective.evaluate(objective.parameters(momenta), Scheme("euler", 1)).gradient
        rows.append((basis.T @ objective.control.vectors_out(gradient.momenta)).reshape(-1, count))
    whole = np.concatenate(rows)[:count] / (2 * step) - np.eye(count)
    values, vectors = np.linalg.eigh((whole + whole.T) / 2)
    return (vectors * values.clip(0)) @ vectors.T * attachment.noise**2


def _light(mesh: Mesh, width: float | None) -> Mesh:
    return clustered(mesh, _CELLS_IN_WIDTHS * width)[0] if width else mesh
