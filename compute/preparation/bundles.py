"""Streamlines arrive in either direction. Combing makes those of one bundle run the same way.

A curve is described by its chord ∫ dx and by the area that it sweeps, ∫ (x - centre) ∧ dx, which
tells the way round a U whose ends nearly meet. Both change sign with its direction, so in a bundle
they lie along one axis, on either side of zero.
"""

import numpy as np

from compute.preparation.extent import extent_of
from compute.preparation.topology import Mask, Numbers, sums_by
from compute.shapes.mesh import Mesh

MOST_DIRECTED_CURVES = 20
"""Among more curves than this, none is taken to have a counterpart in another subject."""
LEAST_COHERENCE = 0.5
"""The mean squared cosine with that axis. Curves that run every way keep their directions."""


def are_many_curves(mesh: Mesh, pieces: Numbers) -> bool:
    return mesh.kind == "curves" and int(pieces.max()) >= MOST_DIRECTED_CURVES


def against_the_grain(mesh: Mesh, pieces: Numbers) -> Mask | None:
    """The curves to reverse, or None if this is no bundle."""
    if mesh.dimension != 3 or not are_many_curves(mesh, pieces):
        return None
    extent, steps = extent_of([mesh]), mesh.vectors()
    arms = (mesh.centres() - extent.centre) / extent.radius
    courses = sums_by(pieces, np.c_[steps, np.cross(arms, steps)])
    courses /= np.maximum(np.linalg.norm(courses, axis=1), np.finfo(float).tiny)[:, None]
    coherences, axes = np.linalg.eigh(courses.T @ courses / len(courses))
    grain = axes[:, -1] * np.sign(axes[np.abs(axes[:, -1]).argmax(), -1])
    return courses @ grain < 0 if coherences[-1] > LEAST_COHERENCE else None


def stored_in_order(mesh: Mesh, pieces: Numbers) -> Mesh:
    """With cells and points numbered in the direction that each curve now runs."""
    starts, ends = mesh.cells.T
    cells = mesh.cells[np.lexsort((np.where(starts < ends, starts, -starts), pieces))]
    used, firsts, places = np.unique(cells.ravel(), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return Mesh(mesh.points[used[order]], np.argsort(order).astype(np.int32)[places].reshape(-1, 2))
