"""Repairs of one curve or surface that leave no doubt about what was meant."""

from typing import NamedTuple

import numpy as np

from compute.preparation.layout import counted
from compute.preparation.topology import (
    Numbers,
    components,
    first_equal_rows,
    pieces_of,
    sides_of,
    without_unused_points,
)
from compute.shapes.mesh import Mesh

MOST_BROKEN_CELLS = 0.01
"""The share of cells that may be cut away around NaN points."""
FLATTEST_CELL = 1e-10
"""As a share of the mean area or length."""
LARGEST_SPECK = 0.005
"""As a share of the largest piece's area or length."""
MOST_SPECKS = 0.05
"""Small pieces that together pass this share of the whole are the anatomy, not dirt."""
CELL_NAMES = {"curves": "segment", "surface": "triangle"}
MEASURE_NAMES = {"curves": "length", "surface": "area"}


class Repair(NamedTuple):
    """`fault` continues a sentence that begins with the object's name."""

    mesh: Mesh
    code: str
    fault: str
    repair: str


def repairs_of(mesh: Mesh) -> list[Repair]:
    """The repairs that the mesh needs, in order. The last holds the repaired mesh."""
    repairs: list[Repair] = []
    for step in (
        _unused_points,
        _duplicate_points,
        _empty_cells,
        _flaps,
        _duplicate_cells,
        _specks,
    ):
        if repair := step(mesh):
            mesh = without_unused_points(repair.mesh)
            repairs.append(repair._replace(mesh=mesh))
    return repairs


def cut_out_broken_points(mesh: Mesh) -> Repair | None:
    """Remove NaN and infinite points with their cells, if there are some and the hole is small."""
    broken = ~np.asarray(np.isfinite(mesh.points).all(axis=1))
    lost = np.asarray(broken[mesh.cells].any(axis=1))
    if not broken.any() or lost.sum() > MOST_BROKEN_CELLS * len(lost):
        return None
    return Repair(
        without_unused_points(Mesh(mesh.points, mesh.cells[~lost])),
        "not-finite",
        f"has {counted(broken.sum(), 'point')} with a NaN or infinite coordinate.",
        f"Removed, with the {counted(lost.sum(), CELL_NAMES[mesh.kind])} attached.",
    )


def _unused_points(mesh: Mesh) -> Repair | None:
    unused = len(mesh.points) - int(np.count_nonzero(np.bincount(mesh.cells.ravel())))
    fault = f"has {counted(unused, 'point')} in no {CELL_NAMES[mesh.kind]}."
    return Repair(mesh, "unused-points", fault, "Removed.") if unused else None


def _duplicate_points(mesh: Mesh) -> Repair | None:
    firsts = first_equal_rows(mesh.points)
    if (firsts == np.arange(len(firsts))).all():
        return None
    if mesh.kind == "curves":
        firsts = _curve_joints(mesh, firsts)
    merged = len(firsts) - len(np.unique(firsts))
    fault = f"has {counted(merged, 'duplicate vertex', 'duplicate vertices')}."
    welded = Mesh(mesh.points, firsts[mesh.cells].astype(np.int32))
    return Repair(welded, "duplicate-vertices", fault, "Merged.") if merged else None


def _curve_joints(mesh: Mesh, places: Numbers) -> Numbers:
    """Merge a point with its repeat, and one curve's end with the next one's start.

    Curves that cross or meet head on stay apart, unless the file holds only loose segments.
    """
    empty = places[mesh.cells[:, 0]] == places[mesh.cells[:, 1]]
    labels = components(len(places), *mesh.cells[empty].T)
    joints = np.unique(labels, return_index=True)[1][labels]
    ends = np.flatnonzero(np.bincount(joints[mesh.cells[~empty]].ravel()) == 1)
    ends = ends[np.bincount(places[ends])[places[ends]] == 2]
    pairs = ends[np.argsort(places[ends], kind="stable")].reshape(-1, 2)
    starts = np.isin(pairs, joints[mesh.cells[~empty, 0]])
    pairs = pairs[(starts[:, 0] != starts[:, 1]) | (len(places) == mesh.cells.size)]
    joined = np.arange(len(places))
    joined[pairs[:, 1]] = pairs[:, 0]
    return joined[joints]


def _empty_cells(mesh: Mesh) -> Repair | None:
    measures = mesh.measures()
    empty = measures <= FLATTEST_CELL * measures.mean()
    if not empty.any():
        return None
    fault = f"has {counted(empty.sum(), CELL_NAMES[mesh.kind])} of zero {MEASURE_NAMES[mesh.kind]}."
    return Repair(Mesh(mesh.points, mesh.cells[~empty]), "zero-area-cells", fault, "Removed.")


def _flaps(mesh: Mesh) -> Repair | None:
    """Triangles back to back. Unlike a repeat on a surface, they give no edge an odd count."""
    firsts = first_equal_rows(np.sort(mesh.cells, axis=1))
    flaps = np.bincount(firsts)[firsts] == 2
    if mesh.kind != "surface" or not 0 < flaps.mean() <= MOST_SPECKS:
        return None
    seams = sides_of(mesh).seam
    odd = (np.bincount(seams)[seams] % 2).reshape(-1, 3).sum(axis=1)
    regions = pieces_of(Mesh(mesh.points, mesh.cells[flaps]))
    flaps[flaps] = (np.bincount(regions, odd[flaps]) == 0)[regions]
    fault = f"has {counted(flaps.sum(), 'triangle')} back to back, in flaps of no thickness."
    rest = Mesh(mesh.points, mesh.cells[~flaps])
    return Repair(rest, "flaps", fault, "Removed.") if flaps.any() else None


def _duplicate_cells(mesh: Mesh) -> Repair | None:
    again = first_equal_rows(np.sort(mesh.cells, axis=1)) != np.arange(len(mesh.cells))
    if not again.any():
        return None
    fault = f"repeats {counted(again.sum(), CELL_NAMES[mesh.kind])}."
    return Repair(Mesh(mesh.points, mesh.cells[~again]), "duplicate-cells", fault, "Kept once.")


def _specks(mesh: Mesh) -> Repair | None:
    pieces = pieces_of(mesh)
    sizes = np.bincount(pieces, mesh.measures())
    specks = sizes < LARGEST_SPECK * sizes.max()
    share = sizes[specks].sum() / sizes.sum()
    if not specks.any() or share > MOST_SPECKS:
        return None
    fault = (
        f"has {counted(specks.sum(), 'detached speck')}, "
        f"{100 * share:.2g}% of its {MEASURE_NAMES[mesh.kind]}."
    )
    return Repair(Mesh(mesh.points, mesh.cells[~specks[pieces]]), "specks", fault, "Removed.")
