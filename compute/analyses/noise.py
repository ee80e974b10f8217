"""An atlas that estimates each object's noise from the data, and with it the closeness of fit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses import visits
from compute.analyses.atlas import plan_atlas
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import Fit, descend, descend_from, turned_share, workplace, write_fit
from compute.analyses.results import Analysis
from compute.atlas.landmark_noise import of_landmarks, smoothed
from compute.atlas.noise import Array, Evidence, Levels, Prior, numbers_in
from compute.errors import InputError
from compute.preparation.plan import Plan
from compute.preparation.settings import FitSettings
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort

MOST_ROUNDS, SETTLED = 20, 0.03
CLOSENESS = 0.05, 300.0
"""The range that the estimate may take. Beyond it the data show no deformation, or no noise."""
UNITS = {"landmark": "data units", "image": "grey levels"}


def estimate_noise(
    cohort: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
) -> FitResult:
    """The control points are frozen: moving them would follow the noise in a way not counted."""
    settings = (settings or FitSettings()).model_copy(update={"freeze_control_points": True})
    visits.require_dense(settings)
    with workplace(out, settings) as folder:
        prepared, plan = plan_atlas(cohort, settings, observe)
        fit = fit_with_noise(plan, {}, observe)
        return write_fit("atlas", prepared, fit, folder, observe)


def fit_with_noise(plan: Plan, priors: Mapping[str, Prior], observe: Observer) -> Fit:
    """Fit, estimate, and fit again from there, until the noises have settled."""
    problem = plan.problem
    if len(problem.targets) - problem.move_template < 1:
        raise InputError("One subject shows nothing of the noise. Give two or more.")
    fit, rounds = descend(plan, observe), list[Levels]()
    plan = _resumed(plan, fit, noises := _of_objects(plan, "noise"))
    evidence = Evidence(plan.problem, priors, observe)
    highest, lowest = (noises * _of_objects(plan, "closeness") / each for each in CLOSENESS)
    while True:
        levels = evidence.levels(noises, np.array(fit.summary["terms"]))
        if not priors and of_landmarks(problem):
            levels = smoothed(_resumed(plan, fit, noises).problem, levels)
        rounds.append(levels)
        wanted = np.clip(levels.residuals / levels.deformations, lowest, highest)
        settled = bool(np.abs(np.log(wanted / noises)).max() < SETTLED)
        if settled or len(rounds) == MOST_ROUNDS or not plan.settings.max_iterations:
            break
        plan, noises = _resumed(plan, fit, wanted), wanted
        fit = descend_from(fit, plan, _in_round(observe, len(rounds) + 1))
    summary = fit.summary | {
        "settings": plan.settings.model_dump() | {"steps": fit.deformation.steps},
        "turned_cells": turned_share(problem.meshes, fit.template),
        "noise": _record(plan, rounds, wanted == lowest) | {"settled": settled},
        "wording": {
            "built": "An atlas, with each noise by maximum evidence, was built with Anatlas"
        },
    }
    return replace(fit, summary=summary)


def _of_objects(plan: Plan, field: str) -> Array:
    return np.array([getattr(plan.settings.objects[name], field) for name in plan.problem.template])


def _resumed(plan: Plan, fit: Fit, noises: Array) -> Plan:
    attachments, objects = dict(plan.problem.attachments), dict(plan.settings.objects)
    closenesses = _of_objects(plan, "closeness") * _of_objects(plan, "noise") / noises
    for name, noise, closeness in zip(fit.template, noises, closenesses, strict=True):
        attachments[name] = replace(attachments[name], noise=float(noise))
        changes = {"noise": float(noise), "closeness": float(closeness)}
        objects[name] = objects[name].model_copy(update=changes)
    problem = replace(
        plan.problem,
        template=fit.template,
        control_points=fit.deformation.control_points,
        momenta=fit.momenta,
        attachments=attachments,
    )
    update = {"objects": objects, **(changes if len(objects) == 1 else {})}
    return replace(plan, settings=plan.settings.model_copy(update=update), problem=problem)


def _in_round(observe: Observer, number: int) -> Observer:
    def report(progress: Progress) -> None:
        observe(Progress(f"Estimating the noise, round {number}", progress.fraction))

    return report


def _record(plan: Plan, rounds: list[Levels], unseen: np.ndarray) -> dict[str, Any]:
    problem, objects = plan.problem, {}
    for k, name in enumerate(problem.template):
        volume = problem.images[name].voxel_volume if name in problem.images else 1.0
        levels = [float(each.residuals[k] / volume**0.5) for each in rounds]
        metric = problem.attachments[name].metric
        objects[name] = {
            "level": levels[-1],
            "unit": UNITS.get(metric, f"units of the {metric} norm"),
            "rounds": levels,
            "numbers": numbers_in(problem, name),
            "spent": float(rounds[-1].spent[k]),
            "upper_bound": bool(unseen[k]),
        }
    return {"objects": objects, "deformations": rounds[-1].deformations}


def noise_in_words(summary: Mapping[str, Any]) -> list[str]:
    """A sentence for each object, and one if the estimate has not settled."""
    record, lines = summary["noise"], []
    for name, each in record["objects"].items():
        whose = f" of '{name}'" if len(record["objects"]) > 1 else ""
        line = f"The noise{whose} has a standard deviation of {each['level']:.3g} {each['unit']}."
        unseen = " The deformations can follow all of it, so the data do not show how small it is."
        lines.append(line + unseen * each["upper_bound"])
    unsettled = "The estimate had not settled: these data hardly tell noise from deformation."
    return lines if record["settled"] else [*lines, unsettled]


ANALYSIS = Analysis("noise", "Atlas with estimated noise", FitSettings, FitResult, estimate_noise)
