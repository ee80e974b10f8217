"""Images: values on a regular grid that is placed in space."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from compute.shapes.mesh import Points


@dataclass(frozen=True, eq=False)
class Image:
    values: NDArray[np.number]  # (i, j) or (i, j, k); a picture's i runs along its width
    voxel_to_world: NDArray[np.float64]  # (axis + 1, axis + 1); the world of a volume is RAS

    @property
    def dimension(self) -> int:
        return self.values.ndim

    @property
    def spacing(self) -> NDArray[np.float64]:
        return np.linalg.norm(self.voxel_to_world[:-1, :-1], axis=0)

    def positions(self, indices: Points) -> Points:
        """Where these voxel indices, whole or not, lie in the world."""
        return indices @ self.voxel_to_world[:-1, :-1].T + self.voxel_to_world[:-1, -1]
