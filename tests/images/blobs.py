"""Synthetic images of a lopsided body, defined in the world so that any grid can sample them."""

import numpy as np

from compute.shapes.image import Image

LUMPS = np.array([[-5, 0, 0, 4.0], [3, 1, 0, 3.2], [5, 6, 1, 2.4], [-4, -5, 3, 2.0]])


def body(places, swelling=0.0):
    """About 1 inside and 0 outside. `swelling` widens the second lump."""
    lumps, dimension = LUMPS + np.outer([0, 1, 0, 0], [0, 0, 0, swelling]), places.shape[-1]
    gaps = np.linalg.norm(places[..., None, :] - lumps[:, :dimension], axis=-1) - lumps[:, 3]
    return 1 / (1 + np.exp(1.5 * gaps.min(axis=-1)))


def pictured(dimension=2, spacing=1.0, swelling=0.0, turn=0.0, shift=0.0):
    shape = np.round(np.array([30, 26, 18])[:dimension] / spacing).astype(int)
    grid = np.diag([*np.broadcast_to(spacing, dimension), 1.0])
    grid[:-1, -1] = -(shape - 1) * spacing / 2
    blank, rotation = Image(np.zeros(shape), grid), np.eye(dimension)
    rotation[:2, :2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    places = blank.positions(np.indices(shape).reshape(dimension, -1).T)
    return blank.with_values(body((places - shift) @ rotation, swelling))
