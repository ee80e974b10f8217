"""Deformetrica's XML files. A tag is honoured, ignored as a back end's, or refused by name."""

import math
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self
from xml.etree.ElementTree import Element

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from compute.files.contents import FileError
from compute.files.limits import Limits
from compute.files.names import listed
from compute.files.text import Row, read_xml

_KERNELS = {"kernel-type", "kernel-device"}
_OPTIMISERS = {
    *("initial-step-size", "scale-initial-step-size", "max-line-search-iterations"),
    *("memory-length", "use-sobolev-gradient", "sobolev-kernel-width-ratio"),
    *("downsampling-factor", "save-every-n-iters", "print-every-n-iters", "state-file"),
    *("number-of-processes", "number-of-threads", "gpu-mode", "use-cuda"),
}
_LACKING = "See the table of what is supported, in docs/deformetrica.md."

Positive = Annotated[float, Field(gt=0)]
Word = BeforeValidator(str.lower)


class Tags(BaseModel):
    """The tags inside one element, by their names with underscores."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, *elements: Element, ignored: Collection[str] = ()) -> Self:
        """As in Deformetrica, a tag may be in any letter case, and its last copy counts."""
        texts = {tag.tag.lower().replace("_", "-"): _text(tag) for each in elements for tag in each}
        given = {tag.replace("-", "_"): text for tag, text in texts.items() if tag not in ignored}
        try:
            tags = cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            tag = str(fault["loc"][0]).replace("_", "-")
            if fault["type"] == "missing":
                raise FileError(f"has no <{tag}>", "Add it.") from None
            lacked = fault["type"] == "literal_error"
            value = f"<{tag}> {texts.get(tag, '')[:60]}{', which Anatlas lacks' * lacked}"
            raise FileError(f"has {value}", f"{fault['msg']}.") from None
        refuse([tag for tag in given if tag not in cls.model_fields])
        return tags


class ObjectTags(Tags):
    deformable_object_type: Annotated[Literal["surfacemesh", "polyline", "landmark", "image"], Word]
    filename: str
    attachment_type: Annotated[Literal["current", "varifold", "landmark", "l2"], Word] | None = None
    kernel_width: float | None = None
    noise_std: Positive | None = None
    noise_variance_prior_scale_std: Positive | None = None
    noise_variance_prior_normalized_dof: float = Field(0.01, ge=0)


class TemplateTags(Tags):
    dense_mode: bool = False


class DeformationTags(Tags):
    kernel_width: Positive = 1.0
    number_of_timepoints: int = Field(11, ge=2, le=1001)
    concentration_of_timepoints: Positive = 10
    t0: float | None = None
    tmin: float | None = None
    tmax: float | None = None


ModelType = Literal[
    "deterministicatlas", "bayesianatlas", "registration", "regression", "shooting",
    "paralleltransport",
]  # fmt: skip


class ModelTags(Tags):
    model_type: Annotated[ModelType, Word]
    dimension: int | None = Field(None, ge=2, le=3)
    dtype: Annotated[Literal["float32", "float64"], Word] = "float32"
    initial_cp_spacing: Positive | None = None
    initial_control_points: str | None = None
    initial_momenta: str | None = None
    initial_control_points_to_transport: str | None = None
    initial_momenta_to_transport: str | None = None


class OptimizationTags(Tags):
    optimization_method_type: Annotated[Literal["scipylbfgs", "gradientascent"], Word] = (
        "scipylbfgs"
    )
    max_iterations: int = Field(100, ge=0, le=100_000)
    convergence_tolerance: float = Field(1e-4, ge=0)
    freeze_template: bool = False
    freeze_control_points: bool = True
    use_rk2: bool = False
    use_rk2_for_shoot: bool = False


class Model(NamedTuple):
    tags: ModelTags
    template: TemplateTags
    deformation: DeformationTags
    objects: dict[str, ObjectTags]


class Visit(NamedTuple):
    name: str
    """The subject's, followed by the visit's if the subject has several."""
    subject: str
    age: str
    files: dict[str, str]


def refuse(tags: Collection[str]) -> None:
    if tags:
        names = listed([f"<{tag[:60].replace('_', '-')}>" for tag in tags])
        raise FileError(f"has {names}, which Anatlas lacks", _LACKING)


def read_model(path: Path, limits: Limits) -> Model:
    root = read_xml(path, limits)
    tags = ModelTags.of(root, ignored=("template", "deformation-parameters", "random-seed"))
    templates = _children(root, "template")
    objects = [each for template in templates for each in _children(template, "object")]
    names = [each.get("id", "") for each in objects]
    if not names or not all(names) or len(set(names)) < len(names):
        raise FileError(
            "needs an <object> in its <template>, each with an id of its own", "Add it."
        )
    return Model(
        tags,
        TemplateTags.of(*templates, ignored=["object"]),
        DeformationTags.of(*_children(root, "deformation-parameters"), ignored=_KERNELS),
        {each.attrib["id"]: ObjectTags.of(each, ignored=_KERNELS) for each in objects},
    )


def read_optimization(path: Path, limits: Limits) -> OptimizationTags:
    return OptimizationTags.of(read_xml(path, limits), ignored=_OPTIMISERS)


def read_visits(path: Path, limits: Limits) -> list[Visit]:
    root, visits = read_xml(path, limits), []
    for subject in _children(root, "subject"):
        own, name = _children(subject, "visit"), subject.get("id", "")
        if not name:
            raise FileError("has a <subject> with no id", "Give each an id of its own.")
        if not own:
            cure = "Put its files inside a <visit>, or remove the subject."
            raise FileError(f"gives the subject '{name[:60]}' no <visit>", cure)
        labels = [visit.get("id", "") for visit in own]
        labels = labels if len(set(labels)) == len(own) else [str(n + 1) for n in range(len(own))]
        for visit, label in zip(own, labels, strict=True):
            files = _files(visit, name)
            age = "".join(map(_text, _children(visit, "age")[-1:]))
            visits.append(Visit(f"{name} {label}" if own[1:] else name, name, age, files))
    if not visits or not all(visit.files and all(visit.files.values()) for visit in visits):
        raise FileError("lists no subject with a file", "Give Deformetrica's data set file.")
    refuse({each.tag.lower() for each in root.iter()} - {root.tag.lower(), *_IN_DATA_SET})
    limits.require("subjects", len(visits))
    return visits


def _files(visit: Element, subject: str) -> dict[str, str]:
    named = [(each.get("object_id", ""), _text(each)) for each in _children(visit, "filename")]
    if len(files := dict(named)) < len(set(named)):
        fault = f"gives one visit of '{subject[:60]}' several files for the same object"
        raise FileError(fault, "Correct their object_id, or give each a <visit> of its own.")
    return files


_IN_DATA_SET = ("subject", "visit", "filename", "age")


def require_distinct(visits: list[Visit]) -> None:
    name, count = Counter(visit.name for visit in visits).most_common(1)[0]
    if count > 1:
        raise FileError(f"has the subject '{name}' {count} times", "Give each an id of its own.")


def age_of(visit: Visit) -> float:
    try:
        if math.isfinite(age := float(visit.age)):
            return age
    except ValueError:
        pass
    raise FileError(f"gives '{visit.name}' no number as its <age>", "A regression needs each.")


def data_set_rows(path: Path, limits: Limits) -> list[Row]:
    """`data_set.xml` as a subject table. Each of several visits is a subject of its own."""
    visits = read_visits(path, limits)
    timed = any(visit.age for visit in visits)
    rows = [["subject", "object", "file", *["individual", "age"] * timed]]
    for visit in visits:
        about = [visit.subject, visit.age] * timed
        rows += [[visit.name, name, file, *about] for name, file in visit.files.items()]
    return [Row(number, cells) for number, cells in enumerate(rows)]


def _children(element: Element, tag: str) -> list[Element]:
    return [child for child in element if child.tag.lower() == tag]


def _text(element: Element) -> str:
    return (element.text or "").strip()
