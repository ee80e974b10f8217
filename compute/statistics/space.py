"""The space of momenta, and its principal modes.

    <alpha, beta> = sum_ij k(c_i, c_j) alpha_i.beta_j

Subjects are given coordinates whose dot products are these, so every other statistic is Euclidean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

_ROWS_AT_ONCE = 512
_NEGLIGIBLE = 1e-10
"""A mode with less than this share of the first one's variance is rounding."""


def products(momenta: Array, control_points: Array, width: float) -> Array:
    """(subject, subject), from (subject, point, axis)."""
    points = (control_points - control_points.mean(axis=0)) / width
    columns = momenta.transpose(1, 0, 2).reshape(len(points), -1)
    gram = np.zeros((len(momenta), len(momenta)))
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        kernel = np.exp(-sum((x[rows, None] - x) ** 2 for x in points.T))
        velocities = (kernel @ columns).reshape(len(kernel), len(momenta), -1)
        gram += np.tensordot(momenta[:, rows], velocities, ((1, 2), (0, 2)))
    return gram


def embed(momenta: Array, control_points: Array, width: float) -> Array:
    """(subject, mode): each subject's score on every principal mode."""
    return principal_scores(products(momenta - momenta.mean(axis=0), control_points, width))


def principal_scores(gram: Array, negligible: float = _NEGLIGIBLE) -> Array:
    """(subject, mode) from the centred products, the largest mode first.

    A mode points toward its most extreme subject, so the order of subjects changes nothing.
    """
    squares, vectors = _spectrum(gram, negligible)
    extremes = vectors[abs(vectors).argmax(axis=0), range(len(squares))]
    return vectors * np.sign(extremes) * np.sqrt(squares)


def mode_momenta(momenta: Array, scores: Array) -> Array:
    """(mode, point, axis): the momenta of unit norm that `embed`'s scores are measured along."""
    return np.tensordot(scores / (scores**2).sum(axis=0), momenta - momenta.mean(axis=0), (0, 0))


class Basis(NamedTuple):
    """The principal modes of some subjects, which know nothing of the others."""

    mean: Array
    axes: Array  # (coordinate, mode), orthonormal
    squares: Array  # (mode,): the sum of the squared scores

    @classmethod
    def of(cls, coordinates: Array) -> "Basis":
        mean = coordinates.mean(axis=0)
        centred = coordinates - mean
        if centred.shape[1] <= len(centred):
            squares, axes = _spectrum(centred.T @ centred)
            return cls(mean, axes, squares)
        squares, vectors = _spectrum(centred @ centred.T)
        return cls(mean, centred.T @ vectors / np.sqrt(squares), squares)

    def project(self, coordinates: Array) -> tuple[Array, Array]:
        """Scores on the modes, and each subject's squared distance from their span."""
        centred = coordinates - self.mean
        scores = centred @ self.axes
        return scores, ((centred - scores @ self.axes.T) ** 2).sum(axis=1)


def generalisation(coordinates: Array, folds: Sequence[Indices]) -> Array:
    """(mode,): the share of held-out subjects' variance that the others' first modes explain."""
    explained, total = np.zeros(coordinates.shape[1]), 0.0
    for held in folds:
        scores, outside = Basis.of(np.delete(coordinates, held, axis=0)).project(coordinates[held])
        explained[: scores.shape[1]] += (scores**2).sum(axis=0)
        total += (scores**2).sum() + outside.sum()
    return explained.cumsum() / total


def _spectrum(symmetric: Array, negligible: float = _NEGLIGIBLE) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > negligible * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]
