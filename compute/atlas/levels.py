"""Coarse to fine: early iterations compare coarser meshes and images, at a fraction of the cost.

A coarse template is a subset of the fine one's vertices. So all levels share their unknowns, and
the preconditioner spreads a coarse gradient to the vertices between.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from compute.atlas.objective import Evaluation, Objective, Parameters, Problem
from compute.deformation.lattice import counts_at
from compute.deformation.shooting import Scheme
from compute.kernels.threads import parallel_map
from compute.shapes.mesh import Mesh, Specimen

_SPACING = 0.8
"""The size of a coarse cell, in attachment widths. Half the deformation width bounds those."""
_IMAGE_SPACINGS = (0.5, 0.25)
"""The sizes of coarse voxels, in deformation widths."""
_WORTHWHILE = 0.6
"""A coarse level must keep no more than this share of the cells or voxels."""


def clustered(mesh: Mesh, spacing: float) -> tuple[Mesh, NDArray[np.intp]]:
    """Merge the vertices that are joined within a voxel. Also returns which ones stand for them.

    The two sides of a thin sheet stay apart, and the ends of a curve stay where they are.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    points, count = mesh.points, len(mesh.points)
    voxels = np.floor((points - points.mean(axis=0)) / spacing)
    starts, ends = mesh.cells.ravel(), np.roll(mesh.cells, 1, axis=1).ravel()
    inner = np.bincount(starts, minlength=count) > 1
    joined = (voxels[starts] == voxels[ends]).all(axis=1) & inner[starts] & inner[ends]
    graph = coo_array((np.ones(joined.sum(), bool), (starts[joined], ends[joined])), (count, count))
    cluster = connected_components(graph, directed=False)[1]
    sizes = np.bincount(cluster)
    means = np.stack([np.bincount(cluster, x) / sizes for x in points.T], axis=1)
    order = np.lexsort((((points - means[cluster]) ** 2).sum(axis=1), cluster))
    kept, cells = order[np.cumsum(sizes) - sizes], cluster[mesh.cells]
    cells = cells[(cells != np.roll(cells, 1, axis=1)).all(axis=1)]
    return (Mesh(points[kept], cells), kept) if len(cells) else (mesh, np.arange(count))


class Level:
    """An objective over some of the template's vertices, as a function of all of them."""

    def __init__(self, objective: Objective, vertices: NDArray[np.intp] | None = None) -> None:
        self.objective = objective
        self.cost = (objective.load + len(objective.problem.control_points)) ** 1.25
        """Of an evaluation, relative to other levels. Denser cells also have more neighbours."""
        self._vertices = None if vertices is None else objective.frame.xp.asarray(vertices)

    def restrict(self, parameters: Parameters) -> Parameters:
        if self._vertices is None:
            return parameters
        return parameters._replace(template=parameters.template.take(self._vertices, axis=1))

    def evaluate(self, parameters: Parameters, scheme: Scheme) -> Evaluation:
        terms, gradient = self.objective.evaluate(self.restrict(parameters), scheme)
        if self._vertices is not None:
            spread = self.objective.frame.xp.zeros_like(parameters.template)
            spread[:, self._vertices] = gradient.template
            gradient = gradient._replace(template=spread)
        return Evaluation(terms, gradient)


def coarse_levels(fine: Objective) -> list[Level]:
    """The levels to visit before the fine one: none when it is coarse already."""
    problem, vertices = _with_coarse_meshes(fine.problem)
    spacings = _image_spacings(problem) or [None] * (problem is not fine.problem)
    levels = []
    for spacing in spacings:
        coarse = Objective(replace(problem, image_spacing=spacing), fine.frame.dtype, fine.frame.xp)
        levels.append(Level(coarse, fine.template.rank[vertices[coarse.template.order]]))
    return levels


def _with_coarse_meshes(problem: Problem) -> tuple[Problem, NDArray[np.intp]]:
    """Also which of the template's points remain."""

    def coarsen(specimen: Specimen) -> tuple[Specimen, NDArray[np.intp]]:
        meshes, vertices, first = dict(specimen), [np.arange(0)], 0
        for name in problem.meshes:
            width, kept = problem.attachments[name].width, np.arange(len(specimen[name].points))
            if width is not None:
                meshes[name], kept = clustered(
                    specimen[name], _SPACING * min(width, problem.width / 2)
                )
            vertices.append(first + kept)
            first += len(specimen[name].points)
        return meshes, np.concatenate(vertices)

    template, vertices = coarsen(problem.template)
    coarse = replace(problem, template=template)
    if _cells(coarse.meshes) >= _WORTHWHILE * _cells(problem.meshes):
        return problem, np.arange(len(problem.points))
    targets = parallel_map(lambda target: coarsen(target)[0], problem.targets)
    return replace(coarse, targets=targets), vertices


def _image_spacings(problem: Problem) -> list[float | None]:
    images = problem.images.values()
    most = _WORTHWHILE * sum(image.values.size for image in images)
    spacings = [share * problem.width for share in _IMAGE_SPACINGS]
    return [h for h in spacings if sum(math.prod(counts_at(each, h)) for each in images) < most]


def _cells(specimen: Specimen) -> int:
    return sum(len(mesh.cells) for mesh in specimen.values())
