"""How often the calibrated model finds growth in simulated shapes, with and without any.

    python benchmarks/growth_calibration.py [--trials 60] [--seed 0] [--axes 2 3] [--landmarks 8 30]

Shapes are 60 x 42 mm outlines or 60 x 42 x 36 mm shells, each with its own wobble. All change by a
smooth random field of 1.5 mm and carry 0.3 mm of digitising noise.
"""

import argparse
from itertools import product

import numpy as np

from compute.analyses.growth_pairs import fitted
from compute.analyses.growth_report import SAME_SITE
from compute.metamorphosis.evidence import CONVINCING, freeze
from compute.metamorphosis.frame import frame_of
from compute.metamorphosis.lattice import Floats
from compute.metamorphosis.sites import find_sites_at_fitting_width

Random = np.random.Generator
SEMI_AXES = np.array([30.0, 21, 18])
CHANGE, NOISE, BUMP_WIDTH, ANIMALS = 1.5, 0.3, 4 * 2**0.5, 18
SMOOTH, FINE = 25.0, 12.5
"""Widths of the smooth change: about the model's own, and half of that."""


def shape(random: Random, axes: int, count: int) -> Floats:
    turns = (np.arange(count) + random.uniform(-0.2, 0.2, count)) / count
    heights = 0 * turns if axes == 2 else 1 - (2 * np.arange(count) + 1) / count
    angles = 2 * np.pi * (turns if axes == 2 else turns + 0.618034 * np.arange(count))
    ring = np.sqrt(1 - heights**2)
    points = (np.c_[ring * np.cos(angles), ring * np.sin(angles), heights] * SEMI_AXES)[:, :axes]
    return warped(random, points, 1.0, SMOOTH)


def warped(random: Random, points: Floats, size: float, width: float) -> Floats:
    """Moved by a Gaussian field with this standard deviation along each axis."""
    covariance = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / width**2)
    root = np.linalg.cholesky(covariance + 1e-10 * np.eye(len(points)))
    return points + size * root @ random.normal(size=points.shape)


def bumped(points: Floats, site: Floats, height: float) -> Floats:
    falls = np.exp(-((points - site) ** 2).sum(axis=1, keepdims=True) / BUMP_WIDTH**2)
    return points + height * falls * site / np.linalg.norm(site)


def digitised(random: Random, points: Floats) -> Floats:
    return points + NOISE * random.normal(size=points.shape)


def pair(
    random: Random, axes: int, count: int, width: float = SMOOTH, bump: float = 0
) -> tuple[Floats, Floats, Floats]:
    """The source, the target, and the bump's site: between a landmark and its neighbour."""
    source = shape(random, axes, count)
    one = source[random.integers(count)]
    other = source[np.linalg.norm(source - one, axis=1).argsort()[1]]
    site = one + random.uniform(0, 0.5) * (other - one)
    target = warped(random, source, CHANGE, width) + bumped(source, site, bump) - source
    return digitised(random, source), digitised(random, target), site


def cohort(random: Random, axes: int, count: int, width: float = SMOOTH) -> tuple[Floats, Floats]:
    """Each animal has its own shape and its own change, on top of one that all share."""
    usual = shape(random, axes, count)
    shared = warped(random, usual, CHANGE, width) - usual
    sources = [warped(random, usual, 1.0, SMOOTH) for _ in range(ANIMALS)]
    targets = [warped(random, each, 0.5, SMOOTH) + shared for each in sources]
    return digitised(random, np.array(sources)), digitised(random, np.array(targets))


def judged(source: Floats, target: Floats) -> tuple[float, Floats, float]:
    """log10 of the Bayes factor if positive, the most probable sites, and the source's radius."""
    frame = frame_of(source, normalised=True)
    found = find_sites_at_fitting_width(freeze(frame.pair(source, fitted(target, source), np)))
    several = CONVINCING * (len(found.sites) - 1)
    return found.support + several, frame.out(found.sites), frame.radius


def alarms(random: Random, design: str, axes: int, count: int, width: float, trials: int) -> int:
    def ends() -> list[Floats]:
        if design == "pair":
            return list(pair(random, axes, count, width)[:2])
        return [fitted(each, each[0]).mean(axis=0) for each in cohort(random, axes, count, width)]

    return sum(judged(*ends())[0] >= CONVINCING for _ in range(trials))


def two_bumps(random: Random, axes: int, count: int, bump: float) -> tuple[Floats, Floats, Floats]:
    """As `pair`, with a second bump at the landmark opposite the first. Gives both sites."""
    source, target, site = pair(random, axes, count, bump=bump)
    opposite = source[np.linalg.norm(source + site, axis=1).argmin()]
    return source, target + bumped(source, opposite, bump) - source, np.array([site, opposite])


def finds(
    random: Random, axes: int, count: int, bump: float, trials: int, two: bool = False
) -> tuple[int, int]:
    """In how many trials the sites found are the bumps, and how many reach a Bayes factor of 10."""
    located = convincing = 0
    for _ in range(trials):
        source, target, sites = (two_bumps if two else pair)(random, axes, count, bump=bump)
        factor, found, radius = judged(source, target)
        close = np.linalg.norm(found[:, None] - sites, axis=2) <= SAME_SITE * radius
        located += close.any(axis=0).all() and close.any(axis=1).all()
        convincing += factor >= CONVINCING
    return located, convincing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--axes", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--landmarks", type=int, nargs="+", default=[8, 30, 100])
    given = parser.parse_args()
    print(f"Of {given.trials} trials, those with a Bayes factor of 10 or more.")
    print("axes landmarks | pair, fine | cohort, fine | 5 mm bump, and located | two")
    for axes, count in product(given.axes, given.landmarks):
        random = np.random.default_rng([given.seed, axes, count])
        nulls = product(("pair", "cohort"), (SMOOTH, FINE))
        false = [alarms(random, design, axes, count, w, given.trials) for design, w in nulls]
        one, two = (finds(random, axes, count, 5, given.trials, two)[::-1] for two in (False, True))
        print(axes, count, "|", *false[:2], "|", *false[2:], "|", *one, "|", *two, flush=True)


if __name__ == "__main__":
    main()
