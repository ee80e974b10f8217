"""Every setting that the user leaves out, from the data. None depends on unit or subject order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from compute.atlas.control_points import grid_near
from compute.attachment.distances import Attachment, compared_cells, distance_to
from compute.deformation.frame import Frame
from compute.errors import InputError
from compute.kernels import formulas
from compute.kernels.order import compact_order
from compute.kernels.sums import pair_sum, table
from compute.kernels.threads import parallel_map
from compute.preparation.settings import FitSettings, ObjectSettings
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh, Points, Specimen, all_points

CLOSENESS, IMAGE_CLOSENESS = 15.0, 5.0
TOLERANCE, _LANDMARK_TOLERANCE = 2e-3, 1e-4
_DEFORMATION, _ATTACHMENT = 0.3, 0.15
"""The finest widths suggested, as shares of the radius of the specimen and of the object."""
_LANDMARK_DEFORMATION = 0.7
"""The widest suggested for sparse landmarks."""
_VOXELS = 2
"""The finest detail of an image, in voxels."""
_CONTROL_POINTS_WANTED = 1000
_SAMPLE = 300


@dataclass(frozen=True, eq=False)
class _Spread:
    """How far one object of the subjects lies from the template's."""

    template: Mesh
    targets: Sequence[Mesh]

    def gap(self, of_points: float, of_subjects: float) -> float:
        """The distance within which this share of the points lies, in this share of subjects."""
        each = [np.quantile(distances, of_points) for distances in self._distances]
        return float(np.quantile(each, of_subjects))

    @cached_property
    def _distances(self) -> list[np.ndarray]:
        if self.template.kind == "landmarks":
            return [np.linalg.norm(m.points - self.template.points, axis=1) for m in self.targets]
        from compute.shapes.distance import distances_to

        samples = [mesh.points[:: -(-len(mesh.points) // _SAMPLE)] for mesh in self.targets]
        distances = distances_to(self.template, np.concatenate(samples))
        return np.split(distances, np.cumsum([len(sample) for sample in samples])[:-1])


def radius(meshes: Sequence[Mesh]) -> float:
    """The root mean square distance from the centre, with each object counting alike."""
    centres = np.concatenate([mesh.centres() for mesh in meshes])
    shares = np.concatenate([_shares(mesh) for mesh in meshes]) / len(meshes)
    return float(np.sqrt(shares @ ((centres - shares @ centres) ** 2).sum(axis=1)))


def central_subject(specimens: Sequence[Specimen]) -> int:
    """The subject most like the others."""
    size = float(np.median([radius(list(each.values())) for each in specimens])) or 1.0
    distances = np.sum([_oddness([s[name] for s in specimens], size) for name in specimens[0]], 0)
    tied = np.flatnonzero(distances <= distances.min() * (1 + 1e-4)).tolist()
    return max(tied, key=lambda s: radius(list(specimens[s].values())))


def resolve(settings: FitSettings, template: Specimen, targets: Sequence[Specimen]) -> FitSettings:
    """The settings with the deformation width and every object's settings filled in."""
    if settings.metric == "image" and not any(mesh.image for mesh in template.values()):
        raise InputError("The image metric needs images, and these are meshes. Leave it out.")
    if unknown := [name for name in settings.objects if name not in template]:
        raise InputError(f"There is no object '{unknown[0]}'. There are: {', '.join(template)}.")
    spreads = {
        name: _Spread(mesh, [each[name] for each in targets]) for name, mesh in template.items()
    }
    objects = {name: _compared(name, _given(settings, name), spreads[name]) for name in template}
    width = settings.deformation_width or _deformation_width(template, targets, objects, spreads)
    _require_plausible([width, *(each.attachment_width for each in objects.values())], template)
    objects = {name: _weighed(each, template[name], width) for name, each in objects.items()}
    alone = next(iter(objects.values())).model_dump() if len(objects) == 1 else {}
    usual = _LANDMARK_TOLERANCE if _only_landmarks(template) else TOLERANCE
    found = {
        "deformation_width": width,
        "objects": objects,
        "tolerance": settings.tolerance or usual,
    }
    return settings.model_copy(update=alone | found)


def control_points_for(template: Specimen, targets: Sequence[Specimen], width: float) -> Points:
    """The landmarks themselves, where exact matches put them, or else a grid near the cohort."""
    points = all_points(template)
    if _only_landmarks(template) and len(points) <= _CONTROL_POINTS_WANTED:
        return points
    centre = np.mean([all_points(each).mean(axis=0) for each in targets], axis=0)
    edges = [_edges(mesh.image, width) for mesh in template.values() if mesh.image]
    return grid_near(chain(map(all_points, [template, *targets]), edges), centre, width)


def _edges(image: Image, width: float) -> Points:
    """Where the grey level changes enough to guide a deformation."""
    smooth = image.shrunk(width / 3)
    slopes = np.linalg.norm(np.gradient(smooth.values.astype(np.float32), *smooth.spacing), axis=0)
    return smooth.positions(np.argwhere(slopes > 0.25 * slopes.max()))


def _only_landmarks(specimen: Specimen) -> bool:
    return all(mesh.kind == "landmarks" for mesh in specimen.values())


def _shares(mesh: Mesh) -> np.ndarray:
    measures = mesh.measures()
    return measures / measures.sum()


def _blurred(mesh: Mesh, places: Points, width: float) -> np.ndarray:
    """The share of the mesh that lies within about `width` of each place."""
    origin, centres = places.mean(axis=0), mesh.centres()
    rows, order = (places - origin).T[None, None] / width, compact_order(centres)
    columns = (centres[order] - origin).T[None] / width
    weights = np.broadcast_to(_shares(mesh)[order], columns.shape)
    columns = table(columns, weights).astype(np.float32)
    return pair_sum(formulas.convolution, rows.astype(np.float32), columns)[0, 0, 0].astype(float)


def _oddness(meshes: Sequence[Mesh], size: float) -> np.ndarray:
    """How far each is from the mean landmarks, or else from the median of the blurred shapes.

    The mean of blurred shapes is a wide band, and the most ragged subject would be nearest to it.
    """
    if meshes[0].kind == "landmarks":
        points = np.stack([mesh.points for mesh in meshes]) / size / len(meshes[0].points)
        return ((points - points.mean(axis=0)) ** 2).sum(axis=(1, 2))
    width, centre = size / 3, np.mean([mesh.points.mean(axis=0) for mesh in meshes], axis=0)
    places = grid_near((mesh.points for mesh in meshes), centre, width)
    blurred = np.stack(parallel_map(lambda mesh: _blurred(mesh, places, width), meshes))
    return np.abs(blurred - np.median(blurred, axis=0)).sum(axis=1)


def _given(settings: FitSettings, name: str) -> ObjectSettings:
    """An object's own settings over the general ones."""
    own = settings.objects.get(name, ObjectSettings()).model_dump(exclude_none=True)
    general = settings.model_dump(include=set(ObjectSettings.model_fields))
    return ObjectSettings(**general | ({"noise": None} if "closeness" in own else {}) | own)


def _compared(name: str, given: ObjectSettings, spread: _Spread) -> ObjectSettings:
    """With a metric, and a width that spans both the cells and the gaps between subjects."""
    template, targets = spread.template, spread.targets
    if template.image and given.metric in (None, "image"):
        return given.model_copy(update={"metric": "image", "attachment_width": None})
    if template.kind == "landmarks" or given.metric == "landmark":
        if len(counts := {len(mesh.points) for mesh in [template, *targets]}) > 1:
            raise InputError(
                f"The landmark metric pairs points by number, but '{name}' has between "
                f"{min(counts)} and {max(counts)} points. Choose the varifold metric."
            )
        return given.model_copy(update={"metric": "landmark", "attachment_width": None})
    width = given.attachment_width
    if width is None:
        size = np.median([radius([mesh]) for mesh in targets])
        cell = np.median([_cell_size(mesh) for mesh in targets])
        width = float(max(_ATTACHMENT * size, 1.5 * cell, spread.gap(0.9, 0.5)))
    metric = "varifold" if given.metric in (None, "image") else given.metric
    return given.model_copy(update={"metric": metric, "attachment_width": width})


def _cell_size(mesh: Mesh) -> float:
    """The side of the cell in which a random point of the mesh lies, on average."""
    return float(_shares(mesh) @ mesh.measures() ** (1 / (mesh.cells.shape[1] - 1)))


def _deformation_width(
    template: Specimen,
    targets: Sequence[Specimen],
    objects: dict[str, ObjectSettings],
    spreads: dict[str, _Spread],
) -> float:
    """Wide enough to span the cells or landmarks, and the longest way that points must travel.

    Travelling farther than a width takes large momenta, many time steps and many iterations.
    """
    size = float(np.median([radius(list(each.values())) for each in targets]))
    if not size > 0:
        raise InputError("The shapes have no extent to suggest a width from. Give the widths.")
    if _only_landmarks(template):
        detail = min(_spacing(all_points(template)), _LANDMARK_DEFORMATION * size / 1.5)
    else:
        voxels = [_VOXELS * m.image.spacing.min() for m in template.values() if m.image]
        widths = [each.attachment_width or np.inf for each in objects.values()]
        detail = min([*widths, *voxels])
    travel = max(spread.gap(0.99, 0.9) for spread in spreads.values())
    width = float(np.clip(1.5 * max(detail, travel), _DEFORMATION * size, size))
    while len(control_points_for(template, [template], width)) > _CONTROL_POINTS_WANTED:
        width *= 1.1
    return width


def _require_plausible(widths: Sequence[float | None], template: Specimen) -> None:
    """A width in the wrong unit would give a fit that converges at once and changes nothing."""
    size = min(radius([mesh]) for mesh in template.values())
    if (finest := min(filter(None, widths))) < size / 500:
        raise InputError(
            f"A width of {finest:g} is far too small for shapes with a radius of {size:.3g}. "
            "Widths are in the data's units: choose a larger one, or leave it out."
        )


def _spacing(points: Points) -> float:
    """The median distance from a landmark to its nearest neighbour."""
    some = points[:: -(-len(points) // _SAMPLE)]
    return float(np.median(np.sort(np.linalg.norm(some[:, None] - points, axis=2))[:, 1:2]))


def _weighed(given: ObjectSettings, template: Mesh, width: float) -> ObjectSettings:
    """With both noise and closeness. Their product depends on the template and the widths alone."""
    assert given.metric is not None
    product = (
        _stiffness(template, Attachment(given.metric, 1, given.attachment_width), width) ** 0.5
    )
    usual = IMAGE_CLOSENESS if given.metric == "image" else CLOSENESS
    noise = given.noise or product / (given.closeness or usual)
    return given.model_copy(update={"noise": noise, "closeness": product / noise})


def _stiffness(mesh: Mesh, attachment: Attachment, width: float) -> float:
    """The d² of a small shift, over the regularity that it costs to undo it.

    Undoing it takes about one momentum for each patch of the object that is `width` across.
    """
    order = compact_order(centres := mesh.centres())
    patches = _shares(mesh)[order] @ (1 / np.maximum(_blurred(mesh, centres[order], width), 1e-9))
    if mesh.image and attachment.metric == "image":
        return mesh.image.roughness(width / 6) / patches
    step = 0.1 * (attachment.width or width)
    frame = Frame(mesh.points.mean(axis=0), width, np.float32)
    shifted = (mesh.points - frame.centre + step * np.eye(mesh.dimension)[:, None]) / width
    corners = shifted[:, compared_cells(mesh, attachment)].transpose(0, 2, 3, 1)
    squared, _ = distance_to([mesh], attachment, frame, mesh)(frame.array(corners))
    return float(squared.sum() * width ** attachment.length_power(mesh.kind) / step**2 / patches)
