"""Maximum-likelihood classification by one Gaussian a group, with a shared, shrunk covariance.

    D²_g(x) = n_g / (n_g + 1)  (x - m_g)' S^-1 (x - m_g),    S = (W + ridge I) / (n - groups)

W is the scatter within groups, in the training subjects' first modes. The factor before it makes
this the likelihood-ratio rule (Anderson, 2003): without it, the noise in a small group's mean
counts against that group, and leave-1-out falls below chance.

W is the total scatter, which needs no labels, less a term whose rank is the number of groups. So by
Woodbury's identity one eigendecomposition serves every labelling, dimension and ridge. With Y the
groups' indicators scaled to unit length and H the hat matrix of their ridge regression,

    (x - m_g)' (W + ridge I)^-1 (x - m_g) = leverage(x) + r' (I - Y'HY)^-1 r - 1 / n_g

where r is that regression's prediction at x less e_g / sqrt(n_g). The dimension and the ridge are
those with the regression's least generalised cross-validation error (Golub et al., 1979).
"""

from typing import NamedTuple

import numpy as np

from compute.statistics.permutations import means_by, renumbered
from compute.statistics.space import Array, Basis, Indices

RIDGES = np.logspace(2, -4, 13)
"""As multiples of the modes' mean sum of squares."""
_CAUTION = 1.4
"""What a degree of freedom counts for. At 1, GCV now and then fits noise exactly, and is sure."""


class Verdict(NamedTuple):
    log_likelihoods: Array  # (labelling, subject, group), up to a constant for each subject
    dimensions: Indices  # (labelling,)
    shrinkages: Array  # (labelling,): the ridge's share of itself plus the mean sum of squares


class Classifier:
    """All that training subjects determine before their labels are known."""

    def __init__(self, coordinates: Array, blocks: Indices) -> None:
        self.basis, self.blocks = Basis.of(coordinates), renumbered(blocks)
        squares = self.basis.squares
        self.units = self.basis.project(coordinates)[0] / np.sqrt(squares)  # (subject, mode)
        self.scale = squares.mean() if len(squares) else 1.0
        dimensions, ridges = np.meshgrid(_dimensions(len(squares)), RIDGES * self.scale)
        self.dimensions, self.ridges = dimensions.ravel(), ridges.ravel()
        kept = np.arange(len(squares)) < self.dimensions[:, None]
        self.precisions = kept / (squares + self.ridges[:, None])  # (candidate, mode)
        self.filters = self.precisions * squares

    def classify(self, labellings: Indices, groups: int, coordinates: Array) -> Verdict:
        """Train on each of (labelling, training subject), and judge these other subjects."""
        indicators = labellings[:, None] == np.arange(groups)[:, None]
        sizes = indicators.sum(axis=2)
        weights = 1 / np.sqrt(np.maximum(sizes, 1))
        targets = indicators * weights[..., None]  # (labelling, group, subject)
        loadings = np.tensordot(targets, self.units, 1)  # (labelling, group, mode)
        errors = self._errors(targets, loadings)
        best = errors.argmin(axis=1)
        fitted = (loadings * self.filters[best, None]) @ loadings.mT
        distances = self._distances(coordinates, best, loadings, fitted, weights)
        # Training subjects lie closer to their means than new ones will, by about this factor.
        present = (sizes > 0).sum(axis=1)
        unexplained = present - 1 - np.trace(fitted, axis1=1, axis2=2)
        optimism = np.clip(unexplained / np.maximum(errors.min(axis=1), 1e-12), 1e-9, 1)
        freedom = np.maximum(len(self.units) - present, 1)
        factors = (optimism * freedom)[:, None] * sizes / (sizes + 1)
        log_likelihoods = np.where(sizes[:, None] > 0, -factors[:, None] * distances / 2, -np.inf)
        ridges = self.ridges[best]
        return Verdict(log_likelihoods, self.dimensions[best], ridges / (ridges + self.scale))

    def _distances(
        self, coordinates: Array, best: Indices, loadings: Array, fitted: Array, weights: Array
    ) -> Array:
        """(labelling, subject, group), by the module's second formula."""
        scores, outside = self.basis.project(coordinates)
        precisions, squares = self.precisions[best], self.basis.squares
        whole = (self.dimensions[best] == len(squares)) / self.ridges[best]
        leverages = precisions @ scores.T**2 + whole[:, None] * outside
        predictions = np.tensordot(loadings * (precisions * np.sqrt(squares))[:, None], scores.T, 1)
        inverse = np.linalg.inv(np.eye(fitted.shape[1]) - fitted)
        pulls = inverse @ predictions
        own = (np.diagonal(inverse, axis1=1, axis2=2) - 1) * weights**2
        common = leverages + (predictions * pulls).sum(axis=1)
        return common[..., None] - 2 * pulls.mT * weights[:, None] + own[:, None]

    def _errors(self, targets: Array, loadings: Array) -> Array:
        """(labelling, candidate): the squared error to expect on blocks that were left out.

        Residuals are inflated by their mean leverage, apart for the means of blocks and for the
        differences within them: relatives would otherwise vouch for each other.
        """
        subjects, blocks = len(self.units), self.blocks.max() + 1
        centred = targets - targets.mean(axis=2, keepdims=True)
        gains = np.einsum("lgm,lgm->lm", loadings, loadings) @ (self.filters * (2 - self.filters)).T
        residuals = np.einsum("lgs,lgs->l", centred, centred)[:, None] - gains
        spent = 1 + self.filters.sum(axis=1)
        if blocks == subjects:
            return residuals * _inflation(_CAUTION * spent, subjects)
        averaging = means_by(np.eye(subjects), self.blocks).T * np.sqrt(np.bincount(self.blocks))
        if 2 * blocks <= subjects:
            between, spent_between = self._part(averaging, centred, loadings)
        else:
            differences = np.linalg.qr(averaging, "complete")[0][:, blocks:]
            within, spent_within = self._part(differences, centred, loadings)
            between, spent_between = (residuals - within).clip(0), spent - 1 - spent_within
        within = np.maximum(residuals - between, 0)
        within *= _inflation(spent - 1 - spent_between, subjects - blocks)
        return between * _inflation(_CAUTION * (1 + spent_between), blocks) + within

    def _part(self, space: Array, centred: Array, loadings: Array) -> tuple[Array, Array]:
        """The squared residuals and the degrees of freedom along some orthonormal directions."""
        units, wanted = self.units.T @ space, centred.reshape(-1, len(space)) @ space
        squares = np.empty((len(centred), len(self.dimensions)))
        for candidate, size in enumerate(self.dimensions):
            smoother = self.filters[candidate, :size, None] * units[:size]
            misses = wanted - loadings[..., :size].reshape(len(wanted), size) @ smoother
            misses = misses.reshape(len(centred), -1)
            squares[:, candidate] = np.einsum("lb,lb->l", misses, misses)
        return squares, self.filters @ (units**2).sum(axis=1)


def probabilities(log_likelihoods: Array) -> Array:
    """With all groups equally likely beforehand."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=-1, keepdims=True))
    return likelihoods / likelihoods.sum(axis=-1, keepdims=True)


def log_odds(log_likelihoods: Array) -> Array:
    """(subject, group): of each group against the mean of the others."""
    groups = log_likelihoods.shape[1]
    others = np.where(np.eye(groups, dtype=bool), -np.inf, log_likelihoods[:, None])
    odds = log_likelihoods - np.logaddexp.reduce(others, axis=2) + np.log(groups - 1)
    return odds.clip(-1e9, 1e9)


def _inflation(spent: Array, available: int | np.integer) -> Array:
    return np.maximum(1 - spent / available, 1e-9) ** -2


def _dimensions(modes: int) -> list[int]:
    """Powers of two up to half the modes, and all of them."""
    return [2**power for power in range(modes.bit_length() - 1)] + [modes]
