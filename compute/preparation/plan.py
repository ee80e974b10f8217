"""A fit ready to start: its resolved settings, its first template, and what it will cost."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from compute.atlas.descent import TYPICAL_ITERATIONS, Rules
from compute.atlas.lbfgs import MEMORY
from compute.atlas.objective import Objective, Problem
from compute.attachment.distances import Attachment
from compute.attachment.streamlines import count_streamlines, even_weights
from compute.deformation.shooting import Scheme
from compute.errors import InputError
from compute.files.limits import memory_megabytes
from compute.kernels.threads import available_cores
from compute.preparation.settings import FitSettings, ObjectSettings
from compute.preparation.suggestions import TOLERANCE, central_subject, control_points_for, resolve
from compute.shapes.mesh import Mesh, Points, Specimen, all_points, images_of

_TIMED_POINTS = 4000
_PROGRAM_MEGABYTES = 300


@dataclass(frozen=True, eq=False)
class Plan:
    settings: FitSettings
    problem: Problem
    first_subject: int | None
    """The subject that the template starts as, unless it was given."""

    @property
    def control_points(self) -> Points:
        return self.problem.control_points

    @property
    def rules(self) -> Rules:
        s = self.settings
        coarse_first = not s.full_resolution and self.problem.momenta is None
        return Rules(
            s.integrator, s.steps, s.max_iterations, s.tolerance or TOLERANCE, coarse_first
        )

    @cached_property
    def seconds(self) -> float:
        """A rough time on this machine's CPU, from timing one evaluation on a few subjects."""
        problem, settings = self.problem, self.settings
        few = problem.targets[: 1 + _TIMED_POINTS // len(all_points(problem.template))]
        objective = Objective(replace(problem, targets=few), settings.precision)
        steps = settings.steps or (10 if settings.integrator == "euler" else 3)
        parameters = objective.parameters()
        objective.evaluate(parameters, Scheme(settings.integrator, 1))  # compiles the kernels
        began = time.thread_time()
        objective.evaluate(parameters, Scheme(settings.integrator, steps))
        each = (time.thread_time() - began) * len(problem.targets) / len(few)
        iterations = min(1.5 * TYPICAL_ITERATIONS, settings.max_iterations + 1)
        return 1 + each * iterations / (settings.threads or available_cores())

    @property
    def megabytes(self) -> float:
        """A rough peak: the program, the subjects with their Diracs, and the descent's history."""
        problem, size = self.problem, np.dtype(self.settings.precision).itemsize
        cells = sum(len(mesh.cells) for each in problem.targets for mesh in each.values())
        voxels = sum(image.values.size for image in problem.images.values())
        unknowns = len(problem.targets) * problem.control_points.size + voxels
        data = cells * (60 + 9 * size) + voxels * len(problem.targets) * (8 + 2 * size)
        return _PROGRAM_MEGABYTES + (data + unknowns * size * 5 * MEMORY) / 1e6

    def require_memory(self) -> None:
        available = memory_megabytes()
        if self.megabytes > available:
            raise InputError(
                f"This fit needs about {self.megabytes / 1e3:.1f} GB and the machine has "
                f"{available / 1e3:.1f}. Use fewer subjects or a larger deformation width."
            )


def _with_mean_image(name: str, template: Specimen, targets: Sequence[Specimen]) -> Mesh:
    """The mean favours no subject, and its blur widens the reach of the first iterations."""
    mesh = template[name]
    if not mesh.image:
        return mesh
    total = sum(image.values.astype(np.float64) for image in images_of(targets, name))
    return replace(mesh, image=mesh.image.with_values(np.asarray(total / len(targets), np.float32)))


def _with_even(settings: FitSettings, bundles: Sequence[str]) -> FitSettings:
    """Said of these objects and of no other, so that the summary tells what was done."""
    objects = {name: ObjectSettings() for name in bundles} | settings.objects
    for name, each in objects.items():
        chosen = "even" if name in bundles else each.streamlines and "plain"
        objects[name] = each.model_copy(update={"streamlines": chosen})
    general = None if settings.streamlines == "even" else settings.streamlines
    return settings.model_copy(update={"objects": objects, "streamlines": general})


def plan_fit(
    settings: FitSettings,
    targets: Sequence[Specimen],
    template: Specimen | None = None,
    control_points: Points | None = None,
    move_template: bool = True,
    weights: Mapping[str, np.ndarray] | None = None,
) -> Plan:
    """`weights` are those that a given template's bundles had in an earlier fit."""
    first = None
    if template is None:
        first = central_subject(targets)
        template = targets[first]
    from compute.preparation.budget import bundles_of, with_light_bundles  # brings in Numba

    bundles = bundles_of(template, settings)
    template = with_light_bundles(template, bundles)
    settings = resolve(_with_even(settings, bundles), template, targets)
    if first is not None:
        template = {name: _with_mean_image(name, template, targets) for name in template}
    width, dimension = settings.deformation_width, all_points(template).shape[1]
    assert width is not None
    if control_points is None:
        control_points = control_points_for(template, targets, width)
    elif control_points.shape[1] != dimension:
        raise InputError(
            f"The control points have {control_points.shape[1]} coordinates and the shapes "
            f"{dimension}. Give control points in the shapes' space."
        )
    weights = weights or {
        name: even_weights(template[name], count_streamlines(template[name])) for name in bundles
    }
    attachments = {
        name: Attachment(
            **each.model_dump(include={"metric", "noise", "compression"}),
            width=each.attachment_width,
            balanced=name in bundles,
            weights=weights.get(name),
        )
        for name, each in settings.objects.items()
    }
    moving = move_template, not settings.freeze_control_points
    return Plan(
        settings, Problem(template, targets, attachments, control_points, width, *moving), first
    )
