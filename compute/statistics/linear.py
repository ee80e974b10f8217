"""Linear models of shape, tested by permutation.

    responses = covariates gamma + variable beta + error

The statistic is Pillai's trace with a ridge: tr H (T + ridge I)^-1, where T is the scatter that the
covariates leave, H the part of it that the variable explains, and the ridge T's mean eigenvalue.
With no ridge it would be constant when modes outnumber subjects. With an endless one it would be
Goodall's F, in which a few broad modes drown a local effect.

A group that only varies more would pass for a different one, and permuting does not cure that. So
each subject enters T, and a map, divided by its own spread. And as in Welch's test, each statistic
is divided by the subjects' variances, averaged with the weights that the variable gives them.

The part of the variable that the covariates do not predict is permuted, and the model refitted
(Smith's procedure, in Winkler et al., 2014). With no covariates the test is exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from compute.statistics.permutations import constant_within, donors, means_by, p_values
from compute.statistics.space import Array, Basis, Indices

_NUMBERS_AT_ONCE = 2_000_000
_NEGLIGIBLE = 1e-6
_FEWEST_FOR_A_SPREAD, _REWEIGHINGS = 5, 3
_NARROWEST = 0.1
"""Of the mean spread. A subject that a covariate fits exactly has none."""


class Design(NamedTuple):
    variable: Array  # (subject, column): a number, or indicators of all groups but one
    covariates: Array  # (subject, column), with no intercept
    blocks: Indices


class LinearTest:
    def __init__(self, design: Design, permutations: int, rng: np.random.Generator) -> None:
        variable, covariates, blocks = design
        self._nuisance = np.linalg.qr(np.ones((len(blocks), 1)))[0]
        spanned = _span(_standardised(covariates))
        self._nuisance = np.hstack([self._nuisance, spanned[:, spanned.any(axis=0)]])
        self._variable, self._scaled = variable, self.adjusted(_standardised(variable))
        self._donors = donors(variable, blocks, permutations, rng)
        self._units = blocks if constant_within(variable, blocks) else np.arange(len(blocks))
        self._given = self._pooled(self._scaled)

    @property
    def freedom(self) -> int:
        """The degrees of freedom that the covariates leave."""
        return self._nuisance.shape[0] - self._nuisance.shape[1]

    @property
    def estimable(self) -> bool:
        """Whether the variable can be told from the covariates, with something left over."""
        return bool(_span(self._scaled).any(axis=0).sum() == self._scaled.shape[1] < self.freedom)

    def arranged(self) -> Indices:
        """(permutation, subject): which of the variable's distinct values each subject takes."""
        return np.unique(self._variable, axis=0, return_inverse=True)[1].ravel()[self._donors]

    def adjusted(self, responses: Array) -> Array:
        """(..., subject, column), less what the covariates and the mean predict."""
        return responses - self._nuisance @ (self._nuisance.T @ responses)

    def slopes(self, responses: Array) -> Array:
        """beta: (column, ...) from (subject, ...)."""
        return np.tensordot(np.linalg.pinv(self.adjusted(self._variable)), responses, 1)

    def explained(self, coordinates: Array) -> float:
        """The variable's share of the variance that the covariates leave."""
        scores = self._residual_scores(coordinates)
        return float(((_span(self._scaled).T @ scores) ** 2).sum() / ((scores**2).sum() or 1))

    def statistics(self, coordinates: Array) -> Array:
        """For each permutation, the unpermuted first."""
        scores = self._residual_scores(coordinates)
        spread = np.linalg.norm(_whitened(scores, scores), axis=1, keepdims=True)
        whitened = _whitened(scores, scores / np.maximum(spread, _NEGLIGIBLE))
        traces = (
            (each**2).sum(axis=(1, 2)) / spreads for each, spreads in self._projections(whitened)
        )
        return np.concatenate([*traces])

    def _residual_scores(self, coordinates: Array) -> Array:
        """On the principal modes of what the covariates leave, but for those that are rounding."""
        residuals = self.adjusted(coordinates)
        basis = Basis.of(residuals)
        return residuals @ basis.axes[:, basis.squares > _NEGLIGIBLE**2 * (coordinates**2).sum()]

    def vertex_p_values(self, fields: list[Array]) -> Array:
        """Family-wise over all vertices, for a variable of one column (Nichols and Holmes, 2002).

        Each field is (subject, vertex, channel). A vertex's statistic rises with Hotelling's T².
        Its Gaussian tail probability puts vertices with unlike numbers of channels on one scale,
        and the permutations give the distribution of the smallest of those.
        """
        observed, smallest = zip(*map(self._tails, fields), strict=True)
        return p_values(-np.concatenate(observed), -np.min(smallest, axis=0))

    def _tails(self, field: Array) -> tuple[Array, Array]:
        """Unpermuted at each vertex, and the smallest over the vertices for each permutation."""
        from scipy.special import betaincc

        flat = field.reshape(len(field), -1) / (np.abs(field).max() or 1)
        whitened = _span(self._evened(self.adjusted(flat)).reshape(field.shape).swapaxes(0, 1))
        ranks = whitened.any(axis=1).sum(axis=1)
        observed, smallest = np.ones(len(ranks)), np.ones(len(self._donors))
        for rank in np.unique(ranks[(ranks > 0) & (ranks < self.freedom)]):
            columns = whitened[ranks == rank][..., :rank].transpose(1, 2, 0).reshape(len(field), -1)
            shape, largest = (rank / 2, (self.freedom - rank) / 2), list[Array]()
            for each, spreads in self._projections(columns):
                parts = each.reshape(len(each), rank, -1)
                shares = np.einsum("prv,prv->pv", parts, parts)
                if not largest:
                    observed[ranks == rank] = betaincc(*shape, _deflated(shares[0], spreads[0]))
                largest.append(_deflated(shares.max(axis=1), spreads))
            smallest = np.minimum(smallest, betaincc(*shape, np.concatenate(largest)))
        return observed, smallest

    def _evened(self, residuals: Array) -> Array:
        """Each subject's, divided by its spread over the map, which needs a few values to tell.

        The mean is weighted alike, or its error would be divided unevenly and look like an effect.
        """
        sizes = np.linalg.norm(residuals, axis=0)
        if (varying := sizes > _NEGLIGIBLE).sum() < _FEWEST_FOR_A_SPREAD:
            return residuals
        spreads, nuisance = np.ones((len(residuals), 1)), self._nuisance
        for _ in range(_REWEIGHINGS):
            rest = residuals - nuisance @ (
                np.linalg.pinv(nuisance / spreads) @ (residuals / spreads)
            )
            spreads = np.linalg.norm(rest[:, varying] / sizes[varying], axis=1, keepdims=True)
            spreads = np.maximum(spreads / spreads.mean(), _NARROWEST)
        return self.adjusted(rest / spreads)

    def _projections(self, residuals: Array) -> Iterator[tuple[Array, Array]]:
        """(permutation, column, response), a few permutations at a time.

        With each comes the variance that its variable meets, as a multiple of the mean variance.
        """
        variances = self._variances(residuals)
        step = 1 + _NUMBERS_AT_ONCE // (max(residuals.shape) * self._scaled.shape[1])
        for first in range(0, len(self._donors), step):
            variables = self._given[self._donors[first : first + step]]
            if first == 0:
                variables[0] = self._scaled
            spans = _span(self.adjusted(variables)).mT
            spreads = np.maximum((spans**2 @ variances).mean(axis=1), _NEGLIGIBLE)
            yield np.tensordot(spans, residuals, 1), spreads

    def _variances(self, residuals: Array) -> Array:
        """(subject,), with a mean of 1. A block that has one value counts by its sum."""
        sizes = np.bincount(self._units)[self._units]
        squares, leverages = (
            sizes * (self._pooled(each) ** 2).sum(axis=1) for each in (residuals, self._nuisance)
        )
        variances = squares / np.maximum(1 - leverages, _NEGLIGIBLE)
        return variances / (variances.mean() or 1)

    def _pooled(self, values: Array) -> Array:
        return means_by(values, self._units)[self._units]


def _whitened(scores: Array, spanning: Array) -> Array:
    """By the scatter of the rows of `spanning`, with its mean eigenvalue as a ridge."""
    scatter, modes = spanning.T @ spanning, scores.shape[1]
    scatter += np.eye(modes) * scatter.trace() / max(modes, 1)
    return np.linalg.solve(np.linalg.cholesky(scatter), scores.T).T


def _deflated(shares: Array, spreads: Array) -> Array:
    """Shares of variance whose F ratios have been divided by the spreads."""
    shares = shares.clip(0, 1)
    return shares / (shares + spreads * (1 - shares))


def indicators(labels: Indices) -> Array:
    """(subject, group - 1): the first group is the baseline."""
    return (labels[:, None] == np.unique(labels)[1:]).astype(float)


def _standardised(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    return centred / np.where(np.ptp(columns, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def _span(columns: Array) -> Array:
    """Orthonormal columns with the same span, and then zeros. The input's scale is about 1."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors * (sizes > _NEGLIGIBLE)[..., None, :]
