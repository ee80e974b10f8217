"""Level sets of images: closed surfaces, or in 2D outlines."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkContourFilter

from compute.files.contents import FileError
from compute.files.levels import without_strays
from compute.files.vtk import filtered
from compute.shapes.image import Image, threshold_of, without_gaps
from compute.shapes.mesh import Mesh

_OUTLINED_VOXELS = {2: 128**2, 3: 64**3}
_SMOOTHINGS = (0.5, 1, 1.5, 2, 3)
"""In voxels. The least that lifts the outline clear of the background's noise is used."""
_CLEAR = 5
"""In deviations of that noise."""


def zero_set(level: NDArray[np.floating], image: Image, first: NDArray[np.integer]) -> Mesh:
    """Where `level`, which starts at voxel `first` of the image, changes sign.

    It is wound outwards or anticlockwise even if the grid's axes are left-handed.
    """
    grid = vtkImageData()
    grid.SetDimensions(*[*level.shape, 1][:3])
    grid.GetPointData().SetScalars(numpy_to_vtk(level.ravel("F"), deep=True))
    contour = vtkContourFilter()
    contour.SetValue(0, 0)
    contour.ComputeNormalsOff()
    data = filtered(contour, grid)
    stored = data.GetPolys() if level.ndim == 3 else data.GetLines()
    cells = np.array(vtk_to_numpy(stored.GetConnectivityArray())).reshape(-1, level.ndim)
    points = image.positions(vtk_to_numpy(data.GetPoints().GetData())[:, : level.ndim] + first)
    enclosed = np.linalg.det((points - points.mean(axis=0))[cells]).sum()
    return Mesh(points, cells if enclosed > 0 else cells[:, ::-1])


def outlined(image: Image) -> Mesh:
    """The image on the border between its dark and its bright parts, which stands in for it."""
    share = image.values.size / _OUTLINED_VOXELS[image.dimension]
    small = without_gaps(image).shrunk((1.5 * share * image.voxel_volume) ** (1 / image.dimension))
    if min(small.values.shape) < 2:
        raise FileError("is one voxel thick", "Save a slice as a 2D image.")
    if small.values.min() == small.values.max():
        raise FileError("is blank: all its voxels have one value", "Leave it out.")
    level = _level(small.with_values(without_strays(small.values.astype(np.float64))))
    outline = zero_set(level, small, np.array(-2))
    return Mesh(outline.points, outline.cells, image)


def _level(image: Image) -> NDArray[np.floating]:
    """Positive in the bright parts, on the image's grid with two voxels more on every side."""
    background, levels = image.background, []
    padded = np.pad(image.values, 2, constant_values=background)
    for smoothing in _SMOOTHINGS:
        smooth = ndimage.gaussian_filter(padded, smoothing)
        levels.append(smooth - (threshold := threshold_of(smooth)))
        spread = np.abs(ndimage.gaussian_filter(image.values, smoothing) - background)
        noise = 1.4826 * image.with_values(spread).background
        if abs(threshold - background) >= _CLEAR * noise:
            return levels[-1]
    return levels[0]  # What fills the border is anatomy, not noise.
