"""Small synthetic cohorts with known poses and faults."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from compute.preparation.prepare import prepare
from compute.preparation.procrustes import closest_orthogonal
from compute.preparation.settings import PreparationSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, landmarks


def sphere(count=300):
    """Closed and facing outward."""
    height, angle = 1 - (2 * np.arange(count) + 1) / count, 2.399963 * np.arange(count)
    girth = np.sqrt(1 - height**2)
    points = np.c_[girth * np.cos(angle), girth * np.sin(angle), height]
    hull = Mesh(points, ConvexHull(points).simplices)
    inward = (hull.vectors() * hull.centres()).sum(axis=1, keepdims=True) < 0
    return Mesh(points, np.where(inward, hull.cells[:, ::-1], hull.cells))


def bone(seed=0, count=300):
    """Bent and twisted, so that it has a hand, and a little different for each seed."""
    ball = sphere(count)
    x, y, z = (ball.points * [3, 1.4, 0.6] * np.random.default_rng(seed).normal(1, 0.02, 3)).T
    return ball.moved_to(np.c_[x, y * (1 + x / 5) + x**2 / 4, z + x * y / 2 + x**3 / 20])


def loop(points):
    numbers = np.arange(len(points))
    return Mesh(points, np.c_[numbers, np.roll(numbers, -1)])


def outline(seed=0, count=80):
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    a, b, c = np.random.default_rng(seed).normal([0.3, 0.25, 0.15], 0.01)
    radius = 1 + a * np.cos(2 * angle) + b * np.sin(3 * angle + 1) + c * np.cos(angle)
    return loop(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)])


def fibre(seed, count=60, turn=3.0):
    """Part of a helix, `turn` ** 1.2 radians long and unevenly sampled."""
    along = np.linspace(0, turn, count) ** 1.2
    x, y = np.random.default_rng(seed).normal(0, 0.1, 2)
    cells = np.arange(count - 1)[:, None] + [0, 1]
    return Mesh(np.c_[np.cos(along) + x, np.sin(along) + y, along / 2], cells)


def marks(seed=0, dimension=3):
    mean = np.random.default_rng(99).normal(size=(12, dimension))
    return landmarks(mean + np.random.default_rng(seed).normal(0, 0.02, mean.shape))


def joined(*meshes):
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    cells = [mesh.cells + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([mesh.points for mesh in meshes]), np.concatenate(cells))


def flipped(mesh):
    return Mesh(mesh.points, mesh.cells[:, ::-1])


def scaled(mesh, factor, shift=0.0):
    return mesh.moved_to(mesh.points * factor + shift)


def random_turns(count, dimension, seed=0):
    random = np.random.default_rng(seed)
    if dimension == 3:
        return Rotation.random(count, random).as_matrix()
    return Rotation.from_euler("z", random.uniform(0, 7, (count, 1))).as_matrix()[:, :2, :2]


def posed(meshes, turns):
    pairs = enumerate(zip(meshes, turns, strict=True))
    return [mesh.moved_to(mesh.points @ turn.T + 7 * s) for s, (mesh, turn) in pairs]


def degrees(turns):
    cosines = (np.trace(turns, axis1=1, axis2=2) + 2 - turns.shape[1]) / 2
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def disagreement(turns):
    """Each turn's angle from the common one, in degrees."""
    return degrees(turns @ closest_orthogonal(turns.sum(axis=0)).T)


def prepared(shapes, table=None, reference=None, **settings):
    """Subjects s0, s1, ... from a mesh or a specimen each."""
    specimens = [{"shape": each} if isinstance(each, Mesh) else each for each in shapes]
    cohort = Cohort([f"s{s}" for s in range(len(shapes))], specimens, table or {})
    reference = reference and {"shape": reference}
    return prepare(cohort, PreparationSettings(**settings), reference=reference)


def turns_of(result):
    return result.transforms[:, :-1, :-1]


def meshes_of(result):
    return [specimen["shape"] for specimen in result.cohort.specimens]


def found(result):
    return {(each.subject, each.severity, each.code) for each in result.cohort.findings}
