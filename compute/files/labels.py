"""The boundary of each label of a segmentation: a closed surface, or in 2D an outline."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from compute.files.contents import SINGLE_OBJECT, FileError
from compute.files.contours import zero_set
from compute.shapes.image import Image
from compute.shapes.mesh import Specimen

MOST_LABELS = 500
MARGIN = 3
SMOOTHING = 0.8
"""In voxels."""
SIDE = 0.05
NOT_LABELS = FileError(
    "holds shades of grey, not labels", "Segment it first, with one whole number a structure."
)


def boundaries(image: Image, names: Mapping[int, str]) -> Specimen:
    """Zero is the background."""
    if (found := labels_in(image.values)) is None:
        raise NOT_LABELS
    labels, numbered = found
    if not labels.any():
        raise FileError("holds no label but the background, 0")
    objects = {}
    for label, box in zip(labels, ndimage.find_objects(numbered), strict=True):
        if label:
            name = names.get(int(label)) or f"label {int(label)}"
            name = f"{name} {int(label)}" if name in objects else name
            first = np.array([each.start for each in box]) - MARGIN
            objects[name] = zero_set(_level(image.values[box] == label), image, first)
    return objects if len(objects) > 1 else {SINGLE_OBJECT: objects.popitem()[1]}


def labels_in(values: NDArray[np.number]) -> tuple[np.ndarray, NDArray[np.uint16]] | None:
    """The labels, and each voxel's place among them from 1. None for shades of grey."""
    labels = np.unique(values)
    if len(labels) > MOST_LABELS or not np.array_equal(labels, np.round(labels)):
        return None
    numbered = (np.searchsorted(labels, values) + 1).astype(np.uint16)
    return None if _is_scattered(numbered) else (labels, numbered)


def _is_scattered(numbered: NDArray[np.uint16]) -> bool:
    """A label's voxels mostly lie beside their like. Those of one shade of grey do not."""
    counts = np.bincount(numbered.ravel())[1:]
    alike = numbered[1:][numbered[1:] == numbered[:-1]]
    shares = np.bincount(alike, minlength=len(counts) + 1)[1:] / counts
    return len(counts) > 8 and bool(np.median(shares) < 0.4)


def _level(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Smooth, yet every voxel's centre stays on its own side, so that thin parts survive."""
    mask = np.pad(mask, MARGIN)
    level = ndimage.gaussian_filter(mask.astype(np.float32), SMOOTHING) - 0.5
    return np.where(mask, np.maximum(level, SIDE), np.minimum(level, -SIDE))
