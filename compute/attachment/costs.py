"""Whether the grid is cheaper than the direct sum.

The answer follows from the two shapes alone, never from a clock, so a run can be repeated.
"""

import numpy as np
from numpy.typing import NDArray

from compute.attachment.comparisons import STEP
from compute.attachment.diracs import charges_of
from compute.deformation.frame import Frame
from compute.kernels.grid import MOST_NODES, Box
from compute.kernels.sums import reach

FEWEST_CELLS = 3000
"""Smaller shapes are always summed exactly."""
_PAIR, _ROW, _NODE, _CELL, _CALL = 1.0, 200.0, 5.0, 10.0, 200_000.0
"""Nanoseconds on one core: a pair within reach, a row, a channel of a node or a cell, a call."""
_MARGIN = 1.5
"""The exact sum is kept unless it costs this many times more."""
_PAIRS_ON_A_CARD = 1e10
"""A card sums this many pairs in about the time that it takes to launch the grid's steps."""


def may_use_grid(frame: Frame, cells: int) -> bool:
    return np.dtype(frame.dtype) == np.float32 and len(frame.centre) == 3 and cells >= FEWEST_CELLS


def grid_is_cheaper(
    frame: Frame, source: NDArray[np.float64], target: NDArray[np.float64], varifold: bool
) -> bool:
    """For two tables of Diracs, of one batch each."""
    own, other = source[0, 0], target[0, 0]
    count, cells = own.shape[1], own.shape[1] + other.shape[1]
    box = Box.around(np.concatenate([own, other], axis=1) / STEP)
    if box is None or box.nodes > MOST_NODES / 2:
        return False
    if frame.xp is not np:
        return count * cells > _PAIRS_ON_A_CARD
    channels = len(charges_of(source[0, 1, :, :1], varifold))
    gridded = channels * (_NODE * box.nodes + _CELL * cells) + _CALL
    direct = count * (_ROW + _PAIR * (_neighbours(own) / 2 + _neighbours(other)))
    return direct > _MARGIN * gridded


def _neighbours(centres: NDArray[np.float64]) -> float:
    """How many cells the direct sum visits for each, from an even sample."""
    count = centres.shape[1]
    rows, columns = (centres[:, :: -(-count // size)] for size in (48, 500))
    squares = ((rows[:, :, None] - columns[:, None]) ** 2).sum(axis=0)
    return float(count * (squares < (reach(np.dtype(np.float32), False) + 0.5) ** 2).mean())
