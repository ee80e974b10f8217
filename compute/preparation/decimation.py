"""Fewer cells for fitting: surfaces by quadric edge collapse, curves by even thinning."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from compute.attachment.streamlines import GOLDEN
from compute.preparation.extent import extent_of
from compute.preparation.repair import FLATTEST_CELL
from compute.preparation.topology import pieces_of, without_unused_points
from compute.shapes.mesh import Mesh

SLACK = 1.1
"""A mesh within this factor of its budget is left alone, so a second pass changes nothing."""
MOST_SEGMENTS_LEFT_ALONE = 200
SPACING_LIMITS = (0.05, 0.1)
"""The length of thinned segments, as a share of the object's radius, whatever the budget."""
FEWEST_SEGMENTS = 8
"""On one thinned curve."""
SMALLEST_SAVING = 0.25
"""Curves are left alone unless thinning removes this share of their segments."""


def decimate(mesh: Mesh, budget: int) -> Mesh:
    """A lighter mesh, or this very one if it is light enough."""
    surface = mesh.kind == "surface"
    if len(mesh.cells) <= (SLACK * budget if surface else MOST_SEGMENTS_LEFT_ALONE):
        return mesh
    extent = extent_of([mesh])
    normalised = mesh.moved_to(extent.normalise(mesh.points))
    if surface:
        light = _collapsed(normalised, budget)
        light = light.moved_to(light.points * extent.radius + extent.centre)
    else:
        light = Mesh(mesh.points, _thinned(normalised, budget))
    measures = light.measures()
    light = Mesh(light.points, light.cells[measures > FLATTEST_CELL * measures.mean()])
    worthwhile = 0 < len(light.cells) < len(mesh.cells) * (1 if surface else 1 - SMALLEST_SAVING)
    return without_unused_points(light) if worthwhile else mesh


def some_curves(bundle: Mesh, share: float) -> Mesh:
    """That share of the curves, by a golden-ratio sequence, which no period in a file biases."""
    kept = pieces_of(bundle) * GOLDEN % 1 < share
    return without_unused_points(Mesh(bundle.points, bundle.cells[kept]))


def _collapsed(mesh: Mesh, budget: int) -> Mesh:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

    from compute.files.vtk import filtered, polydata_of

    # VTK's tolerances are absolute, and suit triangles of about unit size.
    scale = 1 / np.sqrt(mesh.measures().mean())
    collapse = vtkQuadricDecimation()
    collapse.SetTargetReduction(1 - budget / len(mesh.cells))
    collapse.VolumePreservationOn()
    light = filtered(collapse, polydata_of(mesh.moved_to(mesh.points * scale)))
    cells = vtk_to_numpy(light.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return Mesh(vtk_to_numpy(light.GetPoints().GetData()) / scale, cells.copy())


def _thinned(mesh: Mesh, budget: int) -> NDArray[np.int32]:
    """Segments between some of the same points. Ends and junctions stay."""
    lengths, (starts, ends), count = mesh.measures(), mesh.cells.T, len(mesh.points)
    passes = (np.bincount(starts, minlength=count) == 1) & (np.bincount(ends, minlength=count) == 1)
    leaving = np.full(count, -1)
    leaving[starts] = np.arange(len(starts))
    following = np.where(passes[ends], leaving[ends], -1)
    heads_first = np.argsort(passes[starts], kind="stable")
    spacing = float(np.clip(lengths.sum() / budget, *SPACING_LIMITS))
    return _walk(mesh.cells, lengths, following, heads_first, spacing)


@njit(nogil=True, cache=True)
def _walk(
    cells: NDArray, lengths: NDArray, following: NDArray, heads: NDArray, spacing: float
) -> NDArray:
    """Follow each curve, keeping the point nearest to each of its equally spaced marks."""
    seen, chain = np.zeros(len(cells), np.bool_), np.empty(len(cells), np.int64)
    kept, count = np.empty_like(cells), 0
    for cell in heads:
        links, total = 0, 0.0
        while cell >= 0 and not seen[cell]:
            seen[cell], chain[links] = True, cell
            links, total, cell = links + 1, total + lengths[cell], following[cell]
        if total == 0:
            continue
        step = total / max(FEWEST_SEGMENTS, round(total / spacing))
        start, walked = cells[chain[0], 0], 0.0
        for link in range(links):
            walked += lengths[chain[link]]
            behind = walked - lengths[chain[link]] / 2
            ahead = walked + lengths[chain[min(link + 1, links - 1)]] / 2
            if link == links - 1 or int(ahead / step) > int(behind / step):
                kept[count, 0], kept[count, 1] = start, cells[chain[link], 1]
                start, count = cells[chain[link], 1], count + 1
    return kept[:count]
