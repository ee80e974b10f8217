"""A deformation applied to an image, and the change of volume that it makes."""

import numpy as np

from compute.deformation.lattice import Lattice, reversed_phase
from compute.deformation.model import Deformation, Momenta
from compute.deformation.sampling import Reading
from compute.deformation.shooting import carrying, end_of
from compute.shapes.image import Image


class Warp:
    """The deformations of one image's grid. Each method takes one subject's momenta."""

    def __init__(self, deformation: Deformation, image: Image) -> None:
        self._deformation, self._image = deformation, image
        self._lattice = Lattice(deformation.frame, image)

    def moves(self, momenta: Momenta, inverse: bool = False) -> np.ndarray:
        """How far the map, or its inverse, takes each voxel: (axis, *shape), in voxels."""
        start, scheme = self._deformation.start(momenta), self._deformation.scheme
        phase = reversed_phase(end_of(start, scheme).phase) if inverse else start.phase
        return self._lattice.moves(end_of(carrying(phase, self._lattice.nodes), scheme))[0]

    def image(self, momenta: Momenta) -> Image:
        moves = self.moves(momenta, inverse=True)
        places = moves + np.indices(moves.shape[1:], moves.dtype)
        return self._image.with_values(
            Reading(self._image.values.astype(moves.dtype), places).values
        )

    def jacobian(self, momenta: Momenta) -> Image:
        """At each voxel of the undeformed image, the factor by which its volume grows."""
        slopes = np.array([np.gradient(move) for move in self.moves(momenta)])
        for axis in range(len(slopes)):
            slopes[axis, axis] += 1
        if len(slopes) == 2:
            return self._image.with_values(
                slopes[0, 0] * slopes[1, 1] - slopes[0, 1] * slopes[1, 0]
            )
        return self._image.with_values(
            (slopes[0] * np.cross(slopes[1], slopes[2], axis=0)).sum(axis=0)
        )
