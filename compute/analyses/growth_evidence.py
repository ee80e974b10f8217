"""How sound each site of growth is: without each landmark, and with the subjects resampled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compute.analyses.growth_pairs import MeanPair
from compute.analyses.growth_result import Bootstrap
from compute.analyses.growth_settings import GrowthSettings
from compute.kernels.arrays import namespace
from compute.metamorphosis.evidence import CONVINCING, Evidence
from compute.metamorphosis.frame import Frame
from compute.metamorphosis.lattice import Floats
from compute.metamorphosis.sites import Found, holding, weigh_beside
from compute.progress import Observer

FEWEST_TO_RESAMPLE = 3


class Site(NamedTuple):
    """Its Bayes factors are base-10 logarithms, and take the other sites for granted."""

    place: Floats
    log10_bayes_factor: float
    left_out: Floats
    bootstrap: Bootstrap | None


class Weighed(NamedTuple):
    one_site_log10_bayes_factor: float
    sites: list[Site]
    """The strongest first. Those after it are convincing."""


def weigh_sites(
    found: Found, pair: MeanPair, frame: Frame, settings: GrowthSettings, observe: Observer
) -> Weighed:
    others = [np.delete(found.sites, site, axis=0) for site in range(len(found.sites))]
    sites = [_site(found, held, pair, frame, settings, observe) for held in others]
    first, *rest = sorted(sites, key=lambda site: -site.log10_bayes_factor)
    convincing = [site for site in rest if site.log10_bayes_factor >= CONVINCING]
    return Weighed(float(found.one.log10_bayes_factors()[0]), [first, *convincing])


def _site(
    found: Found,
    held: Floats,
    pair: MeanPair,
    frame: Frame,
    settings: GrowthSettings,
    observe: Observer,
) -> Site:
    """The metric stays where the whole pair froze it."""
    given = holding(found.frozen, held)

    def weigh(moves: Floats, stage: str, *, leave_out: bool = False) -> Evidence:
        cases = namespace(given.moves).asarray(moves.mT / frame.radius)
        return weigh_beside(replace(given, moves=cases, leave_out=leave_out), held, stage, observe)

    whole = weigh_beside(given, held, "Weighing each site", observe) if len(held) else found.one
    left_out = weigh(pair.moves_without_each(), "Leaving out each landmark", leave_out=True)
    bootstrap = None
    if settings.bootstrap and min(map(len, pair.choice.groups)) >= FEWEST_TO_RESAMPLE:
        moves = pair.resampled_moves(settings.bootstrap, settings.seed)
        drawn = weigh(moves, "Resampling subjects")
        bootstrap = Bootstrap(drawn.log10_bayes_factors(), frame.out(drawn.modes()))
    factor, place = float(whole.log10_bayes_factors()[0]), frame.out(whole.modes()[0])
    return Site(place, factor, left_out.log10_bayes_factors(), bootstrap)
