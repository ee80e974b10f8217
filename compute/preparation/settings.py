"""The settings of a fit. Commands and forms are derived from these models.

A field's title is its label, its description one plain sentence. `None` means that the value is
suggested from the data.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from compute.attachment.distances import Metric
from compute.errors import InputError


def setting(
    default: Any,
    title: str,
    sentence: str,
    unit: str = "",
    *,
    advanced: bool = False,
    picks: str | None = None,
    **bounds: Any,
) -> Any:
    """`picks` says what a form offers to choose from: "subject", "column" or "value:<field>"."""
    extra: dict[str, Any] = {"unit": unit, "advanced": advanced}
    extra |= {"picks": picks} if picks else {}
    return Field(default, title=title, description=sentence, json_schema_extra=extra, **bounds)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate what a user typed, naming each bad value in an `InputError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [
                f"{' '.join(map(str, fault['loc'])).replace('_', ' ')} = {fault['input']}: "
                f"{fault['msg']}."
                for fault in error.errors()
            ]
            raise InputError("\n".join(faults)) from None


class MachineSettings(Settings):
    device: Literal["auto", "cpu", "gpu"] = setting(
        "auto",
        "Device",
        "Where to compute: auto takes a GPU for large fits, if it passes a self-check.",
        advanced=True,
    )
    threads: int | None = setting(
        None,
        "Threads",
        "How many processor cores to use; all of them by default.",
        advanced=True,
        ge=1,
        le=1024,
    )
    seed: int = setting(
        0,
        "Seed",
        "Fixes every random choice, so that a run can be repeated.",
        advanced=True,
        ge=0,
        lt=2**32,
    )


class PreparationSettings(Settings):
    align: Literal["none", "rigid", "similarity"] = setting(
        "rigid",
        "Alignment",
        "Rigid removes position and pose but keeps size; similarity removes size too.",
    )
    missing_landmarks: Literal["estimate", "drop-point", "drop-subject"] = setting(
        "estimate",
        "Missing landmarks",
        "Estimate them by thin-plate spline, or drop that point or that subject from the cohort.",
        advanced=True,
    )
    mirror: str | None = setting(
        None,
        "Mirror",
        "Mirror the subjects that a table column marks, written as COLUMN or COLUMN=VALUE.",
        advanced=True,
        max_length=200,
    )
    intensities: Literal["normalise", "keep"] = setting(
        "normalise",
        "Image intensities",
        "Normalise puts each image's grey levels between 0 and 1; keep leaves them as stored.",
        advanced=True,
    )
    full_resolution: bool = setting(
        False,
        "Full resolution",
        "Fit the meshes and images as they are, with no decimation or repair.",
        advanced=True,
    )

    def metric_of(self, name: str) -> Metric | None:
        """The metric that is asked for this object. A mere check asks for none."""
        return None


class ObjectSettings(Settings):
    """How one object is compared with the template."""

    metric: Metric | None = setting(
        None,
        "Metric",
        "Landmark needs matching points, current consistent orientation, varifold neither; "
        "image compares grey levels.",
        advanced=True,
    )
    attachment_width: float | None = setting(
        None,
        "Attachment width",
        "Detail finer than this is ignored when shapes are compared.",
        "data units",
        gt=0,
    )
    closeness: float | None = setting(
        None,
        "Closeness of fit",
        "Higher follows each subject more closely, lower gives smoother deformations.",
        gt=0,
        le=1e4,
    )
    noise: float | None = setting(
        None,
        "Noise",
        "The mismatch is divided by its square; it follows from the closeness unless given.",
        "data units for surfaces, else none",
        advanced=True,
        gt=0,
    )
    streamlines: Literal["even", "plain"] | None = setting(
        None,
        "Streamlines",
        "Even weighs them so that their density moves nothing, and is the default for bundles; "
        "plain counts each alike.",
        advanced=True,
    )
    compression: float | None = setting(
        None,
        "Compression",
        "Matching pursuit shrinks large curves and surfaces within this share of their norm.",
        advanced=True,
        ge=0.01,
        le=0.5,
    )


class FitSettings(MachineSettings, ObjectSettings, PreparationSettings):
    deformation_width: float | None = setting(
        None,
        "Deformation width",
        "Points closer together than this move together.",
        "data units",
        gt=0,
    )
    objects: dict[str, ObjectSettings] = setting(
        {},
        "Per object",
        "A metric, attachment width, closeness or noise for one named object.",
        advanced=True,
    )
    sparsity: float = setting(
        0.0,
        "Sparsity",
        "A penalty that removes control points; the sparsity path shows what each value does.",
        "data units",
        advanced=True,
        ge=0,
    )
    sparsity_by: Literal["cohort", "subject"] = setting(
        "cohort",
        "Sparsity by",
        "Whether a control point's momenta shrink together or separately for each subject.",
        advanced=True,
    )
    refit: bool = setting(
        True,
        "Refit",
        "Fit the control points that the sparsity leaves again without it, as it shortens momenta.",
        advanced=True,
    )
    freeze_control_points: bool = setting(
        False, "Freeze control points", "Keep the control points where they start.", advanced=True
    )
    integrator: Literal["euler", "midpoint"] = setting(
        "midpoint",
        "Integrator",
        "Midpoint is second order; Euler is Deformetrica's default.",
        advanced=True,
    )
    steps: int | None = setting(
        None,
        "Time steps",
        "By default 10 for Euler, and for midpoint as many as accuracy needs.",
        advanced=True,
        ge=1,
        le=1000,
    )
    max_iterations: int = setting(
        1000,
        "Iteration limit",
        "The descent gives up here, and then has not converged.",
        advanced=True,
        ge=0,
        le=100_000,
    )
    tolerance: float | None = setting(
        None,
        "Tolerance",
        "The fit has converged when the objective falls by less than this share per iteration.",
        advanced=True,
        gt=0,
        le=0.1,
    )
    precision: Literal["float32", "float64"] = setting(
        "float32",
        "Precision",
        "float64 is several times slower and rarely changes the answer.",
        advanced=True,
    )

    def metric_of(self, name: str) -> Metric | None:
        return self.objects.get(name, self).metric or self.metric
