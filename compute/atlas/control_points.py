"""Where control points start: on a grid one width apart, wherever the cohort is."""

import itertools
from collections.abc import Iterable

import numpy as np

from compute.errors import InputError
from compute.shapes.mesh import Points

MOST_CONTROL_POINTS = 20_000
_REACH = 0.9
"""A node is kept within this many widths of a shape; no point is farther than 0.87 from a node."""


def grid_near(point_sets: Iterable[Points], centre: Points, width: float) -> Points:
    """The nodes near any of the points. The work grows with the points, not with their box."""
    dimension = len(centre)
    corners = np.array(list(itertools.product((0, 1), repeat=dimension)))
    nodes = np.empty((0, dimension))
    for points in point_sets:
        places = (points - centre) / width
        around = np.floor(places)[:, None] + corners
        near = around[((around - places[:, None]) ** 2).sum(axis=2) < _REACH**2]
        nodes = _distinct(np.concatenate([nodes, near]))
        if len(nodes) > MOST_CONTROL_POINTS:
            raise InputError(
                f"A deformation width of {width:g} needs more than {MOST_CONTROL_POINTS:,} control "
                "points. Widths are in the data's units: choose a larger one, or leave it out."
            )
    return centre + width * nodes


def _distinct(rows: Points) -> Points:
    rows = rows[np.lexsort(rows.T)]
    return rows[np.append(True, (rows[1:] != rows[:-1]).any(axis=1))]
