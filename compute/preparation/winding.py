"""One winding for a mesh, whichever way its file had it.

Neighbouring cells are made to agree. A closed piece then faces outward (an outline runs
anticlockwise), or inward if it lines a cavity. An open piece has no inside: it faces away from its
own centre until `agreeing` compares it with the other subjects.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compute.kernels.threads import parallel_map
from compute.preparation.bundles import against_the_grain, are_many_curves, stored_in_order
from compute.preparation.extent import Array, extent_of
from compute.preparation.topology import (
    Mask,
    Numbers,
    Sides,
    components,
    pieces_of,
    sides_of,
    sums_by,
)
from compute.shapes.mesh import Mesh

WIDEST_GAP = 0.02
"""A piece is closed when its normals or tangents cancel to this share of its area or length."""
MOST_CONTAINERS = 16
"""Cavities are looked for in this many of the largest pieces."""
CLEAR_DISAGREEMENT = -0.2
"""A mean cosine between a piece's normals or tangents and those nearest in another subject."""


class Wound(NamedTuple):
    mesh: Mesh
    turned: float
    """The share of cells that were turned over."""
    one_sided: bool
    """Part of it is like a Möbius band, which no winding makes consistent."""


def wind(mesh: Mesh) -> Wound:
    sides = sides_of(mesh)
    sheets, turn, one_sided = _sheets(sides, len(mesh.cells))
    sides = sides._replace(sense=np.where(turn[sides.cell], -sides.sense, sides.sense))
    if mesh.kind == "surface":
        over, bodies = _join_sheets(turned(mesh, turn), sides, sheets)
        pieces = bodies[sheets]
    else:
        over = np.bincount(sheets, np.where(turn, 1, -1) * mesh.measures()) > 0
        pieces = pieces_of(mesh)
    turn ^= over[sheets]
    turn ^= _inside_out(turned(mesh, turn), pieces)[pieces]
    if (backward := against_the_grain(turned(mesh, turn), pieces)) is None:
        return Wound(turned(mesh, turn), float(turn.mean()), one_sided)
    turn ^= backward[pieces]
    return Wound(stored_in_order(turned(mesh, turn), pieces), float(turn.mean()), one_sided)


def turned(mesh: Mesh, which: Mask) -> Mesh:
    """With those cells reversed. A triangle starts at its lowest corner, so it has one spelling."""
    cells = np.where(which[:, None], mesh.cells[:, ::-1], mesh.cells)
    if mesh.kind == "surface":
        cells = np.take_along_axis(cells, (cells.argmin(axis=1)[:, None] + np.arange(3)) % 3, 1)
    return Mesh(mesh.points, cells)


def reflected(mesh: Mesh) -> Mesh:
    """Mirrored in x = 0, with what faced outward still facing outward."""
    image = mesh.moved_to(mesh.points * [-1, 1, 1][: mesh.dimension])
    if mesh.kind == "surface":
        return Mesh(image.points, mesh.cells[:, ::-1])
    if not _can_enclose(mesh):
        return image
    pieces = pieces_of(mesh)
    return turned(image, _closed(mesh, pieces)[pieces])


def agreeing(meshes: Sequence[Mesh], guide: Mesh, *, by_majority: bool) -> list[Mask]:
    """The cells to turn in each aligned mesh so that its open pieces face as the guide's do.

    `by_majority` first turns each piece of the guide the way that most subjects have it.
    """
    from compute.shapes.distance import CellTree

    tree, guide_pieces, guide_directions = CellTree(guide), _units(guide), directions(guide)

    def compare(mesh: Mesh) -> tuple[Numbers, Mask, Numbers, Array]:
        pieces, measures = _units(mesh), mesh.measures()
        free = _undecided(mesh, pieces)[pieces]
        asked = Mesh(mesh.points, mesh.cells[free])
        nearest = tree.closest(asked.centres())[1]
        cosines = (directions(asked) * guide_directions[nearest]).sum(axis=1)
        weights = measures[free] / np.bincount(pieces, measures)[pieces[free]]
        return pieces, free, guide_pieces[nearest], weights * cosines

    comparisons, count = parallel_map(compare, meshes), guide_pieces.max() + 1
    votes = sum(np.bincount(met, scores, count) for _, _, met, scores in comparisons)
    signs = np.where(by_majority & np.less(votes, 0), -1, 1)
    return [
        (np.bincount(pieces[free], signs[met] * scores, len(pieces)) < CLEAR_DISAGREEMENT)[pieces]
        for pieces, free, met, scores in comparisons
    ]


def directions(mesh: Mesh) -> Array:
    """Unit normals or tangents, and zero for a cell of no size."""
    vectors = mesh.vectors()
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1), np.finfo(float).tiny)[:, None]


def _sheets(sides: Sides, count: int) -> tuple[Numbers, Mask, bool]:
    """Group cells across seams that exactly two share, and say which to turn to agree.

    Each cell is two nodes, as it is and turned over. A two-sided sheet makes two components.
    """
    shared = np.flatnonzero(np.bincount(sides.seam)[sides.seam] == 2)
    left, right = shared[np.argsort(sides.seam[shared], kind="stable")].reshape(-1, 2).T
    first = sides.cell[left]
    second = sides.cell[right] + count * (sides.sense[left] == sides.sense[right])
    others = (np.concatenate([first, second]).reshape(2, -1) + count) % (2 * count)
    labels = components(2 * count, np.r_[first, others[0]], np.r_[second, others[1]])
    as_is, over = labels.reshape(2, count)
    sheets = np.unique(np.minimum(as_is, over), return_inverse=True)[1]
    return sheets, as_is > over, bool((as_is == over).any())


def _join_sheets(mesh: Mesh, sides: Sides, sheets: Numbers) -> tuple[Mask, Numbers]:
    """Across seams of three or more cells: which sheets to turn, and the body each belongs to.

    Largest first, a sheet is turned to close the borders that the earlier ones left open.
    """
    borders = defaultdict[int, Counter[int]](Counter)
    for side in np.flatnonzero(np.bincount(sides.seam)[sides.seam] > 2):
        borders[sheets[sides.cell[side]]][sides.seam[side]] += sides.sense[side]
    turn, areas = _bulges(mesh, sheets) < 0, np.bincount(sheets, mesh.measures())
    net, owners, links = Counter[int](), dict[int, int](), [(0, 0)]
    for sheet in sorted(borders, key=lambda each: -areas[each]):
        border = {seam: sense for seam, sense in borders[sheet].items() if sense}
        if clash := sum(net[seam] * sense for seam, sense in border.items()):
            turn[sheet] = clash > 0
        for seam, sense in border.items():
            net[seam] += -sense if turn[sheet] else sense
            links.append((sheet, owners.setdefault(seam, sheet)))
    return turn, components(len(turn), *np.array(links).T)


def _inside_out(mesh: Mesh, pieces: Numbers) -> Mask:
    closed = _closed(mesh, pieces)
    inward = _bulges(mesh, pieces) < 0
    if mesh.kind == "curves":
        inward &= closed
    if not _can_enclose(mesh) or closed.sum() < 2:
        return inward
    return inward ^ _cavities(mesh, pieces, closed)


def _bulges(mesh: Mesh, pieces: Numbers) -> Array:
    """Each piece's signed volume, or a curve's signed area, about its own centre.

    Where that says nothing (a flat sheet, a loop in space) the normal's largest component decides.
    """
    measures, centres, vectors = mesh.measures(), mesh.centres(), mesh.vectors()
    sizes = np.maximum(np.bincount(pieces, measures), np.finfo(float).tiny)
    arms = centres - (sums_by(pieces, centres * measures[:, None]) / sizes[:, None])[pieces]
    if mesh.dimension == 2:
        return sums_by(pieces, arms[:, :1] * vectors[:, 1:] - arms[:, 1:] * vectors[:, :1])[:, 0]
    normals = sums_by(pieces, vectors if mesh.kind == "surface" else np.cross(arms, vectors))
    leading = normals[np.arange(len(normals)), np.abs(normals).argmax(axis=1)]
    if mesh.kind == "curves":
        return leading
    volumes = np.bincount(pieces, (arms * vectors).sum(axis=1))
    return np.where(np.abs(volumes) > 1e-6 * sizes**1.5, volumes, leading)


def _cavities(mesh: Mesh, pieces: Numbers, closed: Mask) -> Mask:
    """The closed pieces that lie wholly inside an odd number of others."""
    normalised = mesh.moved_to(extent_of([mesh]).normalise(mesh.points))
    sizes, centres = np.bincount(pieces, mesh.measures()), normalised.centres()
    cavities = np.zeros(len(sizes), bool)
    for container in np.argsort(-sizes * closed)[: min(MOST_CONTAINERS, closed.sum() - 1)]:
        wall = Mesh(normalised.points, mesh.cells[pieces == container])
        corners = wall.points[wall.cells.ravel()]
        beyond = ((centres < corners.min(axis=0)) | (centres > corners.max(axis=0))).any(axis=1)
        boxed = closed & (np.bincount(pieces, beyond) == 0)
        boxed[container] = False
        if boxed.any():
            inside = _behind(wall, centres[boxed[pieces]])
            share = np.bincount(pieces[boxed[pieces]], inside, len(sizes)) / np.bincount(pieces)
            cavities ^= share > 0.9
    return cavities


def _behind(wall: Mesh, points: Array) -> Mask:
    """Whether each point is on the inner side of the wall's closest cell."""
    from compute.shapes.distance import CellTree

    feet, cells = CellTree(wall).closest(points)
    normals = wall.vectors()[cells]
    if wall.kind == "curves":
        normals = normals[:, ::-1] * [1, -1]
    outward = _bulges(wall, np.zeros(len(wall.cells), int))[0]
    return outward * ((points - feet) * normals).sum(axis=1) < 0


def _closed(mesh: Mesh, pieces: Numbers) -> Mask:
    gaps = np.linalg.norm(sums_by(pieces, mesh.vectors()), axis=1)
    return gaps < WIDEST_GAP * np.bincount(pieces, mesh.measures())


def _can_enclose(mesh: Mesh) -> bool:
    return mesh.cells.shape[1] == mesh.dimension


def _units(mesh: Mesh) -> Numbers:
    """The parts that turn as one: each piece, or a whole bundle."""
    pieces = pieces_of(mesh)
    return np.zeros_like(pieces) if are_many_curves(mesh, pieces) else pieces


def _undecided(mesh: Mesh, pieces: Numbers) -> Mask:
    """The pieces whose direction only a comparison with other subjects can settle."""
    return ~_closed(mesh, pieces) if _can_enclose(mesh) else np.ones(pieces.max() + 1, bool)
