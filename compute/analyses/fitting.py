"""What an atlas and a registration share: carry out a plan and write its result folder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.fit_result import FitResult
from compute.analyses.results import result_folder, write_summary
from compute.atlas.descent import Descent, DescentState
from compute.atlas.objective import Objective
from compute.deformation.model import Deformation
from compute.device import Device, choose_device
from compute.files.vtk import write_vtk
from compute.kernels.threads import parallel_map, using_threads
from compute.preparation.plan import Plan
from compute.preparation.prepare import Prepared
from compute.preparation.settings import MachineSettings
from compute.progress import Observer, Progress, drive
from compute.shapes.cohort import save_specimens
from compute.shapes.mesh import Specimen, all_points, with_points

STOP_MESSAGES = {
    "converged": "Converged: the objective no longer falls by more than the tolerance.",
    "iteration_limit": "Not converged: the iteration limit was reached. Raise it and run again.",
    "stalled": "Not converged: rounding hides any further fall. Try float64 or a lower closeness.",
}
_SUBJECTS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Fit:
    template: Specimen
    deformation: Deformation
    momenta: np.ndarray
    summary: dict[str, Any]


@contextmanager
def workplace(out: Path | str, settings: MachineSettings) -> Iterator[tuple[Path, Device]]:
    """The result's folder and the device, both settled before any work is spent."""
    device = choose_device(settings.device)
    with result_folder(out) as folder, using_threads(settings.threads):
        yield folder, device


def descend(plan: Plan, device: Device, observe: Observer) -> Fit:
    began, problem, settings = time.perf_counter(), plan.problem, plan.settings
    objective = Objective(problem, settings.precision, device.xp)
    descent = Descent(objective, plan.rules)
    solution = drive(descent, "Fitting", observe, began)
    state: DescentState = solution.state
    found, terms = descent.parameters(state.sample.x), state.sample.terms * problem.width**2
    template, control_points = problem.template, problem.control_points
    if problem.move_template:
        template = with_points(template, objective.template.points_out(found.template))
    if problem.move_control_points:
        control_points = objective.control.points_out(found.control_points)
    momenta = objective.control.vectors_out(found.momenta)
    summary = {
        "settings": settings.model_dump() | {"steps": state.steps},
        "seed": settings.seed,
        "device": device.name,
        "subjects": len(momenta),
        "first_subject": plan.first_subject,
        "converged": state.stop_reason == "converged",
        "stop_reason": state.stop_reason,
        "stop_message": STOP_MESSAGES[str(state.stop_reason)],
        "objective": terms.sum(),
        "attachment": terms[:, :-1].sum(),
        "regularity": terms[:, -1].sum(),
        "iterations": state.iteration,
        "evaluations": state.evaluations,
        "fit_seconds": solution.seconds,
        "active_control_points": int(momenta.any(axis=(0, 2)).sum()),
        "integration_error": descent.integration_error(state),
        "turned_cells": turned_share(problem.template, template),
        "trace": solution.trace,
    }
    scheme = settings.integrator, state.steps, settings.precision
    return Fit(template, Deformation(control_points, problem.width, *scheme), momenta, summary)


def turned_share(before: Specimen, after: Specimen) -> float:
    """The share of segments and triangles that have turned past 90°."""
    turned = [
        (mesh.vectors() * after[name].vectors()).sum(axis=1) < 0
        for name, mesh in before.items()
        if mesh.kind != "landmarks"
    ]
    return float(np.concatenate(turned).mean()) if turned else 0.0


def fit_and_write(
    analysis: str, prepared: Prepared, plan: Plan, device: Device, folder: Path, observe: Observer
) -> FitResult:
    plan.require_memory()
    fit = descend(plan, device, observe)
    observe(Progress("Writing the result"))
    save_specimens(folder / "template.npz", [fit.template])
    np.save(folder / "control_points.npy", fit.deformation.control_points)
    np.save(folder / "momenta.npy", fit.momenta)
    np.save(folder / "transforms.npy", prepared.transforms)
    prepared.cohort.save(folder / "subjects.npz", folder / "subjects.json")
    (folder / "vtk").mkdir()
    _write_specimen(folder, "template", fit.template)
    distances, targets = list[tuple[float, float]](), plan.problem.targets
    for first in range(0, len(targets), _SUBJECTS_AT_ONCE):
        observe(Progress("Writing the result", first / len(targets)))
        subjects = range(len(targets))[first : first + _SUBJECTS_AT_ONCE]
        distances += _write_subjects(folder, fit, targets, subjects)
    before, after = zip(*distances, strict=True)
    extra = {"objects": list(fit.template), "distances": {"before": before, "after": after}}
    write_summary(folder, analysis, fit.summary | extra)
    return FitResult(folder)


def _write_subjects(
    folder: Path, fit: Fit, targets: Sequence[Specimen], subjects: range
) -> list[tuple[float, float]]:
    """Write these subjects with their fits, and measure their distances before and after."""
    ends = fit.deformation.carry(fit.momenta[subjects], all_points(fit.template))
    fits = {s: with_points(fit.template, end) for s, end in zip(subjects, ends, strict=True)}
    for subject, deformed in fits.items():
        _write_specimen(folder, f"subject_{subject + 1:04}", targets[subject])
        _write_specimen(folder, f"fit_{subject + 1:04}", deformed)
    return parallel_map(
        lambda s: (_distance(fit.template, targets[s]), _distance(fits[s], targets[s])), subjects
    )


def _write_specimen(folder: Path, stem: str, specimen: Specimen) -> None:
    """Files are named by number, so they neither disclose nor depend on what users typed."""
    for number, mesh in enumerate(specimen.values(), 1):
        suffix = f"_object_{number}" if len(specimen) > 1 else ""
        write_vtk(folder / "vtk" / f"{stem}{suffix}.vtk", mesh)


def _distance(a: Specimen, b: Specimen) -> float:
    from compute.shapes.distance import mean_distance

    return float(np.mean([mean_distance(mesh, b[name]) for name, mesh in a.items()]))
