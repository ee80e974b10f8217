"""What either way of aligning finds out about a cohort."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from compute.preparation.extent import Array
from compute.preparation.topology import Mask, Numbers

if TYPE_CHECKING:
    from compute.preparation.patches import Sketch

NOISE = 0.004
"""Distances, as a share of the radius, that differ by less than this are equal."""
LOOKS_MIRRORED = 1.8
"""How many times better its mirror image must fit."""


class Placement(NamedTuple):
    """Subject s is aligned by x → rotations[s] (x - centres[s])."""

    rotations: Array
    centres: Array
    distances: Array
    """From the cohort's mean shape or the reference, with both scaled to radius 1."""
    mirrored_distances: Array
    """The same for each subject's mirror image."""
    target: "Array | Sketch"
    """That mean shape or reference."""


def looks_mirrored(distances: Array, mirrored_distances: Array) -> Mask:
    return distances > LOOKS_MIRRORED * (mirrored_distances + NOISE)


def most_typical_first(signatures: Array) -> Numbers:
    """Subjects by their distance from the median signature. Their order breaks no tie."""
    gaps = np.linalg.norm(signatures - np.median(signatures, axis=0), axis=1)
    return np.lexsort((*signatures.T.round(6), gaps.round(6)))


def upper_fence(values: Array, deviations: float) -> float:
    """The median plus so many standard deviations, estimated in a way that outliers cannot sway."""
    median = np.median(values)
    return float(median + deviations * 1.4826 * np.median(np.abs(values - median)))
