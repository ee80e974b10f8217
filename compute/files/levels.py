"""Values in an image that are no shades of its anatomy: strays and padding."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from compute.shapes.findings import Finding
from compute.shapes.image import Image

Values = TypeVar("Values", bound=np.ndarray)

_SAMPLED_VOXELS = 64**3
_VOXELS_A_STRAY = 4000
_PADDING, _AIR = -1500, -1100
"""In Hounsfield units: scanners pad with less than the first, and measure more than the second."""
PADDED = Finding(
    "repaired",
    "padding",
    "",
    "has a CT scanner's padding, far below air, around its field of view.",
    "It is given the lowest value that was measured.",
)


def sample_of(values: Values, first_axis: int = 0) -> Values:
    """Every few voxels along the axes from `first_axis` on: enough to judge a large image by."""
    step = math.ceil((values.size / _SAMPLED_VOXELS) ** (1 / (values.ndim - first_axis)))
    steps = [step if axis >= first_axis else 1 for axis in range(values.ndim)]
    return values[tuple(slice(None, None, each) for each in steps)]  # type: ignore[return-value]


def without_strays(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """A few voxels far beyond the range of all others, as from a dead sensor, get the median."""
    strays = values.size // _VOXELS_A_STRAY
    ranks = [strays, values.size // 2, values.size - 1 - strays]
    low, median, high = np.partition(values, ranks, axis=None)[ranks]
    # A small object on a noisy ground is as rare, but its voxels have neighbours like them.
    far = np.abs(values - (low + high) / 2) > 2 * (high - low)
    if low == high or not far.any():
        return values
    beside = sum(np.roll(far, 1, a) | np.roll(far, -1, a) for a in range(values.ndim))
    return np.where(far & (beside == 0), median, values)


def without_padding(image: Image) -> tuple[Image, list[Finding]]:
    sample = sample_of(image.values, first_axis=1)
    if (padding := sample.min()) <= _PADDING:
        measured = sample[sample > padding]
        if measured.size and _AIR <= (lowest := measured.min()) < min(float(measured.max()), 0):
            return image.with_values(np.maximum(image.values, lowest)), [PADDED]
    return image, []
