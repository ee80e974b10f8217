"""The boundary of each label of a segmentation: a closed surface, or in 2D an outline."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkContourFilter

from compute.files.contents import SINGLE_OBJECT, FileError
from compute.files.vtk import filtered
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh, Specimen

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
    image = _without_thin_axis(image)
    labels = np.unique(image.values)
    if len(labels) > MOST_LABELS or not np.array_equal(labels, np.round(labels)):
        raise NOT_LABELS
    if not labels.any():
        raise FileError("holds no label but the background, 0")
    numbered = (np.searchsorted(labels, image.values) + 1).astype(np.uint16)
    if _is_scattered(numbered):
        raise NOT_LABELS
    objects = {}
    for label, box in zip(labels, ndimage.find_objects(numbered), strict=True):
        if label:
            name = names.get(int(label)) or f"label {int(label)}"
            name = f"{name} {int(label)}" if name in objects else name
            objects[name] = _placed(_boundary(image.values[box] == label), box, image)
    return objects if len(objects) > 1 else {SINGLE_OBJECT: objects.popitem()[1]}


def _without_thin_axis(image: Image) -> Image:
    """One slice stored as a volume is a picture."""
    if image.values.shape[2:] != (1,):
        return image
    return Image(image.values[..., 0], np.diag([*image.spacing[:2], 1]))


def _is_scattered(numbered: NDArray[np.uint16]) -> bool:
    """A label's voxels mostly lie beside their like. Those of one shade of grey do not."""
    counts = np.bincount(numbered.ravel())[1:]
    alike = numbered[1:][numbered[1:] == numbered[:-1]]
    shares = np.bincount(alike, minlength=len(counts) + 1)[1:] / counts
    return len(counts) > 8 and bool(np.median(shares) < 0.4)


def _boundary(mask: NDArray[np.bool_]) -> Mesh:
    """Smooth, yet every voxel's centre stays on its own side, so that thin parts survive."""
    mask = np.pad(mask, MARGIN)
    level = ndimage.gaussian_filter(mask.astype(np.float32), SMOOTHING) - 0.5
    level = np.where(mask, np.maximum(level, SIDE), np.minimum(level, -SIDE))
    grid = vtkImageData()
    grid.SetDimensions(*[*mask.shape, 1][:3])
    grid.GetPointData().SetScalars(numpy_to_vtk(level.ravel("F"), deep=True))
    contour = vtkContourFilter()
    contour.SetValue(0, 0)
    contour.ComputeNormalsOff()
    data = filtered(contour, grid)
    cells = data.GetPolys() if mask.ndim == 3 else data.GetLines()
    points = vtk_to_numpy(data.GetPoints().GetData())[:, : mask.ndim] - MARGIN
    return Mesh(points, np.array(vtk_to_numpy(cells.GetConnectivityArray())).reshape(-1, mask.ndim))


def _placed(mesh: Mesh, box: tuple[slice, ...], image: Image) -> Mesh:
    """In the world, and wound outwards or anticlockwise even if the grid's axes are left-handed."""
    points = image.positions(mesh.points + [each.start for each in box])
    enclosed = np.linalg.det((points - points.mean(axis=0))[mesh.cells]).sum()
    return Mesh(points, mesh.cells if enclosed > 0 else mesh.cells[:, ::-1])
