"""What an atlas and a registration share: carry out a plan and write its result folder."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.fit_files import write_fits
from compute.analyses.fit_result import WEIGHTS, FitResult
from compute.analyses.results import result_folder, write_summary
from compute.atlas.descent import Descent, DescentState, Rules
from compute.atlas.objective import Objective
from compute.atlas.sparse import Penalty, SparseDescent
from compute.deformation.model import Deformation
from compute.device import choose_device
from compute.errors import InputError
from compute.kernels.threads import using_threads
from compute.preparation.guide import GUIDE_FILE
from compute.preparation.plan import Plan
from compute.preparation.prepare import Prepared
from compute.preparation.settings import MachineSettings
from compute.progress import Observer, Progress, Solution, drive
from compute.shapes.cohort import save_specimens
from compute.shapes.mesh import Specimen

STOP_MESSAGES = {
    "converged": "Converged: the objective no longer falls by more than the tolerance.",
    "iteration_limit": "Not converged: the iteration limit was reached. Raise it and run again.",
    "stalled": "Not converged: rounding hides any further fall. Try float64 or a lower closeness.",
}


class NoControlPointError(InputError):
    """The sparsity is too high to leave a deformation."""


@dataclass(frozen=True, eq=False)
class Fit:
    template: Specimen
    deformation: Deformation
    momenta: np.ndarray
    summary: dict[str, Any]
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    """Of the cells of the template's bundles."""


@contextmanager
def workplace(out: Path | str, settings: MachineSettings) -> Iterator[Path]:
    """The result's folder. It, and a GPU that was asked for, are checked before any work."""
    if settings.device == "gpu":
        choose_device("gpu")
    with result_folder(out) as folder, using_threads(settings.threads):
        yield folder


class Fitter:
    """Runs a plan's smooth descent, from which a fit of any sparsity goes on."""

    def __init__(
        self,
        plan: Plan,
        observe: Observer,
        solver: Callable[[Objective, Rules], Descent] = Descent,
    ) -> None:
        plan.require_memory()
        self._plan, self._device = plan, choose_device(plan.settings.device, plan.problem.size)
        began = time.perf_counter()
        self.descent = solver(
            Objective(plan.problem, plan.settings.precision, self._device.xp), plan.rules
        )
        self.smooth = drive(self.descent, "Fitting", observe, began)

    def fit(self, sparsity: float, observe: Observer) -> Fit:
        smooth, plan = self.smooth, self._plan
        if not sparsity:
            return self._fit_of(smooth)
        penalty = Penalty(sparsity / plan.problem.width, plan.settings.sparsity_by == "cohort")
        descent = SparseDescent(self.descent, smooth.state, penalty, plan.settings.refit)
        began = time.perf_counter() - smooth.seconds
        found = drive(descent, "Removing control points", observe, began)
        sparse = self._fit_of(Solution(found.state.best, found.seconds, smooth.trace + found.trace))
        active = sparse.momenta.any(axis=(0, 2))
        if not active.any():
            raise NoControlPointError(
                f"A sparsity of {sparsity:g} removes every control point. Choose a smaller one."
            )
        points, momenta = sparse.deformation.control_points[active], sparse.momenta[:, active]
        if not plan.settings.refit:
            kept = replace(sparse.deformation, control_points=points)
            return replace(sparse, deformation=kept, momenta=momenta)
        problem = replace(
            plan.problem, template=sparse.template, control_points=points, momenta=momenta
        )
        refit = descend_from(sparse, replace(plan, problem=problem), observe)
        turned = turned_share(plan.problem.meshes, refit.template)
        return replace(refit, summary=refit.summary | {"turned_cells": turned})

    def _fit_of(self, solution: Solution[DescentState]) -> Fit:
        state, objective = solution.state, self.descent.objective
        problem, settings = objective.problem, self._plan.settings
        found = self.descent.parameters(state.sample.x)
        template, control_points = problem.template, problem.control_points
        if problem.move_template:
            template = _outlined_anew(objective.template_of(found), problem.images)
        if problem.move_control_points:
            control_points = objective.control.points_out(found.control_points)
        momenta = objective.control.vectors_out(found.momenta)
        summary = self._summary(solution) | {
            "active_control_points": int(momenta.any(axis=(0, 2)).sum()),
            "turned_cells": turned_share(problem.meshes, template),
        }
        scheme = settings.integrator, state.steps, settings.precision
        deformation = Deformation(control_points, problem.width, *scheme)
        weights = {n: a.weights for n, a in problem.attachments.items() if a.weights is not None}
        return Fit(template, deformation, momenta, summary, weights)

    def _summary(self, solution: Solution[DescentState]) -> dict[str, Any]:
        state, plan = solution.state, self._plan
        terms = state.sample.terms * plan.problem.width**2
        return {
            "settings": plan.settings.model_dump() | {"steps": state.steps},
            "seed": plan.settings.seed,
            "device": self._device.name,
            "subjects": len(terms),
            "first_subject": plan.first_subject,
            "converged": state.stop_reason == "converged",
            "stop_reason": state.stop_reason,
            "stop_message": STOP_MESSAGES[str(state.stop_reason)],
            "objective": terms.sum(),
            "attachment": terms[:, :-1].sum(),
            "regularity": terms[:, -1].sum(),
            "terms": terms.tolist(),
            "iterations": state.iteration,
            "evaluations": state.evaluations,
            "fit_seconds": solution.seconds,
            "integration_error": self.descent.integration_error(state),
            "trace": solution.trace,
        }


def descend(plan: Plan, observe: Observer) -> Fit:
    return Fitter(plan, observe).fit(plan.settings.sparsity, observe)


def descend_from(earlier: Fit, plan: Plan, observe: Observer) -> Fit:
    """A smooth descent that goes on from another, with the effort of both in its summary."""
    later, before = Fitter(plan, observe).fit(0, observe), earlier.summary
    summary = later.summary | {
        key: before[key] + later.summary[key]
        for key in ("iterations", "evaluations", "fit_seconds")
    }
    trace = [(before["fit_seconds"] + seconds, value) for seconds, value in summary["trace"]]
    return replace(later, summary=summary | {"trace": before["trace"] + trace})


def _outlined_anew(template: Specimen, names: Collection[str]) -> Specimen:
    if not names:
        return template
    from compute.files.contours import outlined

    return {n: outlined(m.image) if m.image and n in names else m for n, m in template.items()}


def turned_share(before: Specimen, after: Specimen) -> float:
    """The share of segments and triangles that have turned past 90°."""
    turned = [
        (mesh.vectors() * after[name].vectors()).sum(axis=1) < 0
        for name, mesh in before.items()
        if mesh.kind != "landmarks"
    ]
    return float(np.concatenate(turned).mean()) if turned else 0.0


def fit_and_write(
    analysis: str, prepared: Prepared, plan: Plan, folder: Path, observe: Observer
) -> FitResult:
    return write_fit(analysis, prepared, descend(plan, observe), folder, observe)


def write_fit(
    analysis: str, prepared: Prepared, fit: Fit, folder: Path, observe: Observer
) -> FitResult:
    observe(Progress("Writing the result"))
    save_specimens(folder / "template.npz", [fit.template])
    np.save(folder / "control_points.npy", fit.deformation.control_points)
    np.save(folder / "momenta.npy", fit.momenta)
    if fit.weights:
        np.savez(folder / WEIGHTS, *(fit.weights.get(name, []) for name in fit.template))
    np.save(folder / "transforms.npy", prepared.transforms)
    if prepared.guide:
        prepared.guide.save(folder / GUIDE_FILE)
    prepared.cohort.save(folder / "subjects.npz", folder / "subjects.json")
    targets = prepared.cohort.specimens
    measured = write_fits(folder, fit.template, fit.deformation, fit.momenta, targets, observe)
    write_summary(folder, analysis, measured | fit.summary)
    return FitResult(folder)
