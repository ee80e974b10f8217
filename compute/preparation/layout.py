"""What every subject must share before it can be compared: objects, kinds, axes and counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from compute.files.names import listed
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, Specimen, all_points

CURE = "Correct its file or exclude the subject."


class Form(NamedTuple):
    kind: str
    dimension: int
    landmarks: int
    """Zero for curves and surfaces, whose points need not correspond."""

    def __str__(self) -> str:
        what = {"surface": "a surface", "image": "an image"}.get(self.kind, self.kind)
        count = f"{self.landmarks} " if what == "landmarks" else ""
        return f"{count}{what} in {self.dimension}D"


Layout = dict[str, Form]


def form_of(mesh: Mesh) -> Form:
    kind = "image" if mesh.image else mesh.kind
    return Form(kind, mesh.dimension, len(mesh.points) if kind == "landmarks" else 0)


def usual_layout(specimens: Sequence[Specimen]) -> Layout:
    """The layout of most subjects. A tie goes to the fuller one, whatever their order."""
    layouts = [{name: form_of(mesh) for name, mesh in each.items()} for each in specimens]
    keys = [tuple(sorted(layout.items())) for layout in layouts]
    votes = Counter(keys)
    return layouts[keys.index(max(votes, key=lambda key: (votes[key], len(key), key)))]


def layout_errors(subject: str, specimen: Specimen, layout: Layout) -> list[Finding]:
    faults = []
    if lacking := layout.keys() - specimen.keys():
        faults.append(("objects", f"Lacks {quoted(lacking)}, which the other subjects have."))
    if extra := specimen.keys() - layout.keys():
        faults.append(("objects", f"Has {quoted(extra)}, which the other subjects lack."))
    if len({mesh.dimension for mesh in specimen.values()}) > 1:
        faults.append(("dimension", "Mixes 2D and 3D objects."))
    for name, mesh in specimen.items():
        form = form_of(mesh)
        if form != (usual := layout.get(name, form)):
            code = "kind" if form.kind != usual.kind else "landmark-count"
            code = "dimension" if form.dimension != usual.dimension else code
            faults.append((code, f"{title(name, specimen)} has {form}, the others {usual}."))
    return [Finding("error", code, subject, fault, CURE) for code, fault in faults]


def geometry_errors(subject: str, specimen: Specimen) -> list[Finding]:
    """Shapes that nothing can be computed from. Missing landmarks are not among them."""
    faults = []
    for name, mesh in specimen.items():
        if not len(mesh.cells):
            faults.append(("no-extent", f"{title(name, specimen)} is empty."))
        elif mesh.kind == "landmarks":
            continue
        elif mesh.kind == "surface" and mesh.dimension == 2:
            faults.append(("dimension", f"{title(name, specimen)} is a surface with two axes."))
        elif broken := int((~np.isfinite(mesh.points)).any(axis=1).sum()):
            fault = f"has {counted(broken, 'point')} with a NaN or infinite coordinate."
            faults.append(("not-finite", f"{title(name, specimen)} {fault}"))
        elif not mesh.measures().sum() > 0:
            measure = "area" if mesh.kind == "surface" else "length"
            faults.append(("no-extent", f"{title(name, specimen)} has no {measure}."))
    if not faults and not _has_extent(specimen):
        faults.append(("no-extent", "Has fewer than two distinct points."))
    return [Finding("error", code, subject, fault, CURE) for code, fault in faults]


def title(name: str, specimen: Specimen) -> str:
    """What a finding calls an object."""
    return f'Object "{name}"' if len(specimen) > 1 else "The shape"


def counted(count: int | np.integer, thing: str, things: str = "") -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {things or thing + 's'}"


def _has_extent(specimen: Specimen) -> bool:
    if any(mesh.kind != "landmarks" for mesh in specimen.values()):
        return True
    points = all_points(specimen) if specimen else np.empty((0, 2))
    points = points[np.isfinite(points).all(axis=1)]
    return bool((points != points[:1]).any())


def quoted(names: Iterable[str]) -> str:
    return listed([f'"{name}"' for name in sorted(names)], 10)
