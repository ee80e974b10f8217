"""Images: values on a regular grid that is placed in space."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Coordinates = NDArray[np.float64]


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

    @property
    def voxel_volume(self) -> float:
        return float(abs(np.linalg.det(self.voxel_to_world)))

    @property
    def background(self) -> float:
        """The median value on the border."""
        sides = [self.values.take([0, -1], axis).ravel() for axis in range(self.dimension)]
        return float(np.median(np.concatenate(sides)))

    def roughness(self, blur: float) -> float:
        """The integral of the squared gradient, after a Gaussian blur of this deviation."""
        from scipy.ndimage import gaussian_filter

        values = gaussian_filter(self.values.astype(np.float32), blur / self.spacing)
        rises = [(np.diff(values, axis=a) ** 2).sum() / h**2 for a, h in enumerate(self.spacing)]
        return float(sum(rises)) * self.voxel_volume

    def positions(self, indices: NDArray[np.number]) -> Coordinates:
        """Where these voxel indices, whole or not, lie in the world."""
        return (
            np.asarray(indices, float) @ self.voxel_to_world[:-1, :-1].T
            + self.voxel_to_world[:-1, -1]
        )

    def corners(self) -> Coordinates:
        ends = [(0, count - 1) for count in self.values.shape]
        return self.positions(np.array(list(itertools.product(*ends))))

    def with_values(self, values: NDArray[np.number]) -> "Image":
        return Image(values.reshape(self.values.shape), self.voxel_to_world)

    def regridded(self, values: NDArray[np.number]) -> "Image":
        """Other values, on a grid of their own size that has the same corners."""
        steps = (np.array(self.values.shape) - 1) / (np.array(values.shape) - 1)
        return Image(values, self.voxel_to_world * [*steps, 1])

    def shrunk(self, spacing: float) -> "Image":
        """With whole blocks of voxels averaged, as far as they are no larger than `spacing`."""
        largest = np.maximum(np.array(self.values.shape) // 2, 1)
        factors = np.clip((spacing / self.spacing + 1e-6).astype(int), 1, largest)
        if factors.max() == 1:
            return self
        counts = self.values.shape // factors
        blocks = self.values[tuple(map(slice, counts * factors))]
        blocks = blocks.reshape(np.stack([counts, factors], axis=1).ravel())
        block_to_voxel = np.diag([*factors, 1.0])
        block_to_voxel[:-1, -1] = (factors - 1) / 2
        values = blocks.mean(axis=tuple(range(1, blocks.ndim, 2)), dtype=np.float32)
        return Image(values, self.voxel_to_world @ block_to_voxel)

    def resampled(self, shape: Sequence[int], voxel_to_world: NDArray[np.float64]) -> "Image":
        """By cubic splines, with the background wherever this image does not reach."""
        from scipy.ndimage import affine_transform

        near = self.shrunk(float(np.linalg.norm(voxel_to_world[:-1, :-1], axis=0).min()))
        values, mapping = near.values, np.linalg.solve(near.voxel_to_world, voxel_to_world)
        whole = np.allclose(mapping, mapping.round(), atol=1e-4)
        found = affine_transform(
            values.astype(np.float32),
            (mapping.round() if whole else mapping)[:-1],
            output_shape=tuple(shape),
            order=0 if whole else 3,
            mode="grid-constant",
            cval=near.background,
        )
        return Image(found.clip(values.min(), values.max()), voxel_to_world)


def without_gaps(image: Image) -> Image:
    """With the lowest value wherever there is no finite one, as outside a mask."""
    finite = np.isfinite(image.values)
    if finite.all():
        return image
    lowest = image.values[finite].min() if finite.any() else 0
    return image.with_values(np.where(finite, image.values, lowest))


def threshold_of(values: NDArray[np.number]) -> float:
    """Between dark and bright: halfway between their means (Ridler and Calvard, 1978)."""
    threshold = values.mean()
    for _ in range(20):
        bright = values > threshold
        threshold = (values[bright].mean() + values[~bright].mean()) / 2
    return float(threshold)
