"""Import an atlas that Deformetrica wrote, without fitting it again.

Its outputs do not record the kernel's width, the steps or the order of the subjects. The project's
XML files do, and without them all three are recovered from the reconstructions. Either way the
import must reproduce the reconstructions, or it is refused.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from compute.analyses.deformetrica import (
    ESTIMATED,
    DocumentSettings,
    descend_alike,
    require_one_visit_each,
    unmoved,
)
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import workplace, write_fit
from compute.analyses.project_parts import Parts, fitting, in_plane
from compute.analyses.results import Analysis
from compute.deformation.model import Deformation, Momenta
from compute.errors import InputError
from compute.files.deformetrica_data import in_file_name, read_arrays, read_shape
from compute.files.deformetrica_project import ROOTS, Project, project_in
from compute.files.formats import stem_of, suffix_of
from compute.files.limits import Limits
from compute.files.names import listed
from compute.files.sources import Files, files_in
from compute.files.text import numbers_in, read_rows
from compute.preparation.member import mapped
from compute.preparation.plan import plan_fit
from compute.preparation.settings import FitSettings, MachineSettings, setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from compute.shapes.mesh import Points, Specimen

_MOMENTA = re.compile(rf"(.*/)?(Deterministic|Bayesian)Atlas{ESTIMATED}Momenta\.txt")
MOST_MISMATCH = 0.03
"""Of the displacement. It admits Deformetrica's RK2 steps, which are not quite ours."""
_PROBES = 200
_IMPORTED = "Imported from Deformetrica, and not fitted again."
_NO_PROJECT = Finding(
    "warning",
    "no-project",
    "",
    "Without the project, the reconstructions stand in for the subjects' own shapes.",
    "Statistics are not affected. To see how well it fits, import it with its project.",
)


class AdoptSettings(DocumentSettings):
    output: str | None = setting(
        None, "Output folder", "Which one, if there are several.", advanced=True, max_length=500
    )


@dataclass(frozen=True, eq=False)
class _Output:
    files: Files
    prefix: str
    """The folder and the model's name, with which all its files start."""
    limits: Limits

    def named(self, start: str) -> dict[str, Path]:
        """By the rest of their names."""
        start = self.prefix + start
        shapes = [name for name in self.files if name.startswith(start) and suffix_of(name)]
        return {stem_of(name[len(start) :]): self.files[name] for name in shapes}

    def array(self, part: str) -> tuple[Path, Momenta]:
        if (path := self.files.get(f"{self.prefix}{ESTIMATED}{part}.txt")) is None:
            raise InputError(
                f"{self.prefix}{ESTIMATED}{part}.txt is missing. Give the whole folder."
            )
        return path, read_arrays(path, self.limits)

    @cached_property
    def control_points(self) -> Points:
        return self.array("ControlPoints")[1][0]

    @cached_property
    def momenta(self) -> Momenta:
        points = self.control_points
        return fitting(*self.array("Momenta"), None, points, points.shape[1])

    @cached_property
    def template(self) -> Specimen:
        if not (paths := self.named(f"{ESTIMATED}Template_")):
            raise InputError(
                f"{self.prefix}{ESTIMATED}Template_… is missing. Give the whole folder."
            )
        return self._specimen(paths)

    def reconstructions(self, observe: Observer) -> dict[str, Specimen]:
        """By the subject's id, as it is in the files' names."""
        own = {name: self.named(f"__Reconstruction__{name}__subject_") for name in self.template}
        ids = [
            each for each in next(iter(own.values())) if all(each in one for one in own.values())
        ]
        paths = [{name: files[each] for name, files in own.items()} for each in ids]
        return dict(zip(ids, mapped(self._specimen, paths, "Reading", observe), strict=True))

    @property
    def steps(self) -> int:
        frames = [name.rpartition("__tp_")[2] for name in self.named("__flow__")]
        return (
            max((int(each) for each in frames if re.fullmatch("[0-9]{1,3}", each)), default=0) or 10
        )

    def _specimen(self, paths: dict[str, Path]) -> Specimen:
        meshes = {name: read_shape(path, self.limits)[0] for name, path in paths.items()}
        return in_plane(meshes, self.control_points.shape[1])


def adopt(
    source: Path | str,
    out: Path | str,
    settings: AdoptSettings | None = None,
    observe: Observer = unobserved,
    project: Project | None = None,
) -> FitResult:
    """`source` is a folder or a zip that holds the outputs, and perhaps the `project`."""
    settings, limits = settings or AdoptSettings(), Limits.from_environment()
    with files_in(Path(source), limits) as files, workplace(out, settings) as folder:
        output = _Output(files, _prefix(files, settings.output), limits)
        given, project = (
            project,
            project or project_in(files, settings.model_dump(include=set(ROOTS)), limits),
        )
        known = output.reconstructions(observe)
        if given or {"model", "data_set"} <= set(project.documents):
            template, cohort, chosen = _with_project(output, Parts(project, observe), settings)
        else:
            observe(Progress("Recovering the settings"))
            template, cohort, chosen = _without_project(output, known, settings)
        plan = plan_fit(chosen, cohort.specimens, template, output.control_points, False)
        fit = descend_alike(
            replace(plan, problem=replace(plan.problem, momenta=output.momenta)), observe
        )
        shapes = [known.get(in_file_name(name)) for name in cohort.names]
        summary = fit.summary | {
            "converged": True,
            "trace": [(0.0, fit.summary["objective"])],
            "stop_reason": "imported",
            "stop_message": _IMPORTED,
            "reconstruction_error": _verified(template, fit.deformation, output.momenta, shapes),
            "wording": {
                "built": "An atlas was then estimated with Deformetrica",
                "closing": "It was imported into Anatlas without being fitted again.",
            },
        }
        fit = replace(fit, momenta=output.momenta, summary=summary)
        analysis = "atlas" if len(cohort) > 1 else "register"
        return write_fit(analysis, unmoved(cohort, fit.momenta.shape[2]), fit, folder, observe)


def _prefix(files: Files, folder: str | None) -> str:
    found = [name for name in files if _MOMENTA.fullmatch(name)]
    if folder:
        found = [name for name in found if f"/{folder.strip('/')}/" in f"/{name}"]
    if not found:
        raise InputError(
            f"There is no DeterministicAtlas{ESTIMATED}Momenta.txt, nor a BayesianAtlas one. Give "
            "the output folder of an atlas or a registration."
        )
    if found[1:]:
        raise InputError(
            f"There are several outputs: {listed(found)}. Name one's folder as 'output'."
        )
    return found[0].removesuffix(f"{ESTIMATED}Momenta.txt")


def _with_project(
    output: _Output, parts: Parts, machine: MachineSettings
) -> tuple[Specimen, Cohort, FitSettings]:
    project, settings = parts.project, parts.settings(machine, max_iterations=0)
    require_one_visit_each(project)
    if set(map(in_file_name, settings.objects)) != set(output.template):
        fault = f"does not have the outputs' objects ({listed(list(output.template))})"
        raise project.fault("model", fault, "Give the project that wrote them.")
    fitting(*output.array("Momenta"), len(project.visits), None, parts.dimension)
    template = {name: output.template[in_file_name(name)] for name in settings.objects}
    if levels := output.files.get(f"{output.prefix}{ESTIMATED}NoiseStd.txt"):
        noises = zip(
            settings.objects.items(), numbers_in(read_rows(levels, output.limits)), strict=False
        )
        objects = {name: each.model_copy(update={"noise": float(n)}) for (name, each), n in noises}
        settings = settings.model_copy(update={"objects": {**settings.objects, **objects}})
    return template, parts.cohort, settings


def _without_project(
    output: _Output, known: dict[str, Specimen], machine: MachineSettings
) -> tuple[Specimen, Cohort, FitSettings]:
    template, momenta = output.template, output.momenta
    if len(known) != len(momenta) or any(mesh.image for mesh in template.values()):
        raise InputError(
            "The kernel's width can be recovered only from a mesh reconstruction of every subject. "
            "Add the project's model.xml and data_set.xml, with their data."
        )
    points, ends = _probes(template, list(known.values()))
    usual = Deformation(output.control_points, 1.0, "euler", output.steps, np.float64)
    strongest = momenta[np.linalg.norm(momenta, axis=(1, 2)).argmax()]
    fits = [
        _width(replace(usual, integrator=each), strongest, points, ends)
        for each in ("euler", "midpoint")
    ]
    deformation = min(fits, key=lambda fit: fit[0])[1]
    names, order = list(known), _order(deformation.carry(momenta, points), ends)
    cohort = Cohort(names, list(known.values()), findings=[_NO_PROJECT]).select(order)
    settings = FitSettings(
        **machine.model_dump(include=set(MachineSettings.model_fields)),
        align="none",
        full_resolution=True,
        deformation_width=deformation.width,
        freeze_control_points=True,
        integrator=deformation.integrator,
        steps=deformation.steps,
        max_iterations=0,
    )
    return template, cohort, settings


def _probes(template: Specimen, shapes: Sequence[Specimen]) -> tuple[Points, np.ndarray]:
    """Some of the template's points, and the same ones of each reconstruction."""
    meshes = [name for name, mesh in template.items() if not mesh.image]
    points = [
        np.concatenate([each[name].points for name in meshes]) for each in [template, *shapes]
    ]
    if len({len(each) for each in points}) > 1:
        raise InputError(
            "A reconstruction has other points than the template. Give one run's files."
        )
    some = np.stack([each[:: -(-len(each) // _PROBES)] for each in points])
    return some[0], some[1:]


def _width(
    deformation: Deformation, momenta: Momenta, points: Points, ends: np.ndarray
) -> tuple[float, Deformation]:
    """The width at which these momenta reach one of the reconstructions, after its mismatch."""
    from scipy.optimize import minimize_scalar

    def mismatch(width: float) -> float:
        with np.errstate(all="ignore"):
            end = replace(deformation, width=width).carry(momenta, points)
            return float(np.nan_to_num(((ends - end) ** 2).sum(axis=(1, 2)).min(), nan=np.inf))

    tried = np.ptp(points, axis=0).max() * np.geomspace(0.005, 2, 60)
    best = int(np.argmin([mismatch(width) for width in tried]))
    bounds, accuracy = tried[np.clip([best - 1, best + 1], 0, 59)], {"xatol": 1e-7 * tried[best]}
    found = minimize_scalar(mismatch, bounds=bounds, options=accuracy)
    return found.fun, replace(deformation, width=float(f"{found.x:.4g}"))


def _order(shots: np.ndarray, ends: np.ndarray) -> list[int]:
    """Which reconstruction each row of the momenta gives."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    gaps = cdist(shots.reshape(len(shots), -1), ends.reshape(len(ends), -1))
    return linear_sum_assignment(np.nan_to_num(gaps))[1].tolist()


def _verified(
    template: Specimen, deformation: Deformation, momenta: Momenta, shapes: list[Specimen | None]
) -> float | None:
    """The worst mismatch with a mesh reconstruction, over the typical displacement."""
    written = {subject: shape for subject, shape in enumerate(shapes) if shape}
    if not written or all(mesh.image for mesh in template.values()):
        return None
    named = [{name: each[in_file_name(name)] for name in template} for each in written.values()]
    points, ends = _probes(template, named)
    misses = np.linalg.norm(deformation.carry(momenta[list(written)], points) - ends, axis=(1, 2))
    rounding = 1e-4 * np.linalg.norm(points)
    error = float(misses.max() / (np.linalg.norm(ends - points, axis=(1, 2)).mean() + rounding))
    if not error <= MOST_MISMATCH:
        raise InputError(
            f"At a width of {deformation.width:g}, these momenta miss the reconstructions by "
            f"{error:.0%} of their displacement. Give the model.xml and data_set.xml of this run."
        )
    return error


ANALYSIS = Analysis(
    "adopt", "Import Deformetrica's output", AdoptSettings, FitResult, adopt, "files"
)
