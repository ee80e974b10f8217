"""How unusual a subject is: its distance from a Gaussian that it took no part in fitting.

    D²_g(x) = (n - groups)  n_g / (n_g + 1)  (x - m_g)' (W + ridge I)^-1 (x - m_g)

W is the scatter within groups, and the ridge its mean eigenvalue. A score is log D in robust
standard deviations of the cohort's own, each measured with the subject's block left out. So members
and new specimens share one scale.
"""

from typing import NamedTuple

import numpy as np

from compute.statistics.permutations import means_by, members_of
from compute.statistics.space import Array, Basis, Indices

FALSE_ALARMS = 0.01
"""The share of typical subjects that the threshold is meant to flag."""
_EFFICIENCY = 0.37
"""The median absolute deviation of n values is as precise as the standard deviation of 0.37 n."""
_SMALLEST_SPREAD = 0.05


class Typicality(NamedTuple):
    means: Array  # (group, coordinate)
    sizes: Indices
    within: Basis
    ridge: float
    held_out: Array  # (subject,): D from its own group

    @classmethod
    def of(cls, coordinates: Array, labels: Indices, blocks: Indices) -> "Typicality":
        """Every group must have subjects in at least two blocks."""
        means, sizes = means_by(coordinates, labels), np.bincount(labels)
        within = Basis.of(coordinates - means[labels])
        ridge = float(within.squares.mean()) if len(within.squares) else 1e-12
        whitened = (coordinates - means[labels]) @ within.axes / np.sqrt(within.squares + ridge)
        squares = np.empty(len(labels))
        for held in members_of(blocks):
            # A held-out block's leverages follow from its part of the whole fit's hat matrix.
            alike, size = labels[held, None] == labels[held], sizes[labels[held]]
            hat = alike / size + whitened[held] @ whitened[held].T
            left, freedom = size - alike.sum(axis=1), max(len(labels) - len(held) - len(sizes), 1)
            leverages = np.linalg.inv(np.eye(len(held)) - hat).diagonal() - 1
            squares[held] = freedom * (leverages - 1 / left) * left / (left + 1)
        return cls(means, sizes, within, ridge, np.sqrt(np.maximum(squares, 1e-12)))

    @property
    def threshold(self) -> float:
        """Student's t allows for the error in a small cohort's spread."""
        from scipy.special import stdtrit

        return float(stdtrit(max(_EFFICIENCY * len(self.held_out), 1), 1 - FALSE_ALARMS))

    def distances(self, coordinates: Array) -> Array:
        """(specimen, group): D of new specimens."""
        squares = []
        for mean, size in zip(self.means, self.sizes, strict=True):
            scores, outside = self.within.project(coordinates - mean)
            form = scores**2 @ (1 / (self.within.squares + self.ridge)) + outside / self.ridge
            squares.append(form * size / (size + 1) * (self.sizes.sum() - len(self.sizes)))
        return np.sqrt(np.maximum(np.column_stack(squares), 1e-12))

    def scores(self, distances: Array) -> Array:
        logs = np.log(self.held_out)
        centre = np.median(logs)
        spread = max(1.4826 * float(np.median(np.abs(logs - centre))), _SMALLEST_SPREAD)
        return (np.log(distances) - centre) / spread
