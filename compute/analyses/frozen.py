"""Specimens registered in a frozen atlas, prepared and fitted as its own subjects were."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compute.analyses.columns import find_column
from compute.analyses.fit_files import specimen_distance
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import descend
from compute.device import choose_device
from compute.preparation.extent import extent_of
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, MachineSettings
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen, all_points, with_points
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
    device, settings = choose_device(machine.device), _settings(atlas, new, mirror)
    prepared = prepare(_named_alike(new, atlas), settings, observe, reference=_reference(atlas))
    prepared.require_usable()
    names = list(atlas.template)
    targets = [{name: each[name] for name in names} for each in prepared.cohort.specimens]
    plan = plan_fit(settings, targets, atlas.template, atlas.control_points, move_template=False)
    fits = []
    for done, target in enumerate(targets):
        progress = Progress("Registering the specimens", done / len(targets))
        alone = replace(plan, problem=replace(plan.problem, targets=[target]))
        fits.append(descend(alone, device, lambda _, progress=progress: observe(progress)))  # type: ignore[misc]
    momenta = np.concatenate([fit.momenta for fit in fits])
    shapes = (atlas.deformation.apply(each, atlas.template) for each in momenta)
    return Registered(
        replace(prepared.cohort, specimens=targets),
        prepared.transforms,
        momenta,
        np.array(list(map(specimen_distance, shapes, targets))),
        sum(not fit.summary["converged"] for fit in fits),
        device.name,
    )


def _settings(atlas: FitResult, new: Cohort, mirror: str | None) -> FitSettings:
    own = atlas.summary["settings"]
    if mirror is None and own["mirror"] and find_column(new.table, own["mirror"].partition("=")[0]):
        mirror = own["mirror"]
    frozen = {"freeze_control_points": True, "missing_landmarks": "estimate", "mirror": mirror}
    return FitSettings.parse(own | frozen)


def _named_alike(new: Cohort, atlas: FitResult) -> Cohort:
    """A lone object is the atlas's lone object, whatever each is called."""
    if len(atlas.template) > 1 or any(len(each) > 1 for each in new.specimens):
        return new
    renamed = [dict(zip(atlas.template, each.values(), strict=False)) for each in new.specimens]
    return replace(new, specimens=renamed)


def _reference(atlas: FitResult) -> Specimen:
    """The template. Where size was removed, at the size that the subjects were given."""
    if atlas.summary["settings"]["align"] != "similarity":
        return atlas.template
    centre, radius = extent_of(atlas.template.values())
    scale = extent_of(atlas.targets[0].values()).radius / radius
    return with_points(atlas.template, centre + scale * (all_points(atlas.template) - centre))
