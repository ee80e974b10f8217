"""Rigid poses refined on grey levels. An outline jumps where a faint part crosses its threshold.

Each round takes one Gauss-Newton step for every image, with the slopes of their common target.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from compute.kernels.threads import parallel_map
from compute.preparation.extent import Array
from compute.shapes.image import Image

_ROUNDS, _SETTLED, _LONGEST_STEP = 15, 0.02, 1.5  # the last two in voxels of the grid


def refining_motions(images: Sequence[Image], reference: Image | None, grid: Image) -> Array:
    """For each image, the rigid motion that brings it closest to the reference or to their mean."""
    from scipy.linalg import expm
    from scipy.ndimage import affine_transform, gaussian_filter

    def blurred(image: Image) -> tuple[Image, float]:
        values = gaussian_filter(image.values, grid.spacing.max() / image.spacing, mode="nearest")
        return image.with_values(values), image.background

    def seen(source: tuple[Image, float], motion: Array) -> Array:
        image, ground = source
        mapping = np.linalg.solve(motion @ image.voxel_to_world, grid.voxel_to_world)
        options = {"order": 1, "mode": "grid-constant", "cval": ground}
        return affine_transform(image.values, mapping[:-1], output_shape=shape, **options).ravel()

    shape, still = grid.values.shape, np.eye(grid.dimension + 1)
    sources, motions = parallel_map(blurred, images), np.tile(still, (len(images), 1, 1))
    fixed, twists = seen(blurred(reference), still) if reference else None, _twists(grid)
    places = grid.positions(np.indices(shape).reshape(grid.dimension, -1).T)
    flows = twists[:, :-1, :-1] @ places.T + twists[:, :-1, -1:]
    for _ in range(_ROUNDS):
        views = np.array(parallel_map(lambda s: seen(sources[s], motions[s]), range(len(images))))
        target = views.mean(axis=0) if fixed is None else fixed
        slopes = np.reshape(np.gradient(target.reshape(shape), *grid.spacing), flows.shape[1:])
        effects = (flows * slopes).sum(axis=1)
        normal = effects @ effects.T
        normal += (1e-3 * normal.trace() + 1e-30) * np.eye(len(normal))  # holds a round shape still
        steps = np.linalg.solve(normal, effects @ (views - target).T).T
        sizes = np.linalg.norm(steps, axis=1, keepdims=True) / grid.spacing.max()
        motions[:] = (
            expm(np.tensordot(steps / np.maximum(sizes / _LONGEST_STEP, 1), twists, 1)) @ motions
        )
        if sizes.max() < _SETTLED:
            break
    return motions


def _twists(grid: Image) -> Array:
    """Unit shifts, and turns about the grid's centre that move its inner parts about as far."""
    size, corners = grid.dimension + 1, grid.corners()
    centre, twists = corners.mean(axis=0), []
    reach = np.linalg.norm(corners[0] - centre) / 3
    for i, j in itertools.combinations(range(size), 2):
        twist = np.zeros((size, size))
        twist[i, j] = 1
        if j < grid.dimension:
            twist = (twist - twist.T) / reach
            twist[:-1, -1] = -twist[:-1, :-1] @ centre
        twists.append(twist)
    return np.array(twists)
