"""Specimens registered in a frozen atlas, prepared and fitted as its own subjects were."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compute.analyses.columns import find_column
from compute.analyses.fit_files import specimen_distance
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import descend
from compute.checkpoints import in_parts
from compute.device import choose_device
from compute.preparation.extent import extent_of
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, MachineSettings
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, Specimen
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
    active = atlas.momenta.any(axis=(0, 2))
    points = atlas.control_points[active]
    plan = plan_fit(settings, targets, atlas.template, points, move_template=False)

    def fitted(number: int) -> dict[str, np.ndarray]:
        progress = Progress("Registering the specimens", number / len(targets))
        alone = replace(plan, problem=replace(plan.problem, targets=[targets[number]]))
        fit, momenta = descend(alone, device, lambda _: observe(progress)), 0 * atlas.momenta[0]
        momenta[active] = fit.momenta[0]
        shape = atlas.deformation.apply(momenta, atlas.template)
        return {
            "momenta": momenta,
            "residual": np.array(specimen_distance(shape, targets[number])),
            "converged": np.array(fit.summary["converged"]),
        }

    fits = in_parts(len(targets), fitted)
    momenta, residuals, converged = (np.stack([fit[key] for fit in fits]) for key in fits[0])
    cohort, unconverged = replace(prepared.cohort, specimens=targets), int((~converged).sum())
    return Registered(cohort, prepared.transforms, momenta, residuals, unconverged, device.name)


def _settings(atlas: FitResult, new: Cohort, mirror: str | None) -> FitSettings:
    own = atlas.summary["settings"]
    if mirror is None and own["mirror"] and find_column(new.table, own["mirror"].partition("=")[0]):
        mirror = own["mirror"]
    frozen = {"freeze_control_points": True, "missing_landmarks": "estimate", "mirror": mirror}
    # A penalty on the whole cohort's momenta has chosen the control points, and has done its work.
    sparsity = {"sparsity": 0} if own.get("sparsity_by") == "cohort" else {}
    known = {name: own[name] for name in FitSettings.model_fields if name in own}
    return FitSettings.parse(known | frozen | sparsity)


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
    affine = np.diag([*[scale] * len(centre), 1])
    affine[:-1, -1] = centre - scale * centre
    return {
        name: Mesh(
            centre + scale * (mesh.points - centre),
            mesh.cells,
            mesh.image and replace(mesh.image, voxel_to_world=affine @ mesh.image.voxel_to_world),
        )
        for name, mesh in atlas.template.items()
    }
