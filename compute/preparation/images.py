"""Images follow their outlines through the alignment, and end on one grid and one grey scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from compute.files.levels import sample_of, without_strays
from compute.kernels.threads import parallel_map
from compute.preparation.grey_poses import refining_motions
from compute.preparation.layout import title
from compute.preparation.member import Member, mapped
from compute.preparation.settings import PreparationSettings
from compute.progress import Observer, Progress
from compute.shapes.findings import Finding
from compute.shapes.image import Image, threshold_of, without_gaps
from compute.shapes.mesh import Mesh, Specimen

MOST_VOXELS = 600_000
"""A larger grid is made coarser for fitting, unless the full resolution is asked for."""
_POSING_VOXELS, _PLAIN_BORDER = 25_000, 0.95
OUTLINED = Finding(
    "note", "outlined", "", "Images are compared by their outlines.", "Grey levels are not used."
)


def normalised(image: Image) -> Image:
    """From 0 at its darkest to 1 at its brightest, leaving out a few stray voxels."""
    values = without_strays(image.values.astype(np.float32))
    bright = values > threshold_of(values)
    low, high = np.quantile(values[~bright], 0.01), np.quantile(values[bright], 0.99)
    return image.with_values(((values - low) / (high - low)).clip(0, 1))


def as_compared(specimen: Specimen, settings: PreparationSettings) -> Specimen:
    """An image that is compared by its outline is no more than that outline."""
    return {
        name: mesh if settings.metric_of(name) in (None, "image") else replace(mesh, image=None)
        for name, mesh in specimen.items()
    }


def require_one_ground(members: Sequence[Member], name: str) -> None:
    """No image may be the others' negative."""
    shares = np.array([_bright_border(member.images[name]) for member in members])
    light, dark = shares > _PLAIN_BORDER, shares < 1 - _PLAIN_BORDER
    odd = min(light, dark, key=np.sum)
    contrast = "dark on light" if odd is light else "light on dark"
    for s in np.flatnonzero(odd).tolist():
        fault = f"{title(name, members[s].specimen)} is {contrast}, unlike in the other subjects."
        members[s].report("error", "negative", fault, "Invert its grey levels, or exclude it.")


def _bright_border(image: Image) -> float:
    """The share of the border that is bright."""
    values = without_gaps(Image(sample_of(image.values), image.voxel_to_world)).values
    if values.min() == values.max():
        return 0.5
    values = without_strays(values.astype(np.float64))
    border = np.concatenate([values.take([0, -1], axis).ravel() for axis in range(values.ndim)])
    return float((border > threshold_of(values)).mean())


def settle_images(
    members: Sequence[Member],
    reference: Member | None,
    settings: PreparationSettings,
    observe: Observer,
) -> list[Finding]:
    """Put each image back into its object, on the reference's grid if there is one."""
    everyone, findings = [*members, reference] if reference else members, []
    guides = [reference] if reference else members
    if settings.align != "none" and members and len(members[0].images) == len(members[0].specimen):
        observe(Progress("Refining"))
        _refine_poses(members, reference, min(members[0].images))
    for name in members[0].images if members else ():
        grid, coarser = _common_grid(
            guides, name, np.inf if settings.full_resolution else MOST_VOXELS
        )
        if coarser:
            fault = f"'{name}' has more than {MOST_VOXELS:,} voxels."
            repair = f"It is fitted on voxels of {' × '.join(f'{x:.3g}' for x in grid.spacing)}."
            findings.append(Finding("note", "decimated", "", fault, repair))

        def settle(member: Member, name: str = name, grid: Image = grid) -> None:
            image = _placed(member, name)
            if (whole := without_gaps(image)) is not image:
                fault = f"'{name}' has voxels that are not numbers."
                member.report("repaired", "nan", fault, "They are given its lowest value.")
            whole = whole.shrunk(float(grid.spacing.min()))
            whole = normalised(whole) if settings.intensities == "normalise" else whole
            outline = member.specimen[name]
            whole = whole.resampled(grid.values.shape, grid.voxel_to_world)
            member.specimen[name] = Mesh(outline.points, outline.cells, whole)

        mapped(settle, everyone, "Resampling", observe)
    return findings


def _refine_poses(members: Sequence[Member], reference: Member | None, name: str) -> None:
    grid = _common_grid([reference] if reference else members, name, _POSING_VOXELS)[0]

    def small(member: Member) -> Image:
        return normalised(without_gaps(_placed(member, name)).shrunk(float(grid.spacing.min())))

    target = small(reference) if reference else None
    motions = refining_motions(parallel_map(small, members), target, grid)
    for member, motion in zip(members, motions, strict=True):
        member.move(motion[:-1, :-1], motion[:-1, -1])


def _common_grid(guides: Sequence[Member], name: str, most: float) -> tuple[Image, bool]:
    """A blank image, and whether it had to be coarser than the guides' to keep to `most` voxels."""
    spacing, low, high = _field_of_view({each: _placed(each, name) for each in guides}, name)
    excess = np.prod((high - low) / spacing + 1) / most
    spacing = spacing * excess ** (1 / len(spacing)) if excess > 1.1 else spacing
    shape = np.maximum(np.round((high - low) / spacing).astype(int) + 1, 2)
    grid = np.diag([*spacing, 1])
    grid[:-1, -1] = (low + high - (shape - 1) * spacing) / 2
    return Image(np.zeros(shape, np.uint8), grid), excess > 1.1


def _placed(member: Member, name: str) -> Image:
    image = member.images[name]
    return Image(image.values, member.transform @ image.voxel_to_world)


def _field_of_view(images: Mapping[Member, Image], name: str) -> tuple[np.ndarray, ...]:
    """The usual spacing and box along the world's axes, widened to hold every outline."""
    rates = [np.linalg.inv(image.voxel_to_world)[:-1, :-1] for image in images.values()]
    spacing = np.median([1 / np.linalg.norm(rate, axis=0) for rate in rates], axis=0)
    corners = np.array([image.corners() for image in images.values()])
    low, high = np.median(corners.min(axis=1), axis=0), np.median(corners.max(axis=1), axis=0)
    points = np.concatenate([member.specimen[name].points for member in images])
    below, above = (low - points.min(axis=0)) / spacing, (points.max(axis=0) - high) / spacing
    more = [np.floor(np.maximum(beyond, 0)) * spacing for beyond in (below, above)]
    return spacing, low - more[0], high + more[1]
