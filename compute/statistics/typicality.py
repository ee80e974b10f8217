"""How unusual a subject is: its distance from a Gaussian that it took no part in fitting.

    D²_g(x) = (n - groups)  n_g / (n_g + 1)  (x - m_g)' (W + ridge I)^-1 (x - m_g)

W is the scatter within groups, and the ridge its mean eigenvalue. Among many modes, D hardly sees a
shape that lies between the groups or beyond them, as a close relative does. So B is the part of it
along the few directions in which the groups differ.

A score is the larger of log D and B^(2/3), which are near Gaussian, in robust standard deviations
of the cohort's own, each measured with the subject's block left out. So members and new specimens
share one scale.
"""

from typing import NamedTuple

import numpy as np

from compute.statistics.permutations import means_by, members_of, renumbered
from compute.statistics.space import Array, Basis, Indices

FALSE_ALARMS = 0.01
"""The share of typical subjects that the threshold is meant to flag."""
_ALARMS_BETWEEN = FALSE_ALARMS / 2
"""What B may add to those. D alone stays below its share, as its logarithm is skewed."""
_EFFICIENCY = 0.37
"""The median absolute deviation of n values is as precise as the standard deviation of 0.37 n."""
_SMALLEST_SPREAD = 0.05
_FOLDS = 20


class Groups(NamedTuple):
    """The Gaussians of some subjects."""

    means: Array  # (group, coordinate)
    sizes: Indices
    within: Basis
    ridge: float

    @classmethod
    def of(cls, coordinates: Array, labels: Indices) -> "Groups":
        means = means_by(coordinates, labels)
        within = Basis.of(coordinates - means[labels])
        ridge = float(within.squares.mean()) if len(within.squares) else 1e-12
        return cls(means, np.bincount(labels), within, ridge)

    def whitened(self, coordinates: Array) -> Array:
        axes, gains = self.within.axes, (self.within.squares + self.ridge) ** -0.5
        outside = self.ridge**-0.5
        return outside * coordinates + (coordinates @ axes * (gains - outside)) @ axes.T

    def distances(self, coordinates: Array) -> tuple[Array, Array]:
        """D and B of other specimens, each (specimen, group)."""
        points, means = self.whitened(coordinates), self.whitened(self.means)
        factors = np.sqrt((self.sizes.sum() - len(means)) * self.sizes / (self.sizes + 1))
        offsets = points[:, None] - means
        parts = offsets, offsets @ Basis.of(means).axes
        whole, between = (np.maximum(factors * np.linalg.norm(p, axis=2), 1e-6) for p in parts)
        return whole, between


class Typicality:
    def __init__(self, coordinates: Array, labels: Indices, blocks: Indices) -> None:
        """Every group must have subjects in at least two blocks."""
        self.groups = Groups.of(coordinates, labels)
        self.held_out = _held_out(self.groups, coordinates, labels, blocks)
        """(subject,): D from its own group"""
        several = labels.max() > 0
        self._between = _held_out_between(coordinates, labels, blocks) if several else None

    @property
    def threshold(self) -> float:
        return self._passed_by(FALSE_ALARMS)

    @property
    def member_scores(self) -> Array:
        """(subject,): for its own group."""
        return self._scores(self.held_out, self._between)

    def scores(self, coordinates: Array) -> Array:
        """(specimen, group), of new specimens."""
        return self._scores(*self.groups.distances(coordinates))

    def _scores(self, whole: Array, between: Array | None) -> Array:
        scores = _standardised(np.log(whole), np.log(self.held_out))
        if between is None or self._between is None:
            return scores
        second = _standardised(between ** (2 / 3), self._between ** (2 / 3))
        return np.maximum(scores, second * self.threshold / self._passed_by(_ALARMS_BETWEEN))

    def _passed_by(self, share: float) -> float:
        """Student's t allows for the error in a small cohort's spread."""
        from scipy.special import stdtrit

        return float(stdtrit(max(_EFFICIENCY * len(self.held_out), 1), 1 - share))


def _standardised(values: Array, usual: Array) -> Array:
    centre = np.median(usual)
    return (values - centre) / max(1.4826 * np.median(np.abs(usual - centre)), _SMALLEST_SPREAD)


def _held_out(groups: Groups, coordinates: Array, labels: Indices, blocks: Indices) -> Array:
    """A held-out block's leverages follow from its part of the whole fit's hat matrix."""
    whitened, squares = groups.whitened(coordinates - groups.means[labels]), np.empty(len(labels))
    for held in members_of(blocks):
        alike, size = labels[held, None] == labels[held], groups.sizes[labels[held]]
        hat = alike / size + whitened[held] @ whitened[held].T
        left, freedom = size - alike.sum(axis=1), len(labels) - len(held) - len(groups.sizes)
        leverages = np.linalg.inv(np.eye(len(held)) - hat).diagonal() - 1
        squares[held] = max(freedom, 1) * (leverages - 1 / left) * left / (left + 1)
    return np.sqrt(np.maximum(squares, 1e-12))


def _held_out_between(coordinates: Array, labels: Indices, blocks: Indices) -> Array:
    """By refitting. Blocks are dealt into folds group by group, so that each group stays."""
    firsts = np.unique(blocks, return_index=True)[1]
    folds = np.argsort(np.argsort(labels[firsts], kind="stable")) % _FOLDS
    found = np.zeros(len(labels))
    for held in members_of(folds[blocks]):
        kept = np.delete(labels, held)
        rest = Groups.of(np.delete(coordinates, held, axis=0), renumbered(kept))
        own = labels[held, None] == np.unique(kept)
        found[held] = (rest.distances(coordinates[held])[1] * own).sum(axis=1)
    return found
