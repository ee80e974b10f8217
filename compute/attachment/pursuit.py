"""Matching pursuit: a current or a varifold T as a few Diracs (Durrleman et al., 2009).

Add Diracs where the smoothed field of the residual is largest, refit all their charges, repeat.
Peaks more than a width apart hardly interact, so one round takes many. With f the field of T,

    |T - T'|² = |T|² - 2 q.f + q.Kq

Points are (axis, point) in widths, and charges and fields (channel, point).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.attachment.diracs import charges_of
from compute.kernels.arrays import Array, namespace, to_host
from compute.kernels.fields import field_at, own_field

SMALLEST_ERROR = 0.01
"""In float32 the formula above cannot vouch for less."""
_CANDIDATES_PER_WIDTH = (3, 9)
"""The second is for when the first cannot come close enough. After that, all cells are kept."""
_WEAKEST_PEAK = 0.25
"""Of one round, as a share of the strongest, in squared field."""
_MOST_ROUNDS, _REFITS = 200, 12
_GRID_FROM, _GRID_STEP = 20_000, 0.2


class Compressed(NamedTuple):
    centres: Array
    charges: Array
    error: float
    """|T - T'| / |T|"""


def compress(diracs: Array, varifold: bool, error: float) -> Compressed:
    """A table of one batch, within that share of its norm. Its own centres are the candidates."""
    xp, centres, charges = namespace(diracs), diracs[0, 0], charges_of(diracs[0, 1], varifold)
    most_nodes = math.inf if centres.shape[1] > _GRID_FROM else 0
    field = own_field(centres, charges, _GRID_STEP, most_nodes)
    for density in _CANDIDATES_PER_WIDTH:
        voxels = _voxels(to_host(centres), 1 / density)
        some = xp.asarray(np.sort(np.unique(voxels, return_index=True)[1]))
        found = pursue(centres[:, some], field[:, some], _dot(charges, field), error)
        if found.error <= error:
            return found
    return Compressed(centres, charges, 0.0)


def pursue(
    places: Array, field: Array, squared_norm: float, error: float, most: float = math.inf
) -> Compressed:
    """From T's field at the candidate places, which are best in compact order, and from |T|².

    Stops at that error, at about `most` Diracs, or when the candidates can do no better.
    """
    xp, points = namespace(places), to_host(places)
    voxels, taken = _voxels(points, 1), np.zeros(places.shape[1], bool)
    charges, residual, left = xp.zeros_like(field), field, squared_norm
    chosen = xp.arange(0)
    for _ in range(_MOST_ROUNDS):
        strengths = np.where(taken, 0, to_host((residual * residual).sum(axis=0)))
        if left <= error**2 * squared_norm or taken.sum() >= most or not strengths.any():
            break
        taken[_peaks(points, voxels, strengths)] = True
        chosen = xp.asarray(np.flatnonzero(taken))
        centres = places[:, chosen]
        charges[:, chosen] += _solve(centres, residual[:, chosen])
        residual = field - field_at(places, centres, charges[:, chosen])
        left = squared_norm - _dot(charges, field + residual)
    share = math.sqrt(max(left, 0) / squared_norm) if squared_norm > 0 else 0.0
    return Compressed(places[:, chosen], charges[:, chosen], share)


def _voxels(points: NDArray[np.floating], side: float) -> NDArray[np.intp]:
    """A number for each point, shared by those in one cube."""
    cubes = np.floor(points / side)
    order = np.lexsort(cubes)
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.append(0, np.diff(cubes[:, order]).any(axis=0).cumsum())
    return numbers


def _peaks(
    points: NDArray[np.floating], voxels: NDArray[np.intp], strengths: NDArray[np.floating]
) -> NDArray[np.intp]:
    """The strongest point of each voxel, unless it is weak or has a stronger one close by."""
    from scipy.spatial import KDTree

    strong = np.flatnonzero(strengths >= _WEAKEST_PEAK * strengths.max())
    strong = strong[np.argsort(-strengths[strong], kind="stable")]
    best = strong[np.sort(np.unique(voxels[strong], return_index=True)[1])]
    weaker = KDTree(points[:, best].T).query_pairs(1.2, output_type="ndarray")[:, 1]
    return np.delete(best, weaker)


def _solve(centres: Array, field: Array) -> Array:
    """Conjugate gradients toward the charges with this field. Every step lowers |T - T'|."""
    xp = namespace(field)
    charges, direction, size = xp.zeros_like(field), field, (field * field).sum()
    tiny = float(np.finfo(field.dtype).tiny)
    for _ in range(_REFITS):
        pushed = field_at(centres, centres, direction)
        length = size / (abs((direction * pushed).sum()) + tiny)
        charges, field = charges + length * direction, field - length * pushed
        before, size = size, (field * field).sum()
        direction = field + size / (before + tiny) * direction
    return charges


def _dot(a: Array, b: Array) -> float:
    return float((a * b).sum(dtype=np.float64))
