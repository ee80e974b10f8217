"""Run a Deformetrica project's XML files as they are, and write its outputs beside ours."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from compute.analyses import project_shots
from compute.analyses.fitting import Fit, Fitter, descend, workplace, write_fit
from compute.analyses.noise import fit_with_noise
from compute.analyses.project_parts import Parts, rewound
from compute.analyses.results import Analysis, Result
from compute.analyses.trajectory import fit_geodesic, write_trajectory
from compute.atlas.advection import AdvectedObjective, Advection
from compute.atlas.descent import Descent, Rules
from compute.atlas.noise import Prior, numbers_in
from compute.atlas.objective import Objective
from compute.deformation.shooting import Scheme
from compute.deformation.shots import Shot
from compute.files.contents import naming
from compute.files.deformetrica import age_of
from compute.files.deformetrica_data import Outputs
from compute.files.deformetrica_project import ROOTS, Project, project_in
from compute.files.limits import Limits
from compute.files.sources import files_in
from compute.kernels.arrays import to_host
from compute.preparation.plan import Plan, plan_fit
from compute.preparation.prepare import Prepared
from compute.preparation.settings import MachineSettings, setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen

ESTIMATED = "__EstimatedParameters__"
_PRIOR_SHARE_OF_START = 0.01
_MOST_EULER_STEPS = 64


def _file_setting(title: str) -> str | None:
    sentence = "Which XML file to take, if the folder or zip has several of this kind."
    return setting(None, title, sentence, advanced=True, max_length=500)


class DocumentSettings(MachineSettings):
    model: str | None = _file_setting("Model file")
    data_set: str | None = _file_setting("Data set file")
    optimization: str | None = _file_setting("Optimisation file")


class ProjectSettings(DocumentSettings):
    max_iterations: int | None = setting(
        None, "Iteration limit", "In place of the project's own.", ge=0, le=100_000
    )
    full_resolution: bool = setting(
        False,
        "No repair",
        "Fit the meshes exactly as they are, even one that is wound inside out.",
        advanced=True,
    )


def run_files(
    source: Path | str,
    out: Path | str,
    settings: ProjectSettings | None = None,
    observe: Observer = unobserved,
) -> Result:
    """The project in a folder or a zip. No file outside it is opened."""
    settings, limits = settings or ProjectSettings(), Limits.from_environment()
    with files_in(Path(source), limits) as files:
        project = project_in(files, settings.model_dump(include=set(ROOTS)), limits)
        return run_project(project, out, settings, observe)


def run_project(
    project: Project,
    out: Path | str,
    settings: ProjectSettings | None = None,
    observe: Observer = unobserved,
) -> Result:
    """The result is an atlas, a registration, a regression or a transport, as the model is."""
    settings, parts = settings or ProjectSettings(), Parts(project, observe)
    kind, _ = project.model.tags.model_type, project.optimization
    with workplace(out, settings) as folder:
        outputs = Outputs(folder, parts.forms)
        if kind == "shooting":
            return project_shots.shooting(parts, outputs)
        if kind == "paralleltransport":
            return project_shots.parallel_transport(parts, outputs)
        return (_regression if kind == "regression" else _atlas)(parts, settings, outputs)


def unmoved(cohort: Cohort, dimension: int) -> Prepared:
    return Prepared(cohort, np.tile(np.eye(dimension + 1), (len(cohort), 1, 1)))


def require_one_visit_each(project: Project) -> None:
    if several := [visit.subject for visit in project.visits if visit.name != visit.subject]:
        cure = (
            "An atlas takes one. For several, run `anatlas longitudinal` on the project's folder."
        )
        raise project.fault("data_set", f"gives '{several[0]}' several visits", cure)


def _planned(parts: Parts, settings: ProjectSettings, momenta: np.ndarray | None) -> Plan:
    """As the files have it: planned at full resolution, and before any repair."""
    chosen = parts.settings(settings, settings.max_iterations)
    shapes = parts.cohort.specimens, parts.template, parts.control_points
    plan = plan_fit(chosen, *shapes, move_template=not parts.frozen_template)
    asked = plan.settings.model_copy(update={"full_resolution": settings.full_resolution})
    return replace(plan, settings=asked, problem=replace(plan.problem, momenta=momenta))


def _repaired(plan: Plan, cohort: Cohort) -> tuple[Plan, Prepared]:
    template = plan.problem.template
    if not plan.settings.full_resolution:
        template, cohort = rewound(template, cohort, plan.settings)
    problem = replace(plan.problem, template=template, targets=cohort.specimens)
    return replace(plan, problem=problem), unmoved(cohort, plan.control_points.shape[1])


def _advects(plan: Plan) -> bool:
    return bool(plan.problem.images) and plan.settings.integrator == "euler"


def descend_alike(plan: Plan, observe: Observer) -> Fit:
    """On Deformetrica's own objective, which differs from ours in how it warps images."""
    if not _advects(plan):
        return descend(plan, observe)

    def solver(ours: Objective, rules: Rules) -> Descent:
        objective = AdvectedObjective(ours.problem, ours.frame.dtype, ours.frame.xp)
        return Descent(objective, replace(rules, coarse_first=False))

    return Fitter(plan, observe, solver).fit(0, observe)


def _first_terms(plan: Plan) -> np.ndarray:
    plan.require_memory()
    kind = AdvectedObjective if _advects(plan) else Objective
    objective = kind(plan.problem, plan.settings.precision)
    steps = 1 if plan.problem.momenta is None else plan.settings.steps or 1
    found = objective.evaluate(objective.parameters(), Scheme(plan.settings.integrator, steps))
    return to_host(found.terms) * plan.problem.width**2


def _atlas(parts: Parts, settings: ProjectSettings, outputs: Outputs) -> Result:
    tags, observe = parts.project.model.tags, parts.observe
    require_one_visit_each(parts.project)
    count, momenta = len(parts.project.visits), None
    frames = count * parts.project.model.deformation.number_of_timepoints
    parts.require_few_frames(frames, "number-of-timepoints")
    if tags.initial_momenta:
        momenta = parts.arrays("initial_momenta", count, parts.control_points)
    given = _planned(parts, settings, momenta)
    plan, prepared = _repaired(given, parts.cohort)
    if tags.model_type == "bayesianatlas":
        model, fit = (
            "BayesianAtlas",
            fit_with_noise(plan, _priors(parts, plan), observe),
        )
        levels = [[each["level"]] for each in fit.summary["noise"]["objects"].values()]
        outputs.rows(f"{model}{ESTIMATED}NoiseStd", np.array(levels))
    else:
        model, fit = "DeterministicAtlas", descend_alike(plan, observe)
        start = {"starting_objective": _first_terms(given).sum()}
        fit = replace(fit, summary=fit.summary | start)
    advected = model == "DeterministicAtlas" and _advects(plan)
    _write_atlas(outputs, model, fit, prepared.cohort, advected, observe)
    analysis = "register" if count == 1 and parts.frozen_template else "atlas"
    return write_fit(analysis, prepared, fit, outputs.folder, observe)


def _priors(parts: Parts, plan: Plan) -> dict[str, Prior]:
    """Without a scale, the prior weighs as a hundredth of the mismatch at the start."""
    terms, priors = _first_terms(plan), {}
    for column, (name, tags) in zip(terms.T, parts.project.model.objects.items(), strict=False):
        share, scale = tags.noise_variance_prior_normalized_dof, tags.noise_variance_prior_scale_std
        each = (
            column.mean()
            * plan.problem.attachments[name].noise ** 2
            / numbers_in(plan.problem, name)
        )
        usual = _PRIOR_SHARE_OF_START * each / (share or 1)
        priors[name] = Prior(share, scale**2 if scale else usual)
    return priors


def _squared_distances(fit: Fit) -> np.ndarray:
    """(subject, object), before the division by the noise."""
    noises = [fit.summary["settings"]["objects"][name]["noise"] for name in fit.template]
    return np.array(fit.summary["terms"])[:, :-1] * np.square(noises)


def _write_atlas(
    outputs: Outputs, model: str, fit: Fit, cohort: Cohort, advected: bool, observe: Observer
) -> None:
    outputs.shapes(f"{model}{ESTIMATED}Template_", "", fit.template)
    outputs.rows(f"{model}{ESTIMATED}ControlPoints", fit.deformation.control_points)
    outputs.momenta(f"{model}{ESTIMATED}Momenta", fit.momenta)
    outputs.rows(f"{model}{ESTIMATED}Residuals", _squared_distances(fit))
    for number, (name, momenta) in enumerate(zip(cohort.names, fit.momenta, strict=True)):
        observe(Progress("Writing Deformetrica's files", number / len(cohort)))
        shot = Shot(fit.template, fit.deformation, momenta)
        flow = _advected_flow(shot) if advected else shot.flow(1, fit.deformation.steps)
        for frame, shape in enumerate(flow):
            outputs.shapes(f"{model}__flow__", f"__subject_{name}__tp_{frame}", shape)
        outputs.shapes(f"{model}__Reconstruction__", f"__subject_{name}", shape)


def _advected_flow(shot: Shot) -> list[Specimen]:
    deformation, count = shot.deformation, shot.deformation.steps
    bare = {name: mesh.moved_to(mesh.points) for name, mesh in shot.template.items()}
    shapes = [dict(shape) for shape in replace(shot, template=bare).flow(1, count)][1:]
    for name, mesh in shot.template.items():
        if image := mesh.image:
            advection = Advection(deformation.frame, image)
            steps = advection.steps(deformation.start(shot.momenta).phase, count)
            for shape, step in zip(shapes, steps, strict=True):
                values = advection.read(image.values.astype(step.after.dtype), step.after).values
                shape[name] = replace(shape[name], image=image.with_values(values))
    return [shot.template, *shapes]


def _regression(parts: Parts, settings: ProjectSettings, outputs: Outputs) -> Result:
    project, observe, model = parts.project, parts.observe, "GeodesicRegression"
    with naming(project.document("data_set").name):
        ages = np.array([age_of(visit) for visit in project.visits])
    if len({visit.subject for visit in project.visits}) > 1 or not np.ptp(ages):
        cure = "A regression takes one subject, with visits at two ages or more."
        raise project.fault("data_set", "is not one time series", cure)
    given = project.model.deformation.t0
    t0 = float(ages.mean()) if given is None else given
    timeline = project_shots.Timeline.of(parts, min(ages.min(), t0), t0, max(ages.max(), t0))
    momenta = None
    if project.model.tags.initial_momenta:
        momenta = (ages - t0)[:, None, None] * parts.arrays(
            "initial_momenta", 1, parts.control_points
        )
    plan, prepared = _repaired(_planned(parts, settings, momenta), parts.cohort)
    steps = max(*timeline.steps, 1)
    scheme = (
        {"steps": steps}
        if steps <= _MOST_EULER_STEPS
        else {"steps": None, "integrator": "midpoint"}
    )
    plan = replace(plan, settings=plan.settings.model_copy(update=scheme))
    fit, velocity = fit_geodesic(plan, ages - t0, observe, stiffness=1)
    shot = Shot(fit.template, fit.deformation, velocity)
    outputs.shapes(
        f"{model}{ESTIMATED}Template_", timeline.label(timeline.steps[0], t0), fit.template
    )
    outputs.rows(f"{model}{ESTIMATED}ControlPoints", fit.deformation.control_points)
    outputs.momenta(f"{model}{ESTIMATED}Momenta", velocity)
    for number, age in enumerate(ages):
        outputs.shapes(f"{model}__Reconstruction__", timeline.label(number, age), shot.at(age - t0))
    timeline.write_flow(outputs, model, shot, observe)
    about = {"variable": "age", "logarithm": False, "baseline": t0}
    return write_trajectory(prepared, (fit, velocity), ages, about, outputs.folder, observe)


ANALYSIS = Analysis(
    "deformetrica", "Deformetrica project", ProjectSettings, Result, run_files, "files"
)
