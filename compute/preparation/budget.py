"""How many cells each object may keep for fitting, and the report of what that cost."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from compute.attachment.streamlines import count_streamlines
from compute.preparation.bundles import MOST_DIRECTED_CURVES, against_the_grain
from compute.preparation.decimation import SLACK, decimate, some_curves
from compute.preparation.extent import extent_of
from compute.preparation.layout import counted, title
from compute.preparation.member import Member, mapped
from compute.preparation.repair import CELL_NAMES
from compute.preparation.settings import FitSettings, ObjectSettings
from compute.preparation.topology import pieces_of
from compute.progress import Observer
from compute.shapes.distance import distances_to
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, Specimen

BUDGET = 15_000
"""Cells in one subject."""
FEWEST_CELLS = 1_000
"""What an object may keep, however many others share the budget."""
MOST_STREAMLINES = 4_000
"""In a typical subject's bundle. On the grid they cost little, and texture modes need them."""
FEWEST_STREAMLINES = 120
"""In a template's bundle, which is held to the budget because all of it must be deformed."""
SURELY_A_BUNDLE = 100
"""Open curves. Fewer are a bundle only if they run alike."""
MOST_MEASURED = 5_000
"""Points of a bundle at which the error is measured."""
MOST_NOTES = 20
"""When more subjects were reduced, the worst speaks for all."""


class Reduction(NamedTuple):
    share: float
    """The mean error over the object's radius."""
    note: Finding


def lighten(members: Sequence[Member], names: Sequence[str], observe: Observer) -> list[Finding]:
    """Decimate the named objects of every member, and return the notes that say so."""
    counts = [[len(member.specimen[name].cells) for name in names] for member in members]
    budget = _fair_share(np.median(counts, axis=0))
    return [note for name in names for note in _lighten_object(members, name, budget, observe)]


def bundles_of(template: Specimen, settings: FitSettings) -> list[str]:
    """The objects whose streamlines a fit weighs to an even density."""

    def evened(name: str, mesh: Mesh) -> bool:
        own = settings.objects.get(name, ObjectSettings())
        if mesh.kind != "curves" or mesh.image or settings.metric_of(name) == "landmark":
            return False
        if chosen := own.streamlines or settings.streamlines:
            return chosen == "even"
        return not settings.full_resolution and is_bundle(mesh)

    return [name for name, mesh in template.items() if evened(name, mesh)]


def is_bundle(mesh: Mesh) -> bool:
    """Whether its curves are samples of one structure, so that their number is no part of it."""
    if mesh.kind != "curves" or (count := count_streamlines(mesh)) < MOST_DIRECTED_CURVES:
        return False
    return count >= SURELY_A_BUNDLE or against_the_grain(mesh, pieces_of(mesh)) is not None


def with_light_bundles(template: Specimen, bundles: Collection[str]) -> Specimen:
    """With as many of its streamlines as the budget allows. A second pass changes nothing."""
    budget = _fair_share(np.array([len(mesh.cells) for mesh in template.values()]))

    def light(bundle: Mesh) -> Mesh:
        share = max(budget / len(bundle.cells), FEWEST_STREAMLINES / count_streamlines(bundle))
        return some_curves(bundle, share) if SLACK * share < 1 else bundle

    return {name: light(mesh) if name in bundles else mesh for name, mesh in template.items()}


def _fair_share(counts: np.ndarray) -> int:
    """The limit per object that fills the budget, with small objects leaving more to large ones."""
    ordered = np.sort(counts)
    levels = (BUDGET - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)
    return max(int(levels.max()), FEWEST_CELLS)


def _lighten_object(
    members: Sequence[Member], name: str, budget: int, observe: Observer
) -> list[Finding]:
    meshes = [member.specimen[name] for member in members]
    lights = mapped(lambda mesh: decimate(mesh, budget), meshes, "Decimating", observe)
    if (share := _share_of_curves(lights)) < 1:
        lights = [some_curves(light, share) for light in lights]
    changed = [s for s, light in enumerate(lights) if light is not meshes[s]]
    reductions = mapped(
        lambda s: _reduction(members[s], name, lights[s], share), changed, "Decimating", observe
    )
    for member, light in zip(members, lights, strict=True):
        member.specimen[name] = light
    if len(reductions) <= MOST_NOTES:
        return [each.note for each in reductions]
    worst = max(reductions, key=lambda each: each.share).note
    fault = f"{len(reductions):,} subjects were reduced. The largest error is in {worst.subject}."
    return [Finding("note", worst.code, "", f"{fault} {worst.fault}", worst.repair)]


def _share_of_curves(meshes: Sequence[Mesh]) -> float:
    """One share for all subjects, so that their bundles keep their relative densities."""
    if meshes[0].kind != "curves":
        return 1.0
    share = MOST_STREAMLINES / float(np.median([count_streamlines(mesh) for mesh in meshes]))
    return share if SLACK * share < 1 else 1.0


def _reduction(member: Member, name: str, light: Mesh, share_of_curves: float) -> Reduction:
    mesh = member.specimen[name]
    stride = -(-len(mesh.points) // MOST_MEASURED) if mesh.kind == "curves" else 1
    there, back = mesh.points[::stride], light.centres()[::stride]
    errors = np.r_[distances_to(light, there), distances_to(mesh, back)]
    share = errors.mean() / extent_of([mesh]).radius
    cells = counted(len(mesh.cells), CELL_NAMES[mesh.kind])
    fault = f"{title(name, member.specimen)} has {cells}, more than a fit needs."
    curves = f" on {share_of_curves:.0%} of its curves" if share_of_curves < 1 else ""
    repair = (
        f"Reduced to {len(light.cells):,}{curves}, which lie {errors.mean():.2g} from the original "
        f"on average ({100 * share:.2g}% of its radius) and {errors.max():.2g} at most, in its "
        f"file's unit{' and in a sample of points' * (stride > 1)}. Full resolution keeps them all."
    )
    return Reduction(share, Finding("note", "decimated", member.name, fault, repair))
