"""An order of points in which every tile is compact, so that most pairs can be skipped."""

import numpy as np
from numpy.typing import NDArray

TILE = 16
"""Rows that share a list of near columns."""


def compact_order(points: NDArray[np.floating]) -> NDArray[np.intp]:
    """Halve the points (point, axis) along their longest side, again and again, at whole tiles."""
    order, starts = np.arange(len(points)), np.zeros(1, np.intp)
    while (sizes := np.diff(starts, append=len(points))).max() > TILE:
        placed = points[order]
        low = np.minimum.reduceat(placed, starts)
        sides = np.maximum.reduceat(placed, starts) - low
        group = np.repeat(np.arange(len(starts)), sizes)
        along = (placed - low[group])[np.arange(len(points)), sides.argmax(axis=1)[group]]
        order = order[np.argsort(group + along / (2 * sides.max() or 1))]
        middles = starts + (sizes // TILE + 1) // 2 * TILE
        starts = np.union1d(starts, middles[sizes > TILE])
    return order
