"""Whether bare points are landmarks or trace an outline, which only the cohort can tell."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from compute.files.contents import polylines
from compute.shapes.mesh import Mesh, Points

FEWEST_POINTS = 15


def _steps(points: Points) -> Points:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def traces_a_path(points: Points) -> bool:
    """Consecutive points are neighbours: a step is far shorter than the shape is wide."""
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < FEWEST_POINTS:
        return False
    return bool(_steps(points).mean() < 0.2 * np.linalg.norm(np.ptp(points, axis=0)))


def share_a_count(sets: Sequence[Points]) -> bool:
    return 2 * max(Counter(map(len, sets)).values()) > len(sets)


def are_outlines(sets: Sequence[Points]) -> bool:
    """Landmarks correspond, so most subjects have equally many. Traced points need not."""
    return not share_a_count(sets) and 2 * sum(map(traces_a_path, sets)) > len(sets)


def are_closed(sets: Sequence[Points]) -> bool:
    """In most subjects, the way back to the start is hardly longer than the longest step."""
    closed = [
        np.linalg.norm(points[-1] - points[0]) <= 2 * _steps(points).max(initial=0)
        for points in sets
    ]
    return 2 * sum(closed) > len(sets)


def joined(points: Points, closed: bool) -> Mesh:
    repeats_start = closed and len(points) > 1 and (points[0] == points[-1]).all()
    return polylines([points[:-1] if repeats_start else points], [closed])
