"""The posterior of the centroids under each model, and what the calibrated one says of growth."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from compute.analyses.growth_pairs import MeanPair, radius_of
from compute.analyses.growth_result import Bootstrap
from compute.analyses.growth_settings import GrowthSettings, MetricSettings
from compute.errors import InputError
from compute.kernels.arrays import Array, Namespace, namespace, to_host
from compute.metamorphosis import evidence
from compute.metamorphosis.examples import PRINTED
from compute.metamorphosis.frozen import Frozen
from compute.metamorphosis.geodesic_posterior import (
    Calibrated,
    GeodesicPosterior,
    geodesic_posterior,
)
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats
from compute.metamorphosis.paths import Relaxed
from compute.metamorphosis.sampling import Posterior
from compute.metamorphosis.starts import Pair
from compute.progress import Observer, Progress

FEWEST_LANDMARKS, FEWEST_TO_RESAMPLE = 4, 3
_LONGEST_MOVE = 30
"""In the narrower of the two widths."""
_BEYOND_THE_PRIOR = 3


class Frame(NamedTuple):
    """The coordinates in which the prior of a centroid is N(0, I)."""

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


def scaled(metric: Metric, factor: float) -> Metric:
    return metric._replace(width=metric.width * factor, growth_width=metric.growth_width * factor)


def usual_metric(pair: MeanPair) -> Metric:
    """In the data's units."""
    calibrated = PRINTED._replace(width=evidence.WIDTH, growth_width=evidence.GROWTH_WIDTH)
    return scaled(calibrated, radius_of(pair.ends[0])) if pair.aligned else PRINTED


def chosen_metric(
    settings: MetricSettings, usual: Metric, source: Floats, target: Floats
) -> Metric:
    given = settings.deformation_width, settings.growth_width, settings.amplitude, settings.floor
    metric = Metric(*(float(value or other) for value, other in zip(given, usual, strict=True)))
    longest, narrower = np.linalg.norm(target - source, axis=1).max(), min(metric[:2])
    if longest > _LONGEST_MOVE * narrower:
        raise InputError(
            f"A landmark moves by {longest:.4g}, which is over {_LONGEST_MOVE} times the "
            f"{'deformation' if narrower == metric.width else 'growth'} width of {narrower:.3g}. "
            "Give widths in the data's units, or leave them to the calibrated model."
        )
    return metric


class Weighed(NamedTuple):
    """The evidence for one site, as base-10 logarithms of Bayes factors."""

    log10_bayes_factor: float
    left_out: Floats
    bootstrap: Bootstrap | None
    mode: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """Its lengths are in the frame."""

    frame: Frame
    posterior: Posterior
    metric: Metric
    notes: list[str]
    geodesics: GeodesicPosterior | None = None
    """If the likelihood comes from full geodesics."""
    frozen: Frozen | None = None
    """If it does not."""
    frozen_error: float | None = None
    weighed: Weighed | None = None

    @property
    def slow(self) -> bool:
        return self.geodesics is not None and not self.geodesics.tabulated

    def known_path(self, centroids: Array) -> Relaxed | None:
        """The anchors' best path for one (centroid, axis), in the data's coordinates."""
        if self.geodesics is None:
            return None
        (origin, radius), found = self.frame, self.geodesics.anchors.relaxed(centroids[None], 2)
        paths = namespace(centroids).asarray(origin[:, None]) + radius * found.paths
        return Relaxed(paths, radius**2 * found.actions, radius * found.gradients)

    def best_metric(self, centroids: Array) -> Metric:
        return evidence.best_metric(self.frozen, centroids) if self.frozen else self.metric

    def mean_metric(self, centroids: Array) -> Metric:
        """With the posterior means of the amplitude and the floor, given these samples."""
        if self.frozen is None:
            return self.metric
        weights, frozen = evidence.level_weights(self.frozen, centroids), self.frozen
        amplitude = float(weights.sum(axis=0) @ to_host(frozen.amplitudes))
        floor = float(weights.sum(axis=1) @ to_host(frozen.floors))
        return self.metric._replace(amplitude=amplitude, floor=floor)


def model_for(pair: MeanPair, settings: GrowthSettings, xp: Namespace, observe: Observer) -> Model:
    frame = frame_of(pair.ends[0], normalised=pair.aligned)
    metric = scaled(chosen_metric(settings, usual_metric(pair), *pair.ends), 1 / frame.radius)
    ends = frame.pair(*pair.ends, xp)
    if pair.aligned:
        return _calibrated(pair, frame, ends, metric, settings, observe)
    notes = []
    if (extent := np.abs(pair.ends).max()) > _BEYOND_THE_PRIOR:
        notes.append(
            f"The paper's prior keeps sites within about {_BEYOND_THE_PRIOR} units of the origin, "
            f"but the landmarks reach {extent:.4g}. The calibrated model searches the whole shape."
        )
    found = geodesic_posterior(ends, metric, settings.centroids, observe=observe)
    return Model(frame, found.posterior, metric, notes, found)


def _calibrated(
    pair: MeanPair,
    frame: Frame,
    ends: Pair,
    metric: Metric,
    settings: GrowthSettings,
    observe: Observer,
) -> Model:
    frozen, stage, notes = _frozen(ends, metric, settings, frame), "Weighing the evidence", []
    if settings.deformation_width:
        whole = evidence.weigh(frozen, stage, observe)
    else:
        frozen, whole = evidence.weigh_at_fitting_width(frozen, stage, observe)
    if frozen.width != metric.width:
        notes.append(
            f"The change of shape is finer than usual, so the deformation width was narrowed from "
            f"{metric.width * frame.radius:.3g} to {frozen.width * frame.radius:.3g}."
        )
    observe(Progress("Checking against the geodesic"))
    mode = namespace(ends.source).asarray(whole.modes())
    metric, error = evidence.best_metric(frozen, mode), evidence.frozen_error(frozen, ends, mode)
    if error > evidence.allowed_error(frozen, whole):
        likelihood, reach = Calibrated(ends, metric), whole.lattice.ticks[-1]
        found = geodesic_posterior(ends, metric, settings.centroids, likelihood, reach, observe)
        return Model(frame, found.posterior, metric, notes, found, frozen_error=error)
    weighed = _weighed(pair, frame, frozen, whole, settings, observe)
    posterior = evidence.frozen_posterior(frozen, whole, settings.centroids)
    return Model(frame, posterior, metric, notes, None, frozen, error, weighed)


def _weighed(
    pair: MeanPair,
    frame: Frame,
    frozen: Frozen,
    whole: evidence.Evidence,
    settings: GrowthSettings,
    observe: Observer,
) -> Weighed:
    """The metric stays where the whole pair froze it."""

    def weigh(moves: Floats, stage: str, *, leave_out: bool = False) -> evidence.Evidence:
        cases = namespace(frozen.moves).asarray(moves.mT / frame.radius)
        return evidence.weigh(replace(frozen, moves=cases, leave_out=leave_out), stage, observe)

    left_out = weigh(pair.moves_without_each(), "Leaving out each landmark", leave_out=True)
    bootstrap = None
    if settings.bootstrap and min(map(len, pair.choice[2:])) >= FEWEST_TO_RESAMPLE:
        drawn = weigh(
            pair.resampled_moves(settings.bootstrap, settings.seed), "Resampling subjects"
        )
        bootstrap = Bootstrap(drawn.log10_bayes_factors(), frame.out(drawn.modes()))
    factor, site = float(whole.log10_bayes_factors()[0]), frame.out(whole.modes()[0])
    return Weighed(factor, left_out.log10_bayes_factors(), bootstrap, site)


def _frozen(ends: Pair, metric: Metric, settings: GrowthSettings, frame: Frame) -> Frozen:
    if (count := ends.source.shape[1]) < FEWEST_LANDMARKS:
        raise InputError(
            f"The calibrated model needs {FEWEST_LANDMARKS} distinct landmarks, and there are "
            f"{count}. Add some, or choose the paper model."
        )
    frozen = evidence.freeze(ends, *metric[:2], settings.amplitude, settings.floor)
    if metric.growth_width < (narrowest := evidence.narrowest_bump(frozen)):
        raise InputError(
            f"A growth width of {metric.growth_width * frame.radius:.3g} is too narrow to search "
            f"this shape with. Give at least {1.01 * narrowest * frame.radius:.3g}."
        )
    return frozen
