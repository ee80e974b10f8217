"""Moves the subjects into one frame, which is the reference's or as near as can be to their own."""

from collections.abc import Sequence

import numpy as np

from compute.preparation.extent import Array, Extent, extent_of
from compute.preparation.layout import counted
from compute.preparation.member import Member, mapped
from compute.preparation.placement import Placement
from compute.preparation.procrustes import closest_orthogonal, place_landmarks
from compute.progress import Observer
from compute.shapes.findings import Finding
from compute.shapes.mesh import Specimen

SMALLEST_LANDMARK_SPREAD = 0.2
"""Beside curves or surfaces, landmarks lead the alignment if they span this share of the radius."""
UNALIGNED_TURN, UNALIGNED_SHIFT = 30.0, 0.5
"""In degrees and radii. Without alignment, a subject that lies further off is pointed out."""


def place(
    members: Sequence[Member], reference: Member | None, mode: str, observe: Observer
) -> tuple[Placement, Array]:
    """How to align each subject, and the point that their centres go to."""
    specimens = [member.specimen for member in members]
    everyone = [*specimens, reference.specimen] if reference else specimens
    if all(_led_by_landmarks(each) for each in everyone):
        target = landmarks_of(reference.specimen) if reference else None
        shapes = np.array([landmarks_of(each) for each in specimens])
        placement = place_landmarks(shapes, target, keep_size=mode != "similarity")
        origin = None if target is None else target.mean(axis=0)
    else:
        from compute.preparation.patches import sketch_of
        from compute.preparation.poses import place_sketches

        anchor = sketch_of(reference.specimen) if reference else None
        sketches = mapped(sketch_of, specimens, "Sampling", observe)
        placement = place_sketches(sketches, anchor, observe, upright=bool(members[0].images))
        origin = anchor.extent.centre if anchor else None
    if origin is not None:
        return placement, origin
    return _in_own_frame(placement), placement.centres.mean(axis=0)


def move_into_place(
    members: Sequence[Member], placement: Placement, origin: Array, scales: Array
) -> None:
    linears = placement.rotations * scales[:, None, None]
    shifts = origin - (linears @ placement.centres[..., None])[..., 0]
    for member, linear, shift in zip(members, linears, shifts, strict=True):
        member.move(linear, shift)


def unaligned_findings(
    members: Sequence[Member], placement: Placement, origin: Array, extents: Sequence[Extent]
) -> list[Finding]:
    """For a cohort that is to be fitted as it lies."""
    traces = np.trace(placement.rotations, axis1=1, axis2=2) + (3 - len(origin))
    turns = np.degrees(np.arccos(np.clip((traces - 1) / 2, -1, 1)))
    shifts = np.linalg.norm(placement.centres - origin, axis=1) / [each.radius for each in extents]
    off = np.flatnonzero((turns > UNALIGNED_TURN) | (shifts > UNALIGNED_SHIFT))
    if not len(off):
        return []
    worst = off[np.argmax(turns[off] / UNALIGNED_TURN + shifts[off] / UNALIGNED_SHIFT)]
    fault = (
        f"Alignment is off, and would move {counted(len(off), 'subject')} far: "
        f"{members[worst].name} by {turns[worst]:.0f}° and {shifts[worst]:.1f} times its radius."
    )
    cure = "The fit will take pose for shape. Choose rigid alignment unless that is meant."
    return [Finding("warning", "unaligned", "", fault, cure)]


def landmarks_of(specimen: Specimen) -> Array:
    meshes = [specimen[name] for name in sorted(specimen)]
    return np.concatenate([mesh.points for mesh in meshes if mesh.kind == "landmarks"])


def _led_by_landmarks(specimen: Specimen) -> bool:
    kinds = {mesh.kind for mesh in specimen.values()}
    if "landmarks" not in kinds or len(kinds) == 1:
        return "landmarks" in kinds
    points = landmarks_of(specimen)
    # A turn is fixed by one direction in 2D and by two in 3D.
    spread = np.linalg.eigvalsh(np.cov(points.T, bias=True))[1]
    return bool(spread > (SMALLEST_LANDMARK_SPREAD * extent_of(specimen.values()).radius) ** 2)


def _in_own_frame(placement: Placement) -> Placement:
    """Turn the whole cohort so that its subjects turn as little as they can, in least squares."""
    # Favouring the better fit a little settles a tie, such as two subjects half a turn apart.
    weights = 1 - 1e-3 * placement.distances
    back = closest_orthogonal(np.tensordot(weights, placement.rotations, 1)).T
    return placement._replace(rotations=back @ placement.rotations)
