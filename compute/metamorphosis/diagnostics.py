"""Whether chains have mixed, and summaries that do not depend on how centroids are numbered.

R-hat and the effective sample size are those of Vehtari et al. (2021): on split chains, after
replacing values by normal scores of their ranks. Series are (chain, draw).
"""

from typing import NamedTuple

import numpy as np

from compute.metamorphosis.lattice import Floats

LARGEST_R_HAT, FEWEST_EFFECTIVE = 1.02, 200
_STUCK = 99.0
"""The R-hat of chains that never move."""


class Mixing(NamedTuple):
    r_hat: float
    effective_samples: float

    @property
    def mixed(self) -> bool:
        return self.r_hat <= LARGEST_R_HAT and self.effective_samples >= FEWEST_EFFECTIVE


def invariant_series(samples: Floats, potentials: Floats) -> dict[str, Floats]:
    """From (chain, draw, centroid, axis): the centroids' mean, their spread and the potential."""
    pooled = samples.mean(axis=(0, 1, 2))
    means = dict(zip("xyz", np.moveaxis(samples.mean(axis=2), -1, 0), strict=False))
    return means | {"spread": ((samples - pooled) ** 2).mean(axis=(2, 3)), "action": potentials}


def mixing_of(series: list[Floats]) -> Mixing:
    """The worst of these series."""
    return Mixing(max(map(r_hat, series)), min(map(effective_samples, series)))


def r_hat(series: Floats) -> float:
    halves = _halves(series)
    ratios = [_variances(_scores(each)) for each in (halves, abs(halves - np.median(halves)))]
    return max(
        min((total / within) ** 0.5, _STUCK) if within else _STUCK for within, total in ratios
    )


def effective_samples(series: Floats) -> float:
    """The autocorrelations are summed by Geyer's initial monotone sequence."""
    scores = _scores(_halves(series))
    correlations = autocorrelation(scores)
    pairs = correlations[:-1:2] + correlations[1::2]
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return float(series.size / max(time, 1 / np.log10(series.size)))


def autocorrelation(series: Floats) -> Floats:
    """At every lag. Chains that differ from each other count as correlated."""
    draws, (within, total) = series.shape[1], _variances(series)
    if not within:
        return np.ones(draws)
    spectra = abs(np.fft.rfft(series - series.mean(axis=1, keepdims=True), 2 * draws)) ** 2
    covariances = np.fft.irfft(spectra.mean(axis=0))[:draws] / draws
    return np.r_[1, 1 - (within - covariances[1:]) / total]


def relabelled(samples: Floats, potentials: Floats) -> tuple[Floats, Floats]:
    """The most probable sample, in order of x, and the samples numbered to match it."""
    flat = samples.reshape(-1, *samples.shape[2:])
    best = flat[(potentials.ravel() + (flat * flat).sum(axis=(1, 2)) / 2).argmin()]
    best = best[np.lexsort(best.T[::-1])]
    if len(best) == 1:
        return best, samples
    from scipy.optimize import linear_sum_assignment

    ordered = [each[linear_sum_assignment(-best @ each.T)[1]] for each in flat]
    return best, np.reshape(ordered, samples.shape)


def _halves(series: Floats) -> Floats:
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, -half:]])


def _scores(series: Floats) -> Floats:
    from scipy.special import ndtri

    _, places, counts = np.unique(series, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (series.size + 1 / 4))[places].reshape(series.shape)


def _variances(series: Floats) -> tuple[float, float]:
    """Within a chain, and of the target as all chains together estimate it."""
    chains, draws = series.shape
    within = float(series.var(axis=1, ddof=1).mean())
    between = float(series.mean(axis=1).var(ddof=1)) if chains > 1 else 0
    return within, within * (draws - 1) / draws + between
