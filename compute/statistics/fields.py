"""What each subject's deformation does at the template's vertices: moves them, and resizes."""

from typing import NamedTuple

import numpy as np

from compute.deformation.model import Deformation
from compute.shapes.mesh import Mesh, Points, Specimen, all_points
from compute.statistics.space import Array
from compute.statistics.superposition import resistant_fit, small_motions

_STEP = 0.02
"""Of the finite differences that give the Jacobian, in deformation widths."""
_MOST_CLASHES = 0.02
"""The share of a surface's edges that may be wound against a neighbour, as at seams."""
_TINY = 1e-12


class Fields(NamedTuple):
    """Of one object. Both are (subject, vertex, channel)."""

    displacement: Array
    """Along the outward normal if there is one, as sliding changes no shape. Else a vector."""
    log_size: Array
    """The log ratio of the area or length around a vertex, or of the space around a landmark."""


def fields_of(
    template: Specimen, deformation: Deformation, momenta: Array, align: str = "none"
) -> list[Fields]:
    """One for each object. What the alignment removed is removed again, resistantly."""
    meshes = list(template.values())
    fields = [_measured(mesh, deformation, momenta) for mesh in meshes]
    if align == "none":
        return fields
    points, scaling = all_points(template), align == "similarity"
    centre, unit = points.mean(axis=0), points.std(axis=0).max()
    motions = [_channels(m, small_motions((m.points - centre) / unit, scaling)) for m in meshes]
    totals = {m.kind: sum(o.measures().sum() for o in meshes if o.kind == m.kind) for m in meshes}
    shares = [_around(m, m.measures()) / m.cells.shape[1] / totals[m.kind] for m in meshes]
    amounts = resistant_fit([each.displacement for each in fields], motions, shares)
    growth = amounts[:, -1, None, None] / unit * scaling
    return [
        Fields(
            moves - np.tensordot(amounts, motion, (1, 2)),
            log_size - growth * (mesh.cells.shape[1] - 1 or mesh.dimension),
        )
        for mesh, (moves, log_size), motion in zip(meshes, fields, motions, strict=True)
    ]


def _measured(mesh: Mesh, deformation: Deformation, momenta: Array) -> Fields:
    carried = deformation.carry(momenta, mesh.points)
    moves = _channels(mesh, (carried - mesh.points).transpose(1, 2, 0)).transpose(2, 0, 1)
    if mesh.kind == "landmarks":
        ratios = jacobians(mesh.points, deformation, momenta)
    else:
        before = _around(mesh, mesh.measures())
        after = np.stack([_around(mesh, mesh.moved_to(each).measures()) for each in carried])
        ratios = np.divide(after, before, out=np.ones_like(after), where=before > 0)
    return Fields(moves, np.log(np.maximum(ratios, _TINY))[..., None])


def _channels(mesh: Mesh, vectors: Array) -> Array:
    """(vertex, channel, any) from (vertex, axis, any)."""
    normals = outward_normals(mesh)
    return vectors if normals is None else normals[:, None] @ vectors


def jacobians(points: Points, deformation: Deformation, momenta: Array) -> Array:
    """(subject, point): the factor by which each deformation enlarges the space at the points."""
    dimension, step = points.shape[1], _STEP * deformation.width
    around = points[:, None] + step * np.stack([np.eye(dimension), -np.eye(dimension)])[:, None]
    ends = deformation.carry(momenta, around.reshape(-1, dimension)).reshape(-1, *around.shape)
    return np.linalg.det((ends[:, 0] - ends[:, 1]) / (2 * step))


def outward_normals(mesh: Mesh) -> Points | None:
    """Of a surface or a closed plane curve, if wound one way. An open one's convex side is out."""
    if not _has_sides(mesh):
        return None
    vectors = mesh.vectors() if mesh.kind == "surface" else mesh.vectors()[:, ::-1] * (1, -1)
    spokes = mesh.centres() - np.average(mesh.centres(), axis=0, weights=mesh.measures())
    normals = np.column_stack([_around(mesh, axis) for axis in vectors.T])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return normals / np.where(lengths > 0, lengths, 1) * np.copysign(1, (vectors * spokes).sum())


def _has_sides(mesh: Mesh) -> bool:
    if mesh.kind == "curves":
        return mesh.dimension == 2 and np.array_equal(*np.sort(mesh.cells, axis=0).T)
    edges = mesh.cells.astype(np.int64) * len(mesh.points) + np.roll(mesh.cells, 1, axis=1)
    return mesh.kind == "surface" and len(np.unique(edges)) >= (1 - _MOST_CLASHES) * edges.size


def _around(mesh: Mesh, values: Array) -> Array:
    """At each vertex, the sum of the values of its cells."""
    sums = np.bincount(mesh.cells.ravel(), values.repeat(mesh.cells.shape[1]), len(mesh.points))
    return sums.astype(float)
