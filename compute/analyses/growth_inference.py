"""The posterior of the centroids under each model."""

from dataclasses import dataclass

import numpy as np

from compute.analyses.growth_evidence import Weighed, weigh_sites
from compute.analyses.growth_pairs import MeanPair
from compute.analyses.growth_settings import GrowthSettings, MetricSettings
from compute.errors import InputError
from compute.kernels.arrays import Array, Namespace, namespace, to_host
from compute.metamorphosis import evidence
from compute.metamorphosis.examples import PRINTED
from compute.metamorphosis.frame import Frame, frame_of, radius_of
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
from compute.metamorphosis.sites import find_sites, find_sites_at_fitting_width
from compute.metamorphosis.starts import Pair
from compute.progress import Observer, Progress

FEWEST_LANDMARKS = 4
_LONGEST_MOVE = 30
"""In the narrower of the two widths."""
_BEYOND_THE_PRIOR = 3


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


@dataclass(frozen=True, eq=False)
class Model:
    """Its lengths are in the frame."""

    frame: Frame
    posterior: Posterior
    metric: Metric
    centroids: int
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
    centroids = settings.centroids or 1
    solved = geodesic_posterior(ends, metric, centroids, observe=observe)
    return Model(frame, solved.posterior, metric, centroids, notes, solved)


def _calibrated(
    pair: MeanPair,
    frame: Frame,
    ends: Pair,
    metric: Metric,
    settings: GrowthSettings,
    observe: Observer,
) -> Model:
    search = find_sites if settings.deformation_width else find_sites_at_fitting_width
    found = search(_frozen(ends, metric, settings, frame), observe)
    frozen, notes = found.frozen, []
    if frozen.width != metric.width:
        notes.append(
            f"The change of shape is finer than usual, so the deformation width was narrowed from "
            f"{metric.width * frame.radius:.3g} to {frozen.width * frame.radius:.3g}."
        )
    observe(Progress("Checking against the geodesic"))
    sites = namespace(ends.source).asarray(found.sites)
    metric, error = evidence.best_metric(frozen, sites), evidence.frozen_error(frozen, ends, sites)
    if error > evidence.allowed_error(frozen, found.support):
        centroids, reach = settings.centroids or 1, found.one.lattice.ticks[-1]
        likelihood = Calibrated(ends, metric)
        solved = geodesic_posterior(ends, metric, centroids, likelihood, reach, observe)
        return Model(frame, solved.posterior, metric, centroids, notes, solved, frozen_error=error)
    centroids = settings.centroids or len(sites)
    weighed = weigh_sites(found, pair, frame, settings, observe)
    posterior = evidence.frozen_posterior(frozen, found.one, centroids)
    return Model(frame, posterior, metric, centroids, notes, None, frozen, error, weighed)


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
