"""Synthetic inputs of any size. With the defaults, a subject costs about what a mandible does."""

from dataclasses import replace

import numpy as np

from compute.atlas.control_points import grid_near
from compute.atlas.objective import Problem
from compute.attachment.distances import Attachment
from compute.shapes.mesh import Mesh, Specimen


def ring(triangles: int) -> Mesh:
    """A lumpy torus, 10 across."""
    around = round((triangles / 6) ** 0.5)
    along = triangles // (2 * around)
    i, j = np.indices((along, around)).reshape(2, -1)
    u, v = 2 * np.pi * i / along, 2 * np.pi * j / around
    tube = 1.2 + 0.25 * np.cos(5 * u) + 0.15 * np.sin(3 * v + 2 * u)
    radius = 3.7 + tube * np.cos(v)
    points = np.stack([radius * np.cos(u), radius * np.sin(u), tube * np.sin(v)], axis=1)
    a, b, c, d = (
        (i + di) % along * around + (j + dj) % around for di, dj in [(0, 0), (1, 0), (1, 1), (0, 1)]
    )
    return Mesh(points, np.hstack([[a, b, c], [a, c, d]]).T)


def waved(mesh: Mesh, seed: int) -> Mesh:
    rng = np.random.default_rng(seed)
    phases = mesh.points @ rng.normal(0, 0.5, (3, 8)) + rng.uniform(0, 2 * np.pi, 8)
    return mesh.moved_to(mesh.points + np.sin(phases) @ rng.normal(0, 0.07, (8, 3)))


def atlas_of(subjects: list[Specimen], width: float = 1.0) -> Problem:
    """Starts from the first subject. Varifolds are half as wide as the deformation."""
    points = [mesh.points for subject in subjects[:20] for mesh in subject.values()]
    attachments = dict.fromkeys(subjects[0], Attachment("varifold", 0.1 * width, width / 2))
    nodes = grid_near(points, points[0].mean(axis=0), width)
    return Problem(subjects[0], subjects, attachments, nodes, width)


def cohort(subjects: int, triangles: int = 11_000, width: float = 1.0) -> Problem:
    mesh = ring(triangles)
    return atlas_of([{"ring": waved(mesh, seed)} for seed in range(subjects)], width)


def pair(triangles: int = 11_000, width: float = 1.0) -> Problem:
    both = cohort(2, triangles, width)
    return replace(both, targets=both.targets[1:], move_template=False)


def momenta_for(problem: Problem) -> np.ndarray:
    shape = (len(problem.targets), *problem.control_points.shape)
    return np.random.default_rng(0).normal(0, 0.05 * problem.width, shape)


def dense_cloud(count: int) -> np.ndarray:
    """Positions and vectors, each (point, axis). No pair is far enough apart to be skipped."""
    return np.random.default_rng(0).uniform(-1, 1, (2, count, 3)).astype(np.float32)
