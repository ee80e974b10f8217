"""Each object's noise, and the size of the deformations, by maximum evidence (MacKay, 1992).

The momenta are Gaussian with covariance s² K^-1, and object k has residuals of deviation sigma_k.
The atlas objective then has noise_k = sigma_k / s, and a fit of N subjects gives

    sigma_k² = sum d_k² / (N (D_k - g_k)),        s² = sum alpha K alpha / (N sum_k g_k)

D_k counts the numbers in the object. g_k counts those that the deformation has spent on it:
g_k = tr[ H_k (I + sum H)^-1 ], with H_k the curvature of d_k² / noise_k² in whitened momenta.
Without g, a deformation that follows the noise would hide it. A moving template takes one from N.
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
_TINY = 1e-24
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


class Evidence:
    """The curvatures are measured once, at the problem's template."""

    def __init__(self, problem: Problem, priors: Mapping[str, Prior], observe: Observer) -> None:
        points, names = problem.control_points, list(problem.template)
        if points.size > MOST_UNKNOWNS:
            raise InputError(
                f"Noise is estimated with at most {MOST_UNKNOWNS // points.shape[1]:,} control "
                f"points, and there are {len(points):,}. Choose a larger deformation width."
            )
        basis = whitening(points, problem.width)[1]
        self._curvatures = np.array([_curvature(problem, name, basis, observe) for name in names])
        self._numbers = np.array([numbers_in(problem, name) for name in names])
        self._counted = np.array([problem.attachments[name].width is None for name in names])
        shares, variances = np.transpose([priors.get(name, Prior()) for name in names])
        self._imagined = len(problem.targets) * shares * self._numbers
        self._imagined_squares = self._imagined * variances + _TINY * problem.width**2
        self._free = len(problem.targets) - problem.move_template

    def levels(self, noises: Array, terms: Array) -> Levels:
        """From the (subject, object + 1) terms of a fit that was made with these noises."""
        weighed = self._curvatures / noises[:, None, None] ** 2
        spent = np.tensordot(weighed, np.linalg.inv(np.eye(len(weighed[0])) + weighed.sum(axis=0)))
        # A grid's nodes are a convention and no count, so nothing can be taken from them.
        left = self._free * np.maximum(self._numbers - spent * self._counted, _TINY)
        squares = np.maximum(terms[:, :-1].sum(axis=0), 0) * noises**2
        variances = (squares + self._imagined_squares) / (left + self._imagined)
        size = max(terms[:, -1].sum(), _TINY) / (self._free * spent.sum() + _TINY)
        return Levels(np.sqrt(variances), math.sqrt(size), spent)


def whitening(points: Points, width: float) -> tuple[Array, Array]:
    """The kernel's eigenvalues, and (control point, direction) momenta that are orthonormal."""
    values, vectors = np.linalg.eigh(kernel_matrix(points, points, width))
    kept = values > _ROUGHEST * values[-1]
    return values[kept], vectors[:, kept] / np.sqrt(values[kept])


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
