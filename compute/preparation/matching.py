"""The rigid motion that lays one sketch on another, from any pose.

Descents start from poses that cover every orientation, and the best few go on to each finer level.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from compute.preparation import icp
from compute.preparation.extent import Array
from compute.preparation.patches import Patches, Sketch

SURVIVORS = {2: [(4, 2)], 3: [(8, 6), (3, 1)]}
"""The rotations and reflections that go on to each finer level, by dimension."""
COARSE_STEPS, FINE_STEPS = 8, 20
SAME_POSE = np.radians(20)


class Poses(NamedTuple):
    """Motions x → R x + t, and the root mean square distance that each leaves."""

    rotations: Array  # (pose, 3, 3)
    shifts: Array  # (pose, 3)
    distances: Array

    @classmethod
    def of(cls, rotations: Array) -> "Poses":
        return cls(rotations, np.zeros((len(rotations), 3)), np.full(len(rotations), np.inf))

    @classmethod
    def join(cls, *parts: "Poses") -> "Poses":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def take(self, which: Any) -> "Poses":
        return Poses(*(field[which] for field in self))

    def handed(self, sign: int) -> "Poses":
        """The rotations (1) or the reflections (-1), best first."""
        chosen = np.flatnonzero(sign * np.linalg.det(self.rotations) > 0)
        return self.take(chosen[np.argsort(self.distances[chosen], kind="stable")])


def angles_between(first: Array, second: Array) -> Array:
    """In radians, between 3D rotations that broadcast against each other."""
    return np.arccos(np.clip(((first * second).sum(axis=(-2, -1)) - 1) / 2, -1, 1))


def search(source: Sketch, target: Sketch) -> Poses:
    """The best few distinct rotations, and the best reflections."""
    dimension = len(source.extent.centre)
    starts = Poses.of(target.axes @ _orientations(dimension) @ source.axes.T)
    poses = descend(source.levels[0], target.levels[0], starts, COARSE_STEPS)
    for level, (proper, mirrored) in enumerate(SURVIVORS[dimension], start=1):
        poses = Poses.join(
            _distinct(poses.handed(1), proper), _distinct(poses.handed(-1), mirrored)
        )
        poses = descend(source.levels[level], target.levels[level], poses, COARSE_STEPS)
    return poses


def descend(source: Patches, target: Patches, poses: Poses, steps: int = FINE_STEPS) -> Poses:
    """Move each pose to the bottom of its own valley."""
    reached = Poses(*(field.copy() for field in poses))
    icp.descend(source, target, *reached, steps)
    return reached


def offsets_from(patches: Patches, other: Patches, pose: Poses) -> Array:
    """The vector to each patch from the closest point of the other shape in that pose."""
    return icp.offsets_from(patches, other, pose.rotations[0], pose.shifts[0])


@cache
def _orientations(dimension: int) -> Array:
    """Every 30° in 2D; in 3D the turns of the icosahedron and the cube. Then each reflected."""
    groups = ["C12"] if dimension == 2 else ["I", "O"]
    turns = np.concatenate([Rotation.create_group(name).as_matrix() for name in groups])
    turns = turns[np.unique(turns.round(6) + 0.0, axis=0, return_index=True)[1]]
    return np.concatenate([turns, turns * [-1, 1, 1]])


def _distinct(ranked: Poses, count: int) -> Poses:
    alike = angles_between(ranked.rotations[:, None], ranked.rotations) < SAME_POSE
    return ranked.take(np.flatnonzero(~np.tril(alike, -1).any(axis=1))[:count])
