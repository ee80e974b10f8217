"""The subject that a template starts as."""

import numpy as np

from compute.files.outlines import joined
from compute.preparation.suggestions import central_subject


def test_a_ragged_outline_is_not_taken_for_the_middle_of_plain_ones():
    angles = np.arange(240) * np.pi / 120
    circle = np.c_[np.cos(angles), np.sin(angles)]
    rings = [radius * circle for radius in (0.5, 0.6, 0.95, 0.98, 1, 1.02, 1.05, 1.4, 1.5)]
    ragged = (1 + 0.45 * np.cos(12 * angles))[:, None] * circle
    outlines = [{"shape": joined(points, closed=True)} for points in [*rings, ragged]]
    assert central_subject(outlines) in range(2, 7)
