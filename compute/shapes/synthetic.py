"""A synthetic cohort with a known answer, in millimetres. No real anatomy went into it.

Every subject is the same three structures, meshed afresh, warped by a smooth random field and put
in a slightly different pose. One group also carries `BULGE`. Nothing else depends on the table.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, Points, Specimen

Triple = tuple[float, float, float]

GROUPS = ("control", "patient")
GROUP_SIZE = 8
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Structure:
    """A rounded rod along x that is tapered, flattened, bent about y, turned and put in place."""

    length: float
    radius: float
    taper: float
    flattening: float
    bend: float  # degrees from end to end
    turn: Triple  # degrees about x, y and z
    position: Triple
    vertices: int


STRUCTURES = {
    "hippocampus": Structure(48, 6.2, 0.42, 0.85, -65, (12, -8, 6), (2, 0, -13), 470),
    "amygdala": Structure(19, 7.0, 0.18, 0.85, 25, (0, 50, 20), (33, 4, 0), 190),
    "caudate": Structure(62, 5.0, 0.68, 1.1, 115, (-14, 4, -5), (-2, 5, 21), 470),
}


@dataclass(frozen=True)
class Bulge:
    """Points of one structure move by `height * exp(-r²/width²)` along `direction`, outwards.

    `centre` lies on the surface of `demo_anatomy()`, and r is the distance from it in that frame.
    """

    group: str
    structure: str
    centre: Triple
    direction: Triple
    height: float
    width: float

    def displacement(self, points: Points) -> Points:
        squares = np.sum((points - self.centre) ** 2, axis=1, keepdims=True)
        return self.height * np.exp(-squares / self.width**2) * self.direction


def _sculpt(structure: Structure, rod: Points) -> Points:
    along = rod[:, 0]
    girth = 1 + structure.taper * along / (structure.length / 2)
    across, up = rod[:, 1] * girth, rod[:, 2] * girth * structure.flattening
    arc_radius = structure.length / np.radians(structure.bend)
    angle, reach = along / arc_radius, arc_radius + up
    bent = np.column_stack([reach * np.sin(angle), across, reach * np.cos(angle) - arc_radius])
    return Rotation.from_euler("xyz", structure.turn, degrees=True).apply(bent) + structure.position


def _bulge_on_flank(name: str) -> Bulge:
    structure = STRUCTURES[name]
    axis, flank = _sculpt(structure, np.array([[0, 0, 0], [0, -structure.radius, 0]]))
    outwards = (flank - axis) / np.linalg.norm(flank - axis)
    return Bulge(GROUPS[1], name, tuple(flank.tolist()), tuple(outwards.tolist()), 3.5, 6.0)


BULGE = _bulge_on_flank("hippocampus")


def _rod(structure: Structure, rng: np.random.Generator) -> Mesh:
    """A convex solid of revolution, with vertices on a spiral that spaces them evenly by area."""
    count = round(structure.vertices * rng.uniform(0.95, 1.05))
    polar = np.linspace(0, np.pi, 2000)
    along = -np.cos(polar)
    radius = structure.radius * np.sqrt(1 - along**2) * np.sqrt(1 + 0.5 * along**2)
    along = along * structure.length / 2
    area = np.cumsum(radius * np.hypot(np.gradient(along), np.gradient(radius)))
    levels = (np.arange(count) + 0.5) / count * area[-1]
    x, r = np.interp(levels, area, along), np.interp(levels, area, radius)
    angle = GOLDEN_ANGLE * np.arange(count) + rng.uniform(0, 2 * np.pi)
    points = np.column_stack([x, r * np.cos(angle), r * np.sin(angle)])
    hull = Mesh(points, ConvexHull(points).simplices)
    inward = np.sum(hull.vectors() * hull.centres(), axis=1, keepdims=True) < 0
    return Mesh(points, np.where(inward, hull.cells[:, ::-1], hull.cells))


def _anatomy(rng: np.random.Generator) -> dict[str, Mesh]:
    rods = {name: _rod(structure, rng) for name, structure in STRUCTURES.items()}
    return {name: rod.moved_to(_sculpt(STRUCTURES[name], rod.points)) for name, rod in rods.items()}


def demo_anatomy() -> Specimen:
    """The shape that the subjects vary around, with no bulge, in the frame of `BULGE`."""
    return _anatomy(np.random.default_rng(0))


@dataclass(frozen=True)
class Individual:
    """What sets one subject apart: a few broad Gaussian pushes, a size and a pose."""

    centres: Points
    pushes: Points
    size: float
    rotation: Rotation
    shift: Points

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Individual":
        return cls(
            centres=rng.uniform((-35, -12, -22), (40, 15, 28), (16, 3)),
            pushes=rng.normal(0, 0.7, (16, 3)),
            size=rng.normal(1, 0.015),
            rotation=Rotation.from_rotvec(rng.normal(0, 5, 3), degrees=True),
            shift=rng.normal(0, 2.5, 3),
        )

    def move(self, points: Points) -> Points:
        squares = np.sum((points[:, None] - self.centres) ** 2, axis=2)
        warped = points + np.exp(-squares / 22.0**2) @ self.pushes
        return self.rotation.apply(self.size * warped) + self.shift


def _subject(group: str, rng: np.random.Generator) -> Specimen:
    anatomy, individual = _anatomy(rng), Individual.draw(rng)
    if group == BULGE.group:
        plain = anatomy[BULGE.structure]
        anatomy[BULGE.structure] = plain.moved_to(plain.points + BULGE.displacement(plain.points))
    return {name: mesh.moved_to(individual.move(mesh.points)) for name, mesh in anatomy.items()}


def demo_cohort(seed: int = 0) -> Cohort:
    """Two groups of eight, with a `group` column, and `age` and `sex`, which have no effect."""
    rng = np.random.default_rng(seed)
    groups = [group for group in GROUPS for _ in range(GROUP_SIZE)]
    names = [f"{group}_{number % GROUP_SIZE + 1:02}" for number, group in enumerate(groups)]
    table = {
        "group": groups,
        "age": [str(age) for age in rng.integers(55, 81, len(groups))],
        "sex": ["FM"[number % 2] for number in range(len(groups))],
    }
    return Cohort(names, [_subject(group, rng) for group in groups], table)
