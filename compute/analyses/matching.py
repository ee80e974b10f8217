"""Selective metamorphosis under a nu that the user places."""

from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.growth_inference import chosen_metric, usual_metric
from compute.analyses.growth_pairs import mean_pair
from compute.analyses.growth_result import MatchingResult
from compute.analyses.growth_scene import (
    GEODESICS,
    Scene,
    metric_from,
    metric_settings,
    namespace_for,
    write_subjects,
)
from compute.analyses.growth_settings import (
    GrowthSettings,
    MatchingSettings,
    PairMatchingSettings,
    PairSettings,
)
from compute.analyses.results import Analysis, result_folder, write_summary
from compute.errors import FitError, InputError
from compute.kernels.threads import using_threads
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort

_INHERITED = ("design", "subjects", "source_label", "target_label")
_FARTHEST, _OUT_OF_REACH = 1e6, 0.01


def match_again(
    growth: MatchingResult | Path | str,
    out: Path | str,
    settings: MatchingSettings,
    observe: Observer = unobserved,
) -> MatchingResult:
    """The pair of an earlier result, under other sites. Unset values are that result's."""
    parent = growth if isinstance(growth, MatchingResult) else MatchingResult(growth)
    if "best_metric" not in parent.summary:
        raise InputError(f"{parent.folder} is not a result of growth. Give one, or two shapes.")
    scene = Scene(parent.source, parent.target, parent.numbers, _sites(settings, parent.source))
    usual = metric_from(parent.summary["best_metric"])
    with result_folder(out) as folder:
        about = {key: parent.summary[key] for key in _INHERITED}
        return _match(scene, ["selective"], usual, settings, folder, about, observe)


def match_pair(
    pair: Cohort,
    out: Path | str,
    settings: PairMatchingSettings | None = None,
    observe: Observer = unobserved,
) -> MatchingResult:
    """The first of two subjects to the second: by LDDMM, classically, and under the given sites."""
    settings = settings or PairMatchingSettings()
    choice = GrowthSettings.parse(settings.model_dump(include=set(PairSettings.model_fields)))
    with result_folder(out) as folder:
        mean = mean_pair(pair, choice, observe)
        scene = Scene(*mean.ends, mean.numbers, _sites(settings, mean.ends[0]), mean.notes)
        names = [name for name in GEODESICS if settings.sites or name != "selective"]
        about = write_subjects(folder, mean)
        return _match(scene, names, usual_metric(mean), settings, folder, about, observe)


def _sites(settings: MatchingSettings, source: Floats) -> Floats:
    axes = source.shape[1]
    if any(len(site) != axes for site in settings.sites):
        form = ",".join("xyz"[:axes])
        raise InputError(f"These landmarks are {axes}D, so write each site as {form}.")
    sites = np.reshape(settings.sites, (-1, axes))
    if (np.abs(sites - source[0]) > _FARTHEST * np.ptp(source)).any():
        raise InputError("A site is nowhere near the shape. Give it in the source's coordinates.")
    return sites


def _match(
    scene: Scene,
    names: list[str],
    usual: Metric,
    settings: MatchingSettings,
    folder: Path,
    about: dict[str, Any],
    observe: Observer,
) -> MatchingResult:
    metric = chosen_metric(settings, usual, scene.source, scene.target)
    xp, device = namespace_for(settings.device)
    with using_threads(settings.threads):
        scene.add_nu(metric, scene.sites[None])
        scene.add_geodesics(names, metric, xp, observe)
    if not scene.geodesics:
        raise FitError(scene.notes[-1])
    if len(scene.sites):
        _note_idle_sites(scene, metric)
    used = metric_settings(metric)
    own = {"settings": settings.model_dump() | used, "best_metric": used}
    machine = {"seed": settings.seed, "device": device}
    write_summary(folder, "matching", about | scene.write(folder) | own | machine)
    return MatchingResult(folder)


def _note_idle_sites(scene: Scene, metric: Metric) -> None:
    passed = np.concatenate(scene.arrays.get("selective_positions", [scene.source]))
    gaps = np.linalg.norm(passed - scene.sites[:, None], axis=2).min(axis=1)
    for site in np.flatnonzero(np.exp(-((gaps / metric.growth_width) ** 2)) < _OUT_OF_REACH):
        scene.notes.append(f"No landmark passes near site {site + 1}, so it has little effect.")


ANALYSIS = Analysis("matching", "Matching", MatchingSettings, MatchingResult, match_again, "growth")
