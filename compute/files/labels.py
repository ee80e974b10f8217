"""The boundary of each label of a segmentation: a closed surface, or in 2D an outline."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from compute.files.contents import SINGLE_OBJECT, FileError
from compute.files.contours import zero_set
from compute.files.levels import sample_of
from compute.shapes.findings import Finding
from compute.shapes.image import Image
from compute.shapes.mesh import Specimen

MOST_LABELS = 500
MARGIN = 3
SMOOTHING = 0.8
"""In voxels."""
SIDE = 0.05
FEW_LABELS = 8
NOT_LABELS = FileError(
    "holds shades of grey, not labels", "Segment it first, with one whole number a structure."
)
LABELLED = Finding(
    "note",
    "labels",
    "",
    "is a segmentation, so each of its labels becomes one object.",
    "To fit its grey levels instead, read the volumes as images (--no-labels).",
)


def boundaries(image: Image, names: Mapping[int, str]) -> Specimen:
    """Zero is the background."""
    if (found := _labels_in(image.values)) is None:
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


def has_several_labels(image: Image) -> bool:
    """Solid regions on a ground of 0. A mask of one label is as good as an image, and stays one."""
    sample = sample_of(image.values, first_axis=1)
    found = _labels_in(sample) if sample.min() == 0 == image.background else None
    if found is None or len(found[0]) < 3:
        return False
    labels, numbered = found[0], found[1].astype(np.int16)
    rises = np.abs(np.diff(numbered, axis=0))
    # The bands of a smooth shading are solid too, but each touches only the next shade.
    is_shading = len(labels) > FEW_LABELS and (rises > 1).sum() < (rises == 1).sum()
    return labels[-1] <= FEW_LABELS or (_solidity(numbered) > 0.6 and not is_shading)


def _labels_in(values: NDArray[np.number]) -> tuple[np.ndarray, NDArray[np.uint16]] | None:
    """The labels, and each voxel's place among them from 1. None for shades of grey."""
    labels = np.unique(values)
    if len(labels) > MOST_LABELS or not np.array_equal(labels, np.round(labels)):
        return None
    numbered = (np.searchsorted(labels, values) + 1).astype(np.uint16)
    is_scattered = len(labels) > FEW_LABELS and _solidity(numbered) < 0.4
    return None if is_scattered else (labels, numbered)


def _solidity(numbered: NDArray[np.integer]) -> float:
    """The share of a typical label's voxels that lie beside their like. A shade's seldom do."""
    counts = np.bincount(numbered.ravel())[1:]
    alike = numbered[1:][numbered[1:] == numbered[:-1]]
    shares = np.bincount(alike, minlength=len(counts) + 1)[1:] / counts
    return float(np.quantile(shares[1:], 0.5, method="lower"))


def _level(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Smooth, yet every voxel's centre stays on its own side, so that thin parts survive."""
    mask = np.pad(mask, MARGIN)
    level = ndimage.gaussian_filter(mask.astype(np.float32), SMOOTHING) - 0.5
    return np.where(mask, np.maximum(level, SIDE), np.minimum(level, -SIDE))
