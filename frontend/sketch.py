"""A mesh cut down to what a browser draws with ease. Every point kept is one of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from compute.shapes.mesh import Kind, Mesh, Points, Specimen

Numbers = NDArray[np.intp]

BUDGETS: Mapping[Kind, int] = {"surface": 45_000, "curves": 20_000, "landmarks": 5_000}
"""Cells of each kind in one specimen on screen."""
FEWEST_SEGMENTS = 12
"""On a thinned curve. Past that, whole curves are left out instead."""


@dataclass(frozen=True, eq=False)
class Sketch:
    mesh: Mesh
    kept: Numbers
    """The number that each of its points has in the full mesh."""
    reduced: bool


def sketch_specimen(specimen: Specimen, budgets: Mapping[Kind, int] = BUDGETS) -> dict[str, Sketch]:
    """Objects of one kind share its budget, by their numbers of cells."""
    totals = cell_counts(specimen)
    return {
        name: sketch(mesh, ceil(budgets[mesh.kind] * len(mesh.cells) / totals[mesh.kind]))
        for name, mesh in specimen.items()
        if len(mesh.cells)
    }


def meshes_of(sketches: Mapping[str, Sketch]) -> dict[str, Mesh]:
    return {name: each.mesh for name, each in sketches.items()}


def by_object(specimen: Specimen, values: NDArray, axis: int = 0) -> dict[str, NDArray]:
    """Split values that run over `all_points(specimen)` along this axis."""
    ends = np.cumsum([len(mesh.points) for mesh in specimen.values()], dtype=int)
    return dict(zip(specimen, np.split(values, ends, axis=axis), strict=False))


def cell_counts(specimen: Specimen) -> dict[Kind, int]:
    totals: dict[Kind, int] = {}
    for mesh in specimen.values():
        totals[mesh.kind] = totals.get(mesh.kind, 0) + len(mesh.cells)
    return totals


def sketch(mesh: Mesh, budget: int) -> Sketch:
    """At most `budget` cells, or one thinned curve. None touches a missing point."""
    known = np.asarray(np.isfinite(mesh.points).all(axis=1))
    cells = mesh.cells[known[mesh.cells].all(axis=1)]
    if mesh.kind == "curves":
        cells = _onwards(cells)
    reduced = len(cells) > budget
    if reduced and mesh.kind == "surface":
        cells = _clustered(Mesh(mesh.points, cells), budget)
    elif reduced and mesh.kind == "curves":
        cells = _thinned(cells, budget)
    elif reduced:
        cells = cells[:: ceil(len(cells) / budget)]
    kept, renumbered = np.unique(cells, return_inverse=True)
    corners = renumbered.astype(np.int32).reshape(-1, cells.shape[1])
    return Sketch(Mesh(mesh.points[kept], corners), kept.astype(np.intp), reduced)


def stroke_starts(segments: NDArray[np.int32]) -> Numbers:
    """The segments that do not go on from the one before."""
    return np.flatnonzero(np.r_[True, segments[1:, 0] != segments[:-1, 1]][: len(segments)])


def _onwards(segments: NDArray[np.int32]) -> NDArray[np.int32]:
    """A curve that was reversed segment by segment is again one stroke."""
    backwards = np.flatnonzero(segments[:-1, 0] == segments[1:, 1])
    turned, both = segments.copy(), np.union1d(backwards, backwards + 1)
    turned[both] = segments[both, ::-1]
    return turned


def _thinned(segments: NDArray[np.int32], budget: int) -> NDArray[np.int32]:
    starts = stroke_starts(segments)
    lengths = np.diff(starts, append=len(segments))
    shares = np.minimum(lengths, np.maximum(lengths * budget // len(segments), FEWEST_SEGMENTS))
    # At random, since bundles and hatchings repeat themselves at regular strides.
    shuffled = np.random.default_rng(0).permutation(len(starts))
    chosen = np.sort(shuffled[: max(1, np.count_nonzero(shares[shuffled].cumsum() <= budget))])
    stroke = np.repeat(chosen, shares[chosen])
    place = np.arange(len(stroke)) - np.searchsorted(stroke, stroke)
    first, after = (
        starts[stroke] + (place + k) * lengths[stroke] // shares[stroke] for k in (0, 1)
    )
    return np.column_stack([segments[first, 0], segments[after - 1, 1]])


def _clustered(mesh: Mesh, budget: int) -> NDArray[np.int32]:
    """Merge the points in each box of a grid (Rossignac and Borrel), coarsening until it fits."""
    cells, used = mesh.cells, np.flatnonzero(np.bincount(mesh.cells.ravel()))
    points = mesh.points[used] - mesh.points[used].min(axis=0)
    area = Mesh(mesh.points, cells[:: ceil(len(cells) / 20_000)]).measures().mean() * len(cells)
    spacing = max(np.sqrt(2.8 * area / budget), points.max() * 1e-5) or 1.0
    stand_in = np.zeros(len(mesh.points), np.int32)
    while len(cells) > budget:
        stand_in[used] = used[_central_points(points / spacing)]
        cells = stand_in[mesh.cells]
        cells = cells[(cells != np.roll(cells, 1, axis=1)).all(axis=1)]
        spacing *= 1.05 * np.sqrt(len(cells) / budget)
    return cells


def _central_points(points: Points) -> Numbers:
    """For each point, the one nearest the mean of those in its unit box."""
    boxes = points.astype(np.int64)
    keys = np.ravel_multi_index(tuple(boxes.T), boxes.max(axis=0) + 1)
    _, box, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(box, axis) / counts for axis in points.T])
    order = np.argsort(box + np.sum((points - means[box]) ** 2, axis=1) / 4)
    return order[counts.cumsum() - counts][box]
