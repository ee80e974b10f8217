"""The coordinates in which the prior of a centroid is N(0, I). Shapes are (landmark, axis)."""

from typing import NamedTuple

from compute.kernels.arrays import Namespace
from compute.metamorphosis.lattice import Floats
from compute.metamorphosis.starts import Pair


class Frame(NamedTuple):
    origin: Floats
    radius: float

    def out(self, points: Floats) -> Floats:
        return self.origin + self.radius * points

    def pair(self, source: Floats, target: Floats, xp: Namespace) -> Pair:
        ends = ((end - self.origin).T / self.radius for end in (source, target))
        return Pair(*(xp.asarray(end, order="C") for end in ends))


def frame_of(source: Floats, *, normalised: bool) -> Frame:
    centre = source.mean(axis=0)
    return Frame(centre, radius_of(source)) if normalised else Frame(0 * centre, 1)


def radius_of(shape: Floats) -> float:
    """The RMS distance from its centre."""
    return float(shape.var(axis=0).sum() ** 0.5)
