"""What each subject's deformation does inside a template image: tensor-based morphometry."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from compute.deformation.images import Warp
from compute.deformation.lattice import counts_at
from compute.deformation.model import Deformation
from compute.shapes.image import Image, threshold_of
from compute.statistics.space import Array

_NODES_PER_WIDTH = {2: 8, 3: 4}
"""By dimension. A deformation has no finer detail."""
_TINY = 1e-6


class Interior(NamedTuple):
    inside: Image
    """True at the nodes that are tested, on a grid with the template's corners."""
    log_size: Array  # (subject, node inside, 1): the log of the Jacobian determinant

    def spread(self, values: Array, outside: float) -> Array:
        """Onto the whole grid."""
        whole = np.full(self.inside.values.shape, outside, float)
        whole[self.inside.values.astype(bool)] = values
        return whole


def interior_of(template: Image, deformation: Deformation, momenta: Array) -> Interior:
    """The object with its cavities and a rim of one node. Nothing shows how empty space moves."""
    counts = counts_at(template, deformation.width / _NODES_PER_WIDTH[template.dimension])
    grid, edge = template.regridded(np.zeros(counts)), threshold_of(template.values)
    voxels = np.argwhere((template.values > edge) != (template.background > edge))
    nearest = np.rint(voxels * template.spacing / grid.spacing).astype(int)
    inside = np.zeros(counts, bool)
    inside[tuple(nearest.T)] = True
    inside = ndimage.binary_fill_holes(ndimage.binary_dilation(inside))
    warp = Warp(deformation, grid)
    ratios = np.array([warp.jacobian(each).values[inside] for each in momenta], float)
    return Interior(grid.with_values(inside), np.log(ratios.clip(_TINY))[..., None])
