"""Where growth happened between two shapes, stages or groups, and how sure that is."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses import growth_report as report
from compute.analyses.growth_inference import Model, model_for, scaled
from compute.analyses.growth_pairs import mean_pair
from compute.analyses.growth_result import GrowthResult
from compute.analyses.growth_scene import (
    GEODESICS,
    Scene,
    metric_settings,
    namespace_for,
    write_subjects,
)
from compute.analyses.growth_settings import SAMPLES_A_SITE, GrowthSettings
from compute.analyses.results import Analysis, result_folder, write_summary
from compute.errors import FitError
from compute.files.tables import write_csv
from compute.kernels.arrays import Namespace, to_host
from compute.kernels.threads import using_threads
from compute.metamorphosis import diagnostics
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.lattice import Floats
from compute.metamorphosis.sampling import Drawn, Sampler
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort

_FEWEST_DRAWS, _MOST_LAGS, _LEVEL_SAMPLES = 10, 200, 100
_LANDSCAPE_REACH = 2.4
_SLOW_BATCH = 4
"""Chains that solve for every proposal go in batches of this many, which workers can share."""


def find_growth(
    cohort: Cohort,
    out: Path | str,
    settings: GrowthSettings | None = None,
    observe: Observer = unobserved,
) -> GrowthResult:
    settings, began = settings or GrowthSettings(), time.perf_counter()
    xp, device = namespace_for(settings.device)
    with result_folder(out) as folder, using_threads(settings.threads):
        pair = mean_pair(cohort, settings, observe)
        model = model_for(pair, settings, xp, observe)
        drawn = _draw(model, settings, observe)
        best, samples = diagnostics.relabelled(drawn.samples, drawn.potentials)
        scene = Scene(*pair.ends, pair.numbers, model.frame.out(best), pair.notes + model.notes)
        summary = write_subjects(folder, pair) | report.verdict(model, pair, settings.centroids)
        summary |= _add_chains(scene, model, drawn._replace(samples=samples), settings)
        metric = _add_geometry(scene, model, best, samples, xp, observe)
        unnamed = {"source": None, "target": None} if pair.choice.design == "pair" else {}
        summary |= scene.write(folder) | {
            "settings": _resolved(settings, model, metric, drawn) | unnamed,
            "best_metric": metric_settings(metric),
            "converged": summary["mixed"],
            "stop_message": summary["evidence" if summary["mixed"] else "mixing"],
            "seed": settings.seed,
            "device": device,
        }
        _write_samples(folder / "samples.csv", scene.arrays["samples"], drawn.potentials)
        (folder / "methods.txt").write_text(report.methods(summary, pair, settings), "utf-8")
        write_summary(folder, "growth", summary | {"seconds": time.perf_counter() - began})
    return GrowthResult(folder)


def _draw(model: Model, settings: GrowthSettings, observe: Observer) -> Drawn:
    samples = settings.samples or SAMPLES_A_SITE * model.centroids
    draws = max(_FEWEST_DRAWS, -(-samples // settings.chains))
    counts = model.centroids, settings.chains, draws
    sampler = Sampler(model.posterior, settings.sampler, *counts, settings.seed, settings.step)
    drawn = sampler.run(observe, _SLOW_BATCH if model.slow and settings.device != "gpu" else None)
    if not np.isfinite(drawn.potentials).all():
        raise FitError("A chain found no sites for which a geodesic exists. Raise the floor.")
    return drawn


def _add_chains(
    scene: Scene, model: Model, drawn: Drawn, settings: GrowthSettings
) -> dict[str, Any]:
    """Returns their part of the summary."""
    series = diagnostics.invariant_series(drawn.samples, drawn.potentials)
    mixing, samples = diagnostics.mixing_of(list(series.values())), model.frame.out(drawn.samples)
    correlations = [diagnostics.autocorrelation(each)[: _MOST_LAGS + 1] for each in series.values()]
    scene.arrays |= {"samples": samples, "actions": drawn.potentials}
    scene.arrays["autocorrelation"] = np.stack(correlations, axis=1)
    pooled = samples.reshape(-1, samples.shape[-1])
    return {
        "posterior_mean": pooled.mean(axis=0).tolist(),
        "posterior_covariance": np.cov(pooled.T).tolist(),
        **mixing._asdict(),
        "mixed": mixing.mixed,
        "mixing": report.mixing_in_words(mixing, drawn.failed, settings.sampler),
        "acceptance": drawn.acceptance,
        "jump_acceptance": drawn.jump_acceptance,
        "failed_solves": drawn.failed,
        "series": list(series),
        "action_label": report.action_label(model),
    }


def _add_geometry(
    scene: Scene, model: Model, best: Floats, samples: Floats, xp: Namespace, observe: Observer
) -> Metric:
    """Returns the most probable metric, in the data's units."""
    frame, flat = model.frame, samples.reshape(-1, *best.shape)
    mean = model.mean_metric(xp.asarray(flat[:: 1 + len(flat) // _LEVEL_SAMPLES]))
    scene.add_nu(scaled(mean, frame.radius), frame.out(flat))
    _add_landscape(scene, model)
    if weighed := model.weighed:
        strongest = weighed.sites[0]
        resampled = strongest.bootstrap._asdict() if strongest.bootstrap else {}
        scene.arrays |= {f"bootstrap_{name}": part for name, part in resampled.items()}
        scene.arrays["left_out"] = np.min([site.left_out for site in weighed.sites], axis=0)
    metric = scaled(model.best_metric(xp.asarray(best)), frame.radius)
    scene.add_geodesics(list(GEODESICS), metric, xp, observe, model.known_path(xp.asarray(best)))
    return metric


def _add_landscape(scene: Scene, model: Model) -> None:
    """Without the prior's far tails, unless landmarks lie there."""
    lattice, values = model.posterior.landscape.lattice, model.posterior.landscape.values
    extent = np.abs(np.r_[scene.source, scene.target] - model.frame.origin).max()
    reach = max(_LANDSCAPE_REACH, 1.3 * extent / model.frame.radius)
    shown = np.abs(lattice.ticks) <= reach + 1e-9
    cube = to_host(values).reshape(lattice.shape)[np.ix_(*[shown] * lattice.axes)]
    ticks = model.frame.out(lattice.ticks[shown, None]).T
    scene.arrays |= {"landscape": cube, "landscape_ticks": ticks}


def _resolved(
    settings: GrowthSettings, model: Model, metric: Metric, drawn: Drawn
) -> dict[str, Any]:
    """Levels that were averaged over stay empty."""
    values = settings.model_dump() | metric_settings(metric)
    if model.frozen:
        values |= {"amplitude": settings.amplitude, "floor": settings.floor}
    sampled = {"centroids": model.centroids, "step": drawn.step, "samples": drawn.potentials.size}
    return values | sampled


def _write_samples(path: Path, samples: Floats, actions: Floats) -> None:
    chains, draws, count, axes = samples.shape
    places = [f"{axis}{site + 1}" for site in range(count) for axis in "xyz"[:axes]]
    values = np.concatenate([actions[..., None], samples.reshape(chains, draws, -1)], axis=2)
    rows = ([c + 1, d + 1, *values[c, d].tolist()] for c, d in np.ndindex(chains, draws))
    write_csv(path, ["chain", "draw", "action", *places], rows)


ANALYSIS = Analysis("growth", "Growth", GrowthSettings, GrowthResult, find_growth)
