"""How many cells each object may keep for fitting, and the report of what that cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compute.preparation.decimation import SLACK, decimate, some_curves
from compute.preparation.extent import extent_of
from compute.preparation.layout import counted, title
from compute.preparation.member import Member, mapped
from compute.preparation.repair import CELL_NAMES
from compute.preparation.topology import pieces_of
from compute.progress import Observer
from compute.shapes.distance import distances_to
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh

BUDGET = 15_000
"""Cells in one subject."""
FEWEST_CELLS = 1_000
"""What an object may keep, however many others share the budget."""
FEWEST_CURVES = 100
"""A typical subject's bundle keeps at least this many."""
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
    if (share := _share_of_curves(lights, budget)) < 1:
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


def _share_of_curves(meshes: Sequence[Mesh], budget: int) -> float:
    """One share for all subjects, so that their bundles keep their relative densities."""
    cells = np.median([len(mesh.cells) for mesh in meshes])
    if meshes[0].kind != "curves" or cells <= SLACK * budget:
        return 1.0
    curves = np.median([pieces_of(mesh).max() + 1 for mesh in meshes])
    return float(max(budget / cells, FEWEST_CURVES / curves))


def _reduction(member: Member, name: str, light: Mesh, share_of_curves: float) -> Reduction:
    mesh = member.specimen[name]
    errors = np.r_[distances_to(light, mesh.points), distances_to(mesh, light.centres())]
    share = errors.mean() / extent_of([mesh]).radius
    cells = counted(len(mesh.cells), CELL_NAMES[mesh.kind])
    fault = f"{title(name, member.specimen)} has {cells}, more than a fit needs."
    curves = f" on {share_of_curves:.0%} of its curves" if share_of_curves < 1 else ""
    repair = (
        f"Reduced to {len(light.cells):,}{curves}, which lie {errors.mean():.2g} from the original "
        f"on average ({100 * share:.2g}% of its radius) and {errors.max():.2g} at most, in its "
        "file's unit. Full resolution keeps them all."
    )
    return Reduction(share, Finding("note", "decimated", member.name, fault, repair))
