"""The shapes and settings of a Deformetrica project, with that tool's defaults."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from compute.atlas.control_points import MOST_CONTROL_POINTS
from compute.atlas.descent import Rules
from compute.atlas.noise import box_of
from compute.deformation.model import Momenta
from compute.deformation.shooting import Integrator
from compute.errors import InputError
from compute.files.deformetrica import ObjectTags, Visit
from compute.files.deformetrica_data import Form, read_arrays, read_shape
from compute.files.deformetrica_project import Project
from compute.files.settling import is_flat
from compute.preparation.layout import geometry_errors
from compute.preparation.member import Member, mapped
from compute.preparation.objects import orient_open_pieces, report_winding
from compute.preparation.prepare import REFERENCE
from compute.preparation.settings import FitSettings, MachineSettings, ObjectSettings
from compute.preparation.winding import wind
from compute.progress import Observer
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding, require_no_error
from compute.shapes.mesh import Mesh, Points, Specimen

MOST_FRAMES = 100_000
_HOLDS = {"surfacemesh": "a surface", "polyline": "curves", "image": "an image"}
_KERNEL_METRICS = ("current", "varifold")
_SECOND_ORDER = Finding(
    "note",
    "integrator",
    "",
    "The project asks for Deformetrica's RK2 steps.",
    "Midpoint steps are taken for control points and shapes alike, which is no less accurate.",
)


def default_grid(template: Specimen, spacing: float) -> Points:
    """Centred in the template's box, and ordered as `numpy.meshgrid` flattens."""
    low, high = box_of(template)
    counts = np.floor((high - low) / spacing) + 1
    if counts.prod() > MOST_CONTROL_POINTS:
        raise InputError(
            f"A spacing of {spacing:g} gives over {MOST_CONTROL_POINTS:,} control points. Raise "
            "the deformation's <kernel-width> or <initial-cp-spacing>."
        )
    starts = (low + high - (counts - 1) * spacing) / 2
    axes = [start + spacing * np.arange(count) for start, count in zip(starts, counts, strict=True)]
    return np.stack([axis.ravel() for axis in np.meshgrid(*axes)], axis=1)


def in_plane(specimen: Specimen, dimension: int) -> Specimen:
    """With this many axes, as Deformetrica drops z in 2D."""
    return {
        name: mesh
        if mesh.image
        else mesh.moved_to(np.pad(mesh.points, [(0, 0), (0, 1)])[:, :dimension])
        for name, mesh in specimen.items()
    }


@dataclass(frozen=True, eq=False)
class Parts:
    """Each is read when it is first needed, so that a model is asked only for what it uses."""

    project: Project
    observe: Observer

    @cached_property
    def _stored(self) -> dict[str, tuple[Mesh, Form]]:
        locate = self.project.document("model").locate
        objects = self.project.model.objects
        return {name: self.shape(name, locate(each.filename)) for name, each in objects.items()}

    @cached_property
    def dimension(self) -> int:
        meshes = {name: mesh for name, (mesh, _) in self._stored.items()}
        return self.project.model.tags.dimension or (2 if is_flat(meshes) else 3)

    @cached_property
    def template(self) -> Specimen:
        return self.checked(REFERENCE, {name: mesh for name, (mesh, _) in self._stored.items()})

    @property
    def forms(self) -> dict[str, Form]:
        return {name: form for name, (_, form) in self._stored.items()}

    @property
    def width(self) -> float:
        return self.project.model.deformation.kernel_width

    @property
    def integrator(self) -> Integrator:
        tags = self.project.optimization
        return "midpoint" if tags.use_rk2 or tags.use_rk2_for_shoot else "euler"

    @property
    def findings(self) -> list[Finding]:
        return [_SECOND_ORDER] if self.integrator == "midpoint" else []

    @property
    def frozen_template(self) -> bool:
        project = self.project
        return (
            project.optimization.freeze_template or project.model.tags.model_type == "registration"
        )

    @cached_property
    def control_points(self) -> Points:
        model = self.project.model
        if model.tags.initial_control_points:
            return self.arrays("initial_control_points", 1)[0]
        if not model.template.dense_mode:
            return default_grid(self.template, model.tags.initial_cp_spacing or self.width)
        [mesh, *others] = self.template.values()
        if (
            others
            or mesh.image
            or not self.frozen_template
            or len(mesh.points) > MOST_CONTROL_POINTS
        ):
            fault = (
                "has <dense-mode>, which Anatlas has only for one frozen mesh of at most "
                f"{MOST_CONTROL_POINTS:,} points"
            )
            raise self.project.fault("model", fault, "Turn it off, or freeze the template.")
        return mesh.points

    @cached_property
    def cohort(self) -> Cohort:
        visits, _ = self.project.visits, self.template
        specimens = mapped(self._specimen, visits, "Reading the files", self.observe)
        table = {"age": [visit.age for visit in visits]} if any(v.age for v in visits) else {}
        return Cohort([visit.name for visit in visits], specimens, table, self.findings)

    def shape(self, name: str, path: Path) -> tuple[Mesh, Form]:
        mesh, form = read_shape(path, self.project.limits)
        kind = self.project.model.objects[name].deformable_object_type
        held = "an image" if mesh.image else {"surface": "a surface"}.get(mesh.kind, mesh.kind)
        if held != _HOLDS.get(kind, held) or (kind == "landmark" and mesh.image):
            raise InputError(
                f"{path.name} holds {held}, but the object '{name}' is of the type {kind}. Correct "
                "the file or the <deformable-object-type>."
            )
        return mesh, form

    def checked(self, subject: str, specimen: Specimen) -> Specimen:
        specimen = in_plane(specimen, self.dimension)
        require_no_error(geometry_errors(subject, specimen))
        if any(mesh.dimension != self.dimension for mesh in specimen.values()):
            raise InputError(
                f"{subject} has an image that is not {self.dimension}D like the model."
            )
        return specimen

    def arrays(self, tag: str, count: int | None, points: Points | None = None) -> Momenta:
        """The `count` arrays in the file that a tag names, with a row for each of these points."""
        if not (written := getattr(self.project.model.tags, tag)):
            raise self.project.fault("model", f"has no <{tag.replace('_', '-')}>", "Add it.")
        path = self.project.document("model").locate(written)
        return fitting(path, read_arrays(path, self.project.limits), count, points, self.dimension)

    def require_few_frames(self, frames: int, tag: str) -> None:
        if frames > MOST_FRAMES:
            fault = f"asks for {frames:,} shapes to be written, and the limit is {MOST_FRAMES:,}"
            raise self.project.fault("model", fault, f"Lower its <{tag}>.")

    def settings(self, machine: MachineSettings, max_iterations: int | None) -> FitSettings:
        model, tags = self.project.model, self.project.optimization
        return FitSettings(
            **machine.model_dump(include=set(MachineSettings.model_fields)),
            align="none",
            intensities="keep",
            full_resolution=True,
            deformation_width=self.width,
            objects={name: self._compared(name, each) for name, each in model.objects.items()},
            freeze_control_points=tags.freeze_control_points or model.template.dense_mode,
            integrator=self.integrator,
            steps=model.deformation.number_of_timepoints - 1,
            max_iterations=tags.max_iterations if max_iterations is None else max_iterations,
            tolerance=float(np.clip(tags.convergence_tolerance, 1e-12, Rules.tolerance)),
            precision=model.tags.dtype,
        )

    def _compared(self, name: str, tags: ObjectTags) -> ObjectSettings:
        kind, estimated = tags.deformable_object_type, self.project.model.tags.model_type
        metric = kind if kind in ("image", "landmark") else tags.attachment_type
        needs = {
            "attachment-type": metric not in (None, "l2"),
            "kernel-width": metric not in _KERNEL_METRICS or (tags.kernel_width or 0) > 0,
            "noise-std": tags.noise_std or estimated == "bayesianatlas",
        }
        if lacking := [tag for tag, given in needs.items() if not given]:
            fault = f"gives the object '{name}' no usable <{lacking[0]}>"
            raise self.project.fault("model", fault, "Add it.")
        width = tags.kernel_width if metric in _KERNEL_METRICS else None
        noise = None if estimated == "bayesianatlas" else tags.noise_std
        return ObjectSettings.parse({"metric": metric, "attachment_width": width, "noise": noise})

    def _specimen(self, visit: Visit) -> Specimen:
        project, specimen = self.project, {}
        for name, own in self.template.items():
            if name not in visit.files:
                fault = f"gives '{visit.name}' no file for the object '{name}'"
                raise project.fault("data_set", fault, "Add it, or correct its object_id.")
            path = project.document("data_set").locate(visit.files[name])
            specimen[name] = mesh = self.shape(name, path)[0]
            if own.image and mesh.image and own.image.values.shape != mesh.image.values.shape:
                raise InputError(
                    f"{path.name} has {mesh.image.values.shape} voxels and the template "
                    f"{own.image.values.shape}. Give all images one size."
                )
        return self.checked(visit.name, specimen)


def fitting(
    path: Path, arrays: Momenta, count: int | None, points: Points | None, dimension: int
) -> Momenta:
    wanted = count or len(arrays), arrays.shape[1] if points is None else len(points), dimension
    if arrays.shape != wanted:
        held, needed = (" × ".join(map(str, shape)) for shape in (arrays.shape, wanted))
        raise InputError(
            f"{path.name} holds {held} numbers (subjects × control points × axes) where {needed} "
            "are needed. Give the file that belongs to this project."
        )
    return arrays


def rewound(template: Specimen, cohort: Cohort, settings: FitSettings) -> tuple[Specimen, Cohort]:
    """With one winding for the surfaces and outlines that are compared as currents.

    No point is moved or renumbered, and a direction that all the files share is kept.
    """
    given = [template, *cohort.specimens]
    named = zip([REFERENCE, *cohort.names], given, strict=True)
    members = [Member(name, dict(specimen), np.empty(0)) for name, specimen in named]
    for name, compared in settings.objects.items():
        if compared.metric != "current" or any(_has_ends(each[name]) for each in given):
            continue
        for member in members:
            member.specimen[name], member.turned[name], _ = wind(member.specimen[name])
        orient_open_pieces(members, members[-1], [name])
        if all(member.turned[name] == 1 for member in members):
            for member, specimen in zip(members, given, strict=True):
                member.specimen[name], member.turned[name] = specimen[name], 0
    for member in members:
        report_winding(member)
    repaired = replace(cohort, specimens=[member.specimen for member in members[1:]])
    return members[0].specimen, repaired.with_findings([f for m in members for f in m.findings])


def _has_ends(mesh: Mesh) -> bool:
    """An open curve runs the way that its author chose."""
    return mesh.kind == "curves" and bool((np.bincount(mesh.cells.ravel()) == 1).any())
