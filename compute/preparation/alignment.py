"""Moves the subjects into one frame, which is the reference's or as near as can be to their own."""

from collections.abc import Sequence

import numpy as np

from compute.preparation.extent import Array, extent_of
from compute.preparation.guide import Guide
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


def guide_of(reference: Member, members: Sequence[Member]) -> Guide:
    specimen = reference.specimen
    size = extent_of(specimen.values()).radius
    if _led_by_landmarks([*members, reference]):
        points = landmarks_of(specimen)
        return Guide(points.mean(axis=0), size, points)
    from compute.preparation.patches import sketch_of

    sketch = sketch_of(specimen)
    return Guide(sketch.extent.centre, size, sketch)


def place(
    members: Sequence[Member], radii: Array, guide: Guide | None, mode: str, observe: Observer
) -> tuple[Placement, Guide]:
    """How to align each subject, onto the guide or else onto one that is found on the way."""
    specimens, target = [member.specimen for member in members], guide.shape if guide else None
    if isinstance(target, np.ndarray) or (target is None and _led_by_landmarks(members)):
        shapes = np.array([landmarks_of(each) for each in specimens])
        placement = place_landmarks(shapes, target, keep_size=mode != "similarity")
    else:
        from compute.preparation.patches import sketch_of
        from compute.preparation.poses import place_sketches

        sketches = mapped(sketch_of, specimens, "Sampling", observe)
        placement = place_sketches(sketches, target, observe, upright=bool(members[0].images))
    if guide:
        return placement, guide
    back = _least_turn(placement)
    found = Guide(placement.centres.mean(axis=0), float(np.median(radii)), placement.target)
    return placement._replace(rotations=back @ placement.rotations), found.turned(back)


def move_into_place(
    members: Sequence[Member], placement: Placement, origin: Array, scales: Array
) -> None:
    linears = placement.rotations * scales[:, None, None]
    shifts = origin - (linears @ placement.centres[..., None])[..., 0]
    for member, linear, shift in zip(members, linears, shifts, strict=True):
        member.move(linear, shift)


def unaligned_findings(
    members: Sequence[Member], placement: Placement, origin: Array, radii: Array
) -> list[Finding]:
    """For a cohort that is to be fitted as it lies."""
    traces = np.trace(placement.rotations, axis1=1, axis2=2) + (3 - len(origin))
    turns = np.degrees(np.arccos(np.clip((traces - 1) / 2, -1, 1)))
    shifts = np.linalg.norm(placement.centres - origin, axis=1) / radii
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


def _led_by_landmarks(members: Sequence[Member]) -> bool:
    return all(_landmarks_fix_pose(member.specimen) for member in members)


def _landmarks_fix_pose(specimen: Specimen) -> bool:
    kinds = {mesh.kind for mesh in specimen.values()}
    if "landmarks" not in kinds or len(kinds) == 1:
        return "landmarks" in kinds
    points = landmarks_of(specimen)
    # A turn is fixed by one direction in 2D and by two in 3D.
    spread = np.linalg.eigvalsh(np.cov(points.T, bias=True))[1]
    return bool(spread > (SMALLEST_LANDMARK_SPREAD * extent_of(specimen.values()).radius) ** 2)


def _least_turn(placement: Placement) -> Array:
    """The turn of the whole cohort that leaves its subjects turned least, in least squares."""
    # Favouring the better fit a little settles a tie, such as two subjects half a turn apart.
    weights = 1 - 1e-3 * placement.distances
    return closest_orthogonal(np.tensordot(weights, placement.rotations, 1)).T
