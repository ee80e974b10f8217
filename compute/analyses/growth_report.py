"""What a search for growth found, in sentences. None of them names a subject."""

from typing import Any

import numpy as np

from compute.analyses.growth_evidence import Site
from compute.analyses.growth_inference import Model
from compute.analyses.growth_pairs import MeanPair
from compute.analyses.growth_settings import GrowthSettings
from compute.metamorphosis.diagnostics import FEWEST_EFFECTIVE, LARGEST_R_HAT, Mixing
from compute.metamorphosis.evidence import AMPLITUDES, CONVINCING, FLOORS
from compute.metamorphosis.lattice import Floats, Indices
from compute.preparation.layout import counted

SAME_SITE = 0.4
"""In RMS radii."""
FEW_LANDMARKS = 15
_SEARCH = (
    "Sites were added one at a time while each raised the Bayes factor tenfold, and each was then "
    "weighed with the others held in place."
)
_WORKS = (
    "Bock A, Arnaudon A, Cotter C (2019). Selective metamorphosis for growth modelling with "
    "applications to landmarks.",
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner PC (2021). Rank-normalization, folding, "
    "and localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis "
    "16:667–718.",
)


def factor_in_words(log10: float) -> str:
    """To two digits, rounded down so that 9.96 does not read as the threshold."""
    power = int(np.floor(log10))
    digits = np.floor(10 ** (log10 - power + 1) + 1e-9) / 10
    return f"{digits:g}e{power}" if abs(power) >= 4 else f"{digits * 10**power:,.4g}"


def place_in_words(place: Floats, radius: float) -> str:
    decimals = max(0, 2 - int(np.floor(np.log10(radius))))
    return "(" + ", ".join(f"{round(each, decimals) + 0:.{decimals}f}" for each in place) + ")"


def verdict(model: Model, pair: MeanPair, centroids: int | None) -> dict[str, Any]:
    """The summary's entries on the evidence. `centroids` is what the user asked for."""
    entries = dict[str, Any](hangs_on=None, stability=None, found_sites=[])
    if weighed := model.weighed:
        entries |= _assessed(weighed.sites, pair.numbers, model.frame.radius)
        entries["stability"] = _stability(weighed.sites, model.frame.radius)
    else:
        entries |= {"verdict": "not-assessed", "evidence": _unassessed(model, pair)}
    one_site = weighed.one_site_log10_bayes_factor if weighed else None
    return entries | {
        "show_site": entries["verdict"] != "none",
        "log10_bayes_factor": one_site if centroids in (None, 1) else None,
        "one_site_log10_bayes_factor": one_site,
        "frozen_error": model.frozen_error,
    }


def _unassessed(model: Model, pair: MeanPair) -> str:
    if model.frozen_error is None:
        return (
            "The paper's model shows where growth would make the match cheapest, but cannot say "
            "whether there was any."
        )
    farthest = pair.numbers[np.linalg.norm(np.subtract(*pair.ends), axis=1).argmax()]
    return (
        "The deformation is too large for a Bayes factor: the frozen metric that it rests on is "
        f"{model.frozen_error:.0%} off the geodesic's action. "
        "The map comes from full geodesics and assumes that there was growth. "
        f"Landmark {farthest} moves farthest; check that it is placed correctly."
    )


def _assessed(sites: list[Site], numbers: Indices, radius: float) -> dict[str, Any]:
    if sites[0].log10_bayes_factor < CONVINCING:
        few = f" With {len(numbers)} landmarks, only gross growth could have been detected."
        sentence = (
            f"There is no evidence of local growth: {_factor(sites[0], sites)}, and 10 is needed."
        )
        return {"verdict": "none", "evidence": sentence + few * (len(numbers) < FEW_LANDMARKS)}
    weakest = [_hangs_on(site, numbers) for site in sites]
    sentences = [
        f"There is {'also ' * (site is not sites[0])}evidence of local growth near "
        + place_in_words(site.place, radius)
        + _support(site, landmark, _factor(site, sites))
        for site, landmark in zip(sites, weakest, strict=True)
    ]
    return {
        "verdict": "one-landmark" if all(weakest) else "evidence",
        "evidence": " ".join(sentences),
        "hangs_on": next(filter(None, weakest), None),
        "found_sites": [
            {"place": s.place.tolist(), "log10_bayes_factor": s.log10_bayes_factor, "hangs_on": on}
            for s, on in zip(sites, weakest, strict=True)
        ],
    }


def _hangs_on(site: Site, numbers: Indices) -> int | None:
    return int(numbers[site.left_out.argmin()]) if site.left_out.min() < CONVINCING else None


def _factor(site: Site, sites: list[Site]) -> str:
    against = {1: "for one site against none", 2: "given the other"}.get(
        len(sites), "given the others"
    )
    return f"Bayes factor {factor_in_words(site.log10_bayes_factor)} {against}"


def _support(site: Site, hangs_on: int | None, factor: str) -> str:
    least = factor_in_words(site.left_out.min())
    if hangs_on is None:
        return f": {factor}, and at least {least} without any one landmark."
    return (
        f", but it hangs on landmark {hangs_on}: {factor}, and {least} "
        "without that landmark, so check that it is placed correctly."
    )


def _stability(sites: list[Site], radius: float) -> str | None:
    sentences = []
    for site in sites:
        if site.bootstrap is None:
            return None
        factors, places = site.bootstrap
        convincing = factors >= CONVINCING
        where = f" near {place_in_words(site.place, radius)}" * (len(sites) > 1)
        sentence = (
            f"The Bayes factor{where} reaches 10 in {convincing.sum()} of {len(factors)} resamples "
            "of the subjects"
        )
        if site.log10_bayes_factor < CONVINCING:
            return f"{sentence}."
        same = convincing & (np.linalg.norm(places - site.place, axis=1) <= SAME_SITE * radius)
        doubt = " The result depends on which subjects were measured." * bool(same.mean() < 0.5)
        sentences.append(f"{sentence}, and at the same site in {same.sum()}.{doubt}")
    return " ".join(sentences)


def mixing_in_words(mixing: Mixing, failed: int, sampler: str) -> str:
    figures = f"R-hat {mixing.r_hat:.3f}, {mixing.effective_samples:,.0f} effective samples"
    failures = f" {counted(failed, 'failed solve')} counted as rejected." if failed else ""
    if mixing.mixed:
        return f"The chains have mixed: {figures}.{failures}"
    return (
        f"The chains have not mixed, so do not rely on the map: {figures}, where at most "
        f"{LARGEST_R_HAT} and at least {FEWEST_EFFECTIVE} are needed. Draw more samples"
        f"{', or choose the sampler mala' * (sampler == 'pcn')}.{failures}"
    )


def action_label(model: Model) -> str:
    if model.frozen_error is None:
        return "Action"
    return "Minus log likelihood" + " ratio against no growth" * (model.frozen is not None)


def methods(summary: dict[str, Any], pair: MeanPair, settings: GrowthSettings) -> str:
    """A paragraph for a paper, with the works that it cites."""
    used, (sources, targets) = summary["settings"], map(len, pair.choice.groups)
    compared = {
        "pair": "two shapes",
        "pairs": f"the mean shapes of {sources} individuals at two stages",
        "groups": f"the mean shapes of two groups of {sources} and {targets} subjects",
    }["groups" if sources != targets else pair.choice.design]
    sampler = {
        "mala": "Langevin steps alternating with independent jumps",
        "pcn": "preconditioned Crank-Nicolson steps",
    }[settings.sampler]
    sentences = [
        f"Local growth between {compared}, with {len(pair.numbers)} landmarks, was inferred by "
        "selective metamorphosis (Bock et al., 2019) in Anatlas, with kernels exp(-r²/w²) "
        f"of width {used['deformation_width']:.4g} for the deformation and "
        f"{used['growth_width']:.4g} for growth.",
        _likelihood(summary, pair),
        *[_SEARCH] * (len(summary["found_sites"]) > 1),
        f"The posterior of {counted(used['centroids'], 'site')} was sampled by {sampler}, in "
        f"{counted(settings.chains, 'chain')} with {used['samples']:,} samples in all (seed "
        f"{settings.seed}); R-hat (Vehtari et al., 2021) was {summary['r_hat']:.3f}, with "
        f"{summary['effective_samples']:,.0f} effective samples.",
    ]
    return "\n\n".join([" ".join(sentences), "Works to cite", "\n".join(_WORKS)]) + "\n"


def _likelihood(summary: dict[str, Any], pair: MeanPair) -> str:
    used, levels = summary["settings"], []
    for name, averaged in (("amplitude", AMPLITUDES), ("floor", FLOORS)):
        span = f"an average over {len(averaged)} {name}s from {averaged[0]:g} to {averaged[-1]:g}"
        levels.append(f"{name} {used[name]:.3g}" if used[name] else span)
    if not pair.aligned:
        form = "The coordinates were used as given, and the likelihood was exp(-S) for the action S"
    else:
        action = "of the geodesic" if summary["verdict"] == "not-assessed" else "under that metric"
        form = (
            "Position, rotation and size were removed. For M landmarks in d dimensions the "
            "likelihood was S^(-dM/2) det(G)^(-d/2), G being the cometric halfway between the "
            f"shapes and S the action {action}"
        )
    return f"{form}, with {' and '.join(levels)}."
