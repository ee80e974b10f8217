"""How many sites of growth there are. Equally strong ones mask each other in the test for one.

Sites are added one at a time, each where it gains most given the others. The Bayes factor for k
sites is a sum over all their places, so its terms with k - 1 of them held are a lower bound:

    B_k >= k! prod_{j<k} prior(h_j) sum_h prior(h) L(h_1, ..., h_{k-1}, h) / L(no growth)
"""

from dataclasses import replace
from math import lgamma
from typing import NamedTuple

import numpy as np

from compute.kernels.arrays import namespace
from compute.metamorphosis.evidence import (
    CONVINCING,
    Evidence,
    best_levels,
    log_without_growth,
    weigh,
)
from compute.metamorphosis.frozen import Frozen
from compute.metamorphosis.lattice import Floats
from compute.progress import Observer, unobserved

MOST_SITES = 4
_STAGE = "Weighing the evidence"
_APART = 2
"""In growth widths. Bumps that are closer make one site."""
_FAINT = 0.3
"""The search ends at a site whose log10 Bayes factor, given the others, is below this."""
_FINER, _DECISIVE = (0.5**0.5, 0.5), 3
"""Shares of the deformation width, and log10 of the factor by which one must fit better."""


class Found(NamedTuple):
    frozen: Frozen
    one: Evidence
    """For one site against none."""
    sites: Floats  # (site, axis)
    support: float
    """log10 of their Bayes factor against none, less what each further site must earn."""


def find_sites(frozen: Frozen, observe: Observer = unobserved) -> Found:
    """Each site beyond the first must multiply the Bayes factor by ten."""
    one = weigh(frozen, _STAGE, observe)
    sites = one.modes()
    found = Found(frozen, one, sites, max(0, one.log10_bayes_factors()[0]))
    for further in range(1, MOST_SITES):
        more = weigh_beside(holding(frozen, sites), sites, _STAGE, observe)
        if more.log10_bayes_factors()[0] < _FAINT:
            break
        # The oldest site was placed with the others still unexplained, so it is placed again.
        sites, bound = _with_another(frozen, np.r_[sites[1:], more.modes()], observe)
        if (support := bound - further * CONVINCING) > found.support:
            found = Found(frozen, one, sites, support)
    return found


def find_sites_at_fitting_width(frozen: Frozen, observe: Observer = unobserved) -> Found:
    """Narrow the kernel if a finer smooth change, with no growth, fits decisively better.

    Otherwise a bump takes up the detail that the kernel is too wide for, and passes for growth.
    """
    found, finer = find_sites(frozen, observe), [frozen.width * share for share in _FINER]
    gain, width = max((_log10_gain(replace(frozen, width=each), frozen), each) for each in finer)
    if gain > found.support + _DECISIVE:
        return find_sites(replace(frozen, width=width), observe)
    return found


def holding(frozen: Frozen, held: Floats) -> Frozen:
    """With these (site, axis) as part of the metric, all at their most probable amplitude."""
    if not len(held):
        return frozen
    sites = namespace(frozen.moves).asarray(held)
    amplitudes = frozen.amplitudes[best_levels(frozen, sites)[1], None]
    return replace(frozen, amplitudes=amplitudes, held=amplitudes * frozen.at(sites).bumps.sum(0))


def weigh_beside(given: Frozen, held: Floats, stage: str, observe: Observer) -> Evidence:
    """For one more site, away from the ones that `given` is holding."""
    lattice, log_ratios = weigh(given, stage, observe)
    gaps = np.linalg.norm(lattice.nodes[:, None] - held, axis=2)
    near = (gaps < _APART * given.growth_width).any(axis=1, keepdims=True)
    return Evidence(lattice, np.where(near, -np.inf, log_ratios))


def _with_another(frozen: Frozen, held: Floats, observe: Observer) -> tuple[Floats, float]:
    """Also gives the bound on log10 B_k."""
    given = holding(frozen, held)
    more = weigh_beside(given, held, _STAGE, observe)
    prior = more.lattice.log_prior[more.lattice.nearest(held)].sum() + lgamma(len(held) + 2)
    bound = prior / np.log(10) + _log10_gain(given, frozen) + more.log10_bayes_factors()[0]
    return np.r_[held, more.modes()], bound


def _log10_gain(rival: Frozen, frozen: Frozen) -> float:
    return float((log_without_growth(rival) - log_without_growth(frozen))[0]) / np.log(10)
