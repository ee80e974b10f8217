"""Synthetic bundles with known shapes and densities, in millimetres."""

import numpy as np

from compute.attachment.distances import KernelDistance
from compute.kernels.arrays import namespace
from compute.kernels.order import compact_order
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh


def streamlines(offsets, rng, bend=0.0, twist=0.0, samples=(14, 30)):
    """An arch for each offset (across, up), sampled unevenly and running either way."""
    lines = []
    for across, up in offsets:
        t = np.linspace(0, 1, rng.integers(*samples)) ** rng.uniform(0.8, 1.25) * 2 - 1
        height = (14 + bend) * (1 - t**2) + 5 * t**3 + up
        line = np.c_[35 * t, across * (1.2 + 0.4 * t) + (3 + twist) * np.sin(2.5 * t + 1), height]
        lines.append(line[:: rng.choice([-1, 1])])
    return joined(lines)


def joined(lines):
    starts = np.arange(sum(map(len, lines)) - 1)
    starts = np.delete(starts, np.cumsum([len(line) for line in lines])[:-1] - 1)
    return Mesh(np.concatenate(lines), np.c_[starts, starts + 1])


def lines_of(mesh):
    breaks = np.flatnonzero(mesh.cells[1:, 0] != mesh.cells[:-1, 1]) + 1
    return [mesh.points[np.r_[c[:, 0], c[-1, 1]]] for c in np.split(mesh.cells, breaks)]


def reversed_at_random(mesh, rng):
    return joined([line[:: rng.choice([-1, 1])] for line in lines_of(mesh)])


def bundle(count, seed=0, **shape):
    rng = np.random.default_rng(seed)
    return streamlines(rng.normal(0, [4, 2], (count, 2)), rng, **shape)


def planted_cohort(where, count=300, subjects=12, seed=0):
    """Subjects bend and twist at random. Every other one lacks half of its fibres: all over
    ("whole"), in the bundle's middle ("core"), or to one side ("side").

    Returns the cohort, which subjects lack them, and each one's bend.
    """
    rng = np.random.default_rng(seed)
    sparse, shapes = np.arange(subjects) % 2 == 1, rng.normal(0, [2.5, 1.2], (subjects, 2))
    for group in (sparse, ~sparse):  # so that chance ties no shape to the density
        shapes[group] -= shapes[group].mean(axis=0)
    specimens = []
    for lacking, (bend, twist) in zip(sparse, shapes, strict=True):
        offsets = rng.normal(0, [4, 2], (count, 2))
        region = {"whole": True, "core": abs(offsets[:, 0]) < 3, "side": offsets[:, 0] > 0}[where]
        lost = lacking & region & (np.arange(count) % 2 == 0)
        specimens.append({"arch": streamlines(offsets[~lost], rng, bend, twist)})
    return Cohort([f"s{s}" for s in range(subjects)], specimens), sparse, shapes[:, 0]


def corners_of(mesh, frame):
    """As a distance takes them, for a batch of one."""
    cells = mesh.cells[compact_order(mesh.centres())]
    return frame.array(((mesh.points - frame.centre) / frame.width)[cells].transpose(1, 2, 0)[None])


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def distance_by(compare, varifold):
    """With no zoom and no weights."""

    def distance(corners):
        factors = namespace(corners).ones((1, 2, corners.shape[-1]), corners.dtype)
        return KernelDistance(compare, factors, varifold)(corners)

    return distance
