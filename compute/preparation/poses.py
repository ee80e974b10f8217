"""Aligning curves and surfaces without landmarks, at a cost linear in the subjects.

Each subject is matched to the most typical one, and then to the mean shape that this gives.
A cohort that came aligned keeps its poses wherever another would be no clear gain.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from compute.kernels.threads import parallel_map
from compute.preparation.extent import Array
from compute.preparation.matching import (
    Poses,
    angles_between,
    descend,
    offsets_from,
    search,
)
from compute.preparation.member import mapped
from compute.preparation.patches import Patches, Sketch
from compute.preparation.placement import (
    NOISE,
    Placement,
    looks_mirrored,
    most_typical_first,
    upper_fence,
)
from compute.preparation.topology import Mask, Numbers
from compute.progress import Observer

NEAR_TIE = 1.5
"""A pose is about as good as the best if it leaves at most this many times the distance."""
FAR_BETTER = 2.5
ALIGNED_WITHIN = np.radians(15)
"""A cohort came aligned if most subjects have a near tie this close to one common pose."""
KEPT_WITHIN = np.radians(40)
MOST_GUESSES = 8
DECOY_TURNS = {2: (0.0, 0.0, 0.9), 3: (0.4, 0.6, 0.7)}
"""Rotation vectors, by dimension, that are the symmetry of no likely shape."""


def place_sketches(
    sketches: Sequence[Sketch], reference: Sketch | None, observe: Observer, upright: bool
) -> Placement:
    """`upright` is for images: their stored pose gives way only to a far better one."""
    ranking = most_typical_first(np.array([sketch.signature for sketch in sketches]))
    anchor = reference or sketches[ranking[0]]
    options = mapped(partial(search, target=anchor), sketches, "Aligning", observe)
    proper, mirrored = _best_distances(options)
    left = looks_mirrored(proper, mirrored)
    if not reference and left.sum() > looks_mirrored(mirrored, proper).sum():
        anchor = sketches[ranking[left[ranking]][0]]
        options = mapped(partial(search, target=anchor), sketches, "Aligning", observe)
        left = looks_mirrored(*_best_distances(options))

    shapes, target = [sketch.levels[-1] for sketch in sketches], anchor.levels[-1]
    given: GivenPoses | None = GivenPoses.reached(np.eye(3), shapes, target) if upright else None
    given = given or _given_poses(shapes, target, options, ranking, len(anchor.extent.centre))
    choose = _choose_upright if upright else _choose
    if not reference:
        target = _mean_shape(target, shapes, choose(options, given), ~left)
    pairs = list(zip(shapes, map(_promising, options), strict=True))
    options = mapped(lambda pair: descend(pair[0], target, pair[1]), pairs, "Refining", observe)
    chosen = choose(options, given and given.refined(shapes, target))
    mean = anchor._replace(levels=[*anchor.levels[:-1], target])
    return _placement(sketches, chosen, options, mean)


class GivenPoses(NamedTuple):
    """The subjects' poses if all start from the same rotation, as in a cohort that came aligned."""

    start: Array
    poses: Poses

    @classmethod
    def reached(cls, start: Array, shapes: Sequence[Patches], target: Patches) -> "GivenPoses":
        return cls(start, Poses.of(np.tile(start, (len(shapes), 1, 1)))).refined(shapes, target)

    def refined(self, shapes: Sequence[Patches], target: Patches) -> "GivenPoses":
        def refine(subject: int) -> Poses:
            return descend(shapes[subject], target, self.poses.take([subject]))

        return self._replace(poses=Poses.join(*parallel_map(refine, range(len(shapes)))))

    def misfits(self, best: Array) -> float:
        """The share of subjects that turn far from the start, or fit better elsewhere."""
        return 1 - float((self.within(ALIGNED_WITHIN) & _ties(self.poses.distances, best)).mean())

    def within(self, angle: float) -> Mask:
        return angles_between(self.poses.rotations, self.start) < angle


def _given_poses(
    shapes: Sequence[Patches],
    target: Patches,
    options: Sequence[Poses],
    ranking: Numbers,
    dimension: int,
) -> GivenPoses | None:
    """None unless the cohort came aligned: with the anchor, or else with the anchor the odd one.

    Roundish shapes fit fairly well in any pose, so the given one must also beat a decoy.
    """
    best, turn = _best_distances(options)[0], Rotation.from_rotvec(DECOY_TURNS[dimension])
    for start in (np.eye(3), *_popular_rotation(options, ranking)):
        given = GivenPoses.reached(start, shapes, target)
        if not (misfits := given.misfits(best)):
            return given
        if misfits < 0.5:
            decoy = GivenPoses.reached(turn.as_matrix() @ start, shapes, target)
            return given if misfits <= decoy.misfits(best) / 2 else None
    return None


def _popular_rotation(options: Sequence[Poses], ranking: Numbers) -> list[Array]:
    """A rotation that suits most subjects, if there is one."""
    ties = [_near_best(each.handed(1)).rotations for each in options]
    guesses = np.concatenate([ties[s] for s in ranking[:MOST_GUESSES]])
    gaps = np.array([angles_between(guesses[:, None], each).min(axis=1) for each in ties])
    typical = np.median(gaps, axis=0)
    return [guesses[typical.argmin()]] if typical.min() < ALIGNED_WITHIN else []


def _choose(options: Sequence[Poses], given: GivenPoses | None) -> Poses:
    """The best pose, unless the given one ties with it or fits as well as the others' do."""
    best = Poses.join(*(each.handed(1).take([0]) for each in options))
    if given is None:
        return best
    distances, near = given.poses.distances, given.within(KEPT_WITHIN)
    keep = near & _ties(distances, best.distances)
    if keep.any():
        keep |= near & (distances <= upper_fence(distances[keep], 3))
    return Poses.join(best, given.poses).take(np.arange(len(keep)) + len(keep) * keep)


def _choose_upright(options: Sequence[Poses], given: GivenPoses | None) -> Poses:
    assert given is not None
    best, near = _choose(options, None), given.within(KEPT_WITHIN)[:, None, None]
    upright = given.poses._replace(rotations=np.where(near, given.poses.rotations, given.start))
    upright = upright._replace(shifts=upright.shifts * near[:, 0])
    keep = upright.distances <= FAR_BETTER * (best.distances + NOISE)
    return Poses.join(best, upright).take(np.arange(len(keep)) + len(keep) * keep)


def _mean_shape(anchor: Patches, shapes: Sequence[Patches], poses: Poses, used: Mask) -> Patches:
    """The anchor, with each patch moved to the mean of its closest points on the subjects."""
    places = anchor.places.copy()
    for s in np.flatnonzero(used).tolist():
        places[:, :3] -= offsets_from(anchor, shapes[s], poses.take([s])) / used.sum()
    return anchor._replace(places=places)


def _promising(options: Poses) -> Poses:
    return Poses.join(_near_best(options.handed(1)), options.handed(-1).take([0]))


def _near_best(ranked: Poses) -> Poses:
    return ranked.take(_ties(ranked.distances, ranked.distances[0]))


def _ties(distances: Array, best: Array) -> Mask:
    return distances <= NEAR_TIE * (best + NOISE)


def _best_distances(options: Sequence[Poses]) -> Array:
    """(rotation or reflection, subject)"""
    return np.array([[each.handed(sign).distances[0] for each in options] for sign in (1, -1)])


def _placement(
    sketches: Sequence[Sketch], poses: Poses, options: Sequence[Poses], target: Sketch
) -> Placement:
    centres = np.array([sketch.extent.centre for sketch in sketches])
    radii, d = np.array([sketch.extent.radius for sketch in sketches]), centres.shape[1]
    centres -= radii[:, None] * (poses.shifts[:, None] @ poses.rotations)[:, 0, :d]
    proper, mirrored = _best_distances(options)
    distances = np.minimum(proper, poses.distances)
    return Placement(poses.rotations[:, :d, :d], centres, distances, mirrored, target)
