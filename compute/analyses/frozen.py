"""Specimens registered in a frozen atlas, prepared and fitted as its own subjects were."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compute.analyses.columns import find_column
from compute.analyses.fit_files import specimen_distance
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import descend
from compute.checkpoints import in_parts
from compute.preparation.guide import GUIDE_FILE, Guide
from compute.preparation.images import OUTLINED
from compute.preparation.newcomers import conformed
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, MachineSettings
from compute.progress import Observer, Progress, reporting
from compute.shapes.cohort import Cohort
from compute.statistics.space import Array


class Registered(NamedTuple):
    cohort: Cohort
    transforms: Array
    momenta: Array
    residuals: Array
    unconverged: int
    device: str


def register_in(
    atlas: FitResult, new: Cohort, machine: MachineSettings, mirror: str | None, observe: Observer
) -> Registered:
    """One at a time, so that a specimen's answer does not depend on which others came with it."""
    settings = _settings(atlas, new, mirror).model_copy(update={"device": machine.device})
    new = conformed(new, atlas.template, outlined=OUTLINED in atlas.cohort.findings)
    guide = _guide(atlas, observe)
    prepared = prepare(new, settings, observe, reference=atlas.template, guide=guide)
    prepared.require_usable()
    targets = prepared.cohort.specimens
    start = atlas.template, atlas.control_points
    plan = plan_fit(settings, targets, *start, move_template=False, weights=atlas.weights)

    def fitted(number: int) -> dict[str, np.ndarray]:
        progress = Progress("Registering the specimens", number / len(targets))
        alone = replace(plan, problem=replace(plan.problem, targets=[targets[number]]))
        fit = descend(alone, reporting(progress, observe))
        momenta = fit.momenta[0]
        shape = atlas.deformation.apply(momenta, atlas.template)
        return {
            "momenta": momenta,
            "residual": np.array(specimen_distance(shape, targets[number])),
            "converged": np.array(fit.summary["converged"]),
            "device": np.array(fit.summary["device"]),
        }

    fits = in_parts(len(targets), fitted)
    momenta, residuals, converged, devices = (
        np.stack([fit[key] for fit in fits]) for key in fits[0]
    )
    cohort, unconverged = prepared.cohort, int((~converged).sum())
    return Registered(cohort, prepared.transforms, momenta, residuals, unconverged, str(devices[0]))


def _guide(atlas: FitResult, observe: Observer) -> Guide | None:
    """An atlas that has not kept its guide still has the subjects that give it."""
    if (stored := atlas.folder / GUIDE_FILE).exists():
        return Guide.load(stored)
    settings = atlas.frozen_settings(mirror=None)
    if settings.align == "none":
        return None
    return prepare(Cohort(atlas.cohort.names, atlas.targets), settings, observe).guide


def _settings(atlas: FitResult, new: Cohort, mirror: str | None) -> FitSettings:
    own = atlas.summary["settings"]
    if mirror is None and own["mirror"] and find_column(new.table, own["mirror"].partition("=")[0]):
        mirror = own["mirror"]
    return atlas.frozen_settings(missing_landmarks="estimate", mirror=mirror)
