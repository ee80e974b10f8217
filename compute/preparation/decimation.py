"""Fewer cells for fitting: surfaces by quadric edge collapse, curves by even thinning."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from compute.preparation.extent import extent_of
from compute.preparation.layout import counted
from compute.preparation.repair import CELL_NAMES, FLATTEST_CELL, Repair
from compute.preparation.topology import without_unused_points
from compute.shapes.distance import distances_to
from compute.shapes.mesh import Mesh

BUDGET = 15_000
"""Cells in one object."""
MOST_SEGMENTS_LEFT_ALONE = 2_000
SPACING_LIMITS = (0.01, 0.1)
"""The length of thinned segments, as a share of the object's radius, whatever the budget."""
FEWEST_SEGMENTS = 8
"""On one thinned curve."""


def decimate(mesh: Mesh) -> Repair | None:
    """A lighter mesh and how far it is from this one, or None if this one is light enough."""
    if len(mesh.cells) <= (BUDGET if mesh.kind == "surface" else MOST_SEGMENTS_LEFT_ALONE):
        return None
    extent = extent_of([mesh])
    normalised = mesh.moved_to(extent.normalise(mesh.points))
    if mesh.kind == "surface":
        light = _collapsed(normalised)
        light = light.moved_to(light.points * extent.radius + extent.centre)
    else:
        light = Mesh(mesh.points, _thinned(normalised))
    measures = light.measures()
    light = Mesh(light.points, light.cells[measures > FLATTEST_CELL * measures.mean()])
    if not 0 < len(light.cells) < len(mesh.cells):
        return None
    light = without_unused_points(light)
    errors = np.r_[distances_to(light, mesh.points), distances_to(mesh, light.centres())]
    return Repair(
        light,
        "decimated",
        f"has {counted(len(mesh.cells), CELL_NAMES[mesh.kind])}, more than a fit needs.",
        f"Reduced to {len(light.cells):,}, which lie {errors.mean():.2g} from the original on "
        f"average ({100 * errors.mean() / extent.radius:.2g}% of its radius) and "
        f"{errors.max():.2g} at most, in its file's unit. Full resolution keeps them all.",
    )


def _collapsed(mesh: Mesh) -> Mesh:
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

    points, triangles, surface = vtkPoints(), vtkCellArray(), vtkPolyData()
    # VTK's tolerances are absolute, and suit triangles of about unit size.
    scale = 1 / np.sqrt(mesh.measures().mean())
    points.SetData(numpy_to_vtk(mesh.points * scale, deep=True))
    triangles.SetData(3, numpy_to_vtkIdTypeArray(mesh.cells.ravel().astype(np.int64), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(triangles)
    collapse = vtkQuadricDecimation()
    collapse.SetInputData(surface)
    collapse.SetTargetReduction(1 - BUDGET / len(mesh.cells))
    collapse.VolumePreservationOn()
    collapse.Update()
    light = collapse.GetOutput()
    cells = vtk_to_numpy(light.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return Mesh(vtk_to_numpy(light.GetPoints().GetData()) / scale, cells.copy())


def _thinned(mesh: Mesh) -> NDArray[np.int32]:
    """Segments between some of the same points. Ends and junctions stay."""
    lengths, (starts, ends), count = mesh.measures(), mesh.cells.T, len(mesh.points)
    passes = (np.bincount(starts, minlength=count) == 1) & (np.bincount(ends, minlength=count) == 1)
    leaving = np.full(count, -1)
    leaving[starts] = np.arange(len(starts))
    following = np.where(passes[ends], leaving[ends], -1)
    heads_first = np.argsort(passes[starts], kind="stable")
    spacing = float(np.clip(lengths.sum() / BUDGET, *SPACING_LIMITS))
    return _walk(mesh.cells, lengths, following, heads_first, spacing)


@njit(nogil=True, cache=True)
def _walk(
    cells: NDArray, lengths: NDArray, following: NDArray, heads: NDArray, spacing: float
) -> NDArray:
    """Follow each curve, closing a segment whenever one more equal share of it is behind."""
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
            before, walked = walked, walked + lengths[chain[link]]
            if link == links - 1 or int(walked / step) > int(before / step):
                kept[count, 0], kept[count, 1] = start, cells[chain[link], 1]
                start, count = cells[chain[link], 1], count + 1
    return kept[:count]
