"""Generalised Procrustes analysis, for all subjects at once. Shapes are (subject, point, axis)."""

import numpy as np

from compute.preparation.extent import Array
from compute.preparation.placement import Placement, looks_mirrored, most_typical_first

MOST_ROUNDS = 200
TOLERANCE = 1e-10


def closest_orthogonal(matrices: Array, determinant: int = 1) -> Array:
    """The nearest rotation (1), reflection (-1) or either (0). Ties go to the smallest turn."""
    nudge = 1e-12 * np.abs(matrices).max(axis=(-2, -1), keepdims=True) * np.eye(matrices.shape[-1])
    left, _, right = np.linalg.svd(matrices + nudge)
    if determinant:
        left[..., -1] *= determinant * np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def place_landmarks(shapes: Array, reference: Array | None, *, keep_size: bool) -> Placement:
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    units = centred / radii(centred)[:, None, None]
    if reference is None:
        mean = _mean_of_one_hand(units, centred if keep_size else units)
    else:
        mean = normalised(reference)
    rotations, distances = _fit(units, mean, 1)
    return Placement(rotations, shapes.mean(axis=1), distances, _fit(units, mean, -1)[1], mean)


def radii(centred: Array) -> Array:
    return np.sqrt((centred**2).sum(axis=-1).mean(axis=-1))


def normalised(shape: Array) -> Array:
    centred = shape - shape.mean(axis=0)
    return centred / radii(centred)


def _mean_of_one_hand(units: Array, weighted: Array) -> Array:
    """The Procrustes mean, without those subjects that are mirror images of the majority."""
    start = units[most_typical_first(np.linalg.norm(units, axis=2))[0]]
    proper, mirrored = _fit(units, start, 1)[1], _fit(units, start, -1)[1]
    left, right = looks_mirrored(proper, mirrored), looks_mirrored(mirrored, proper)
    if left.sum() > right.sum():
        return _mean(weighted[~right], start * [-1, 1, 1][: start.shape[1]])
    return _mean(weighted[~left], start)


def _mean(shapes: Array, mean: Array) -> Array:
    for _ in range(MOST_ROUNDS):
        previous = mean
        mean = normalised((shapes @ closest_orthogonal(mean.T @ shapes).mT).mean(axis=0))
        if np.abs(mean - previous).max() < TOLERANCE:
            break
    return mean


def _fit(shapes: Array, mean: Array, determinant: int) -> tuple[Array, Array]:
    turns = closest_orthogonal(mean.T @ shapes, determinant)
    return turns, radii(shapes @ turns.mT - mean)
