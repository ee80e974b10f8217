"""Where a specimen is and how large, by area or length so that vertex density does not count."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.shapes.mesh import Mesh, Points

Array = NDArray[np.float64]


class Extent(NamedTuple):
    centre: Array
    radius: float
    """The root mean square distance from the centre."""

    def normalise(self, points: Points) -> Points:
        """Centred, of radius 1, and rounded so that no change of unit can break a tie."""
        return ((points - self.centre) / self.radius).astype(np.float32).astype(np.float64)


def cell_weights(meshes: Sequence[Mesh]) -> list[Array]:
    """Each cell's share of the whole. Areas and lengths do not add, so kinds count equally."""
    measures = [mesh.measures() for mesh in meshes]
    totals = dict.fromkeys((mesh.kind for mesh in meshes), 0.0)
    for mesh, each in zip(meshes, measures, strict=True):
        totals[mesh.kind] += each.sum()
    return [each / (totals[m.kind] * len(totals)) for m, each in zip(meshes, measures, strict=True)]


def extent_of(objects: Iterable[Mesh]) -> Extent:
    """Exact: over a cell of k corners v, the mean of |x|² is (Σ|v|² + |Σv|²) / (k (k + 1))."""
    meshes = list(objects)
    origin = meshes[0].points[meshes[0].cells[0, 0]]
    first, second = np.zeros(len(origin)), 0.0
    for mesh, weights in zip(meshes, cell_weights(meshes), strict=True):
        corners, k = (mesh.points - origin)[mesh.cells], mesh.cells.shape[1]
        sums = corners.sum(axis=1)
        first += weights @ sums / k
        second += weights @ ((corners**2).sum(axis=(1, 2)) + (sums**2).sum(axis=1)) / (k * (k + 1))
    return Extent(origin + first, float(np.sqrt(np.maximum(second - first @ first, 0))))
