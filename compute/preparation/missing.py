"""Missing landmarks: estimated by thin-plate spline, or dropped as a point or as a subject."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from compute.files.names import listed
from compute.preparation.extent import Array
from compute.preparation.layout import CURE, geometry_errors, title
from compute.preparation.member import Member, usable
from compute.preparation.placement import most_typical_first
from compute.preparation.procrustes import MOST_ROUNDS, TOLERANCE, closest_orthogonal
from compute.preparation.topology import Mask
from compute.shapes.findings import Finding
from compute.shapes.mesh import landmarks

CODE = "missing-landmarks"
MOST_ESTIMATED = 0.5
THINNEST_SUPPORT = 0.05
"""The known landmarks must span this share of the whole set's extent in every direction."""


def settle_missing_landmarks(members: Sequence[Member], policy: str) -> list[Finding]:
    """Apply the policy to each set of landmarks. Returns the findings on the whole cohort."""
    findings = []
    for name in [name for name, mesh in members[0].specimen.items() if mesh.kind == "landmarks"]:
        if members := usable(members):
            findings += _settle(members, name, policy)
    return findings


def _settle(members: Sequence[Member], name: str, policy: str) -> list[Finding]:
    shapes = np.array([member.specimen[name].points for member in members])
    present = np.isfinite(shapes).all(axis=2)
    if present.all():
        return []
    subject, placed = title(name, members[0].specimen), present.any(axis=0)
    kept = present.all(axis=0) if policy == "drop-point" else placed
    if not kept.any():
        fault = f"{subject} has no landmark left once the missing ones are dropped."
        for member in members:
            member.report(
                "error", CODE, fault, "Estimate them, or exclude subjects that lack many."
            )
        return []
    shapes, known = np.where(present[..., None], shapes, 0)[:, kept], present[:, kept]
    mean = _mean_shape(shapes, known) if policy == "estimate" and not known.all() else None
    for member, shape, has, had in zip(members, shapes, known, present, strict=True):
        names = compress(member.specimen[name].names, kept)
        member.specimen[name] = landmarks(np.where(has[:, None], shape, np.nan), names)
        if (lacking := placed & ~had).any():
            _repair(member, name, f"{subject} lacks {_numbered(lacking)}.", policy, mean)
        if not kept.all() and member.usable:
            member.findings += geometry_errors(member.name, member.specimen)
    fault = f"{subject} lacks {_numbered(~placed)} in every subject."
    return [] if placed.all() else [Finding("repaired", CODE, "", fault, "Dropped from all.")]


def _repair(member: Member, name: str, fault: str, policy: str, mean: Array | None) -> None:
    if policy == "drop-point":
        member.report("repaired", CODE, fault, "Dropped from every subject.")
    elif policy == "drop-subject":
        member.dropped = True
        member.report("repaired", CODE, fault, "The subject is left out.")
    elif mean is not None and (full := _estimated(member.specimen[name].points, mean)) is not None:
        member.specimen[name] = member.specimen[name].moved_to(full)
        member.report(
            "repaired", CODE, fault, "Estimated by thin-plate spline from the mean shape."
        )
    else:
        member.report("error", CODE, f"{fault} The rest are too few to estimate from.", CURE)


def _estimated(shape: Array, mean: Array) -> Array | None:
    """Bend the mean onto the known landmarks, and see where it takes the others."""
    from scipy.interpolate import RBFInterpolator

    known = np.isfinite(shape[:, 0])
    if known.mean() < 1 - MOST_ESTIMATED or not np.isfinite(mean).all():
        return None
    whitened, spreads, _ = np.linalg.svd(mean - mean.mean(axis=0), full_matrices=False)
    spanned = spreads > 1e-6 * spreads[0]
    support = whitened[known][:, spanned] - whitened[known][:, spanned].mean(axis=0)
    if np.linalg.eigvalsh(support.T @ support)[0] < THINNEST_SUPPORT**2:
        return None
    sites = (whitened * spreads)[:, spanned]
    kernel = "linear" if spanned.sum() == 3 else "thin_plate_spline"  # r in 3D, r² log r in 2D
    spline = RBFInterpolator(sites[known], shape[known], kernel=kernel, degree=1, smoothing=1e-10)
    return np.where(known[:, None], shape, spline(sites))


def _mean_shape(shapes: Array, known: Mask) -> Array:
    """The Procrustes mean over the landmarks that each subject has. Mirror images count too."""
    fullest = np.flatnonzero(known.sum(axis=1) == known.sum(axis=1).max())
    spokes = np.linalg.norm(_normalised(shapes[fullest], known[fullest])[0], axis=2)
    first = fullest[most_typical_first(spokes)[0]]
    mean, placed = shapes[first], known[first]
    for _ in range(MOST_ROUNDS):
        previous = _normalised(mean[None], placed[None])[0] * placed[:, None]
        shared = known & placed
        units, _, sizes = _normalised(shapes, shared)
        targets, centres, radii = _normalised(previous, shared)
        turns = closest_orthogonal((targets * shared[..., None]).mT @ units, 0)
        counted = known & ((shared.sum(axis=1) >= shapes.shape[2]) & (sizes > 0))[:, None]
        fitted = (units @ turns.mT * radii[:, None, None] + centres) * counted[..., None]
        placed = counted.any(axis=0)
        mean = fitted.sum(axis=0) / np.maximum(counted.sum(axis=0), 1)[:, None]
        if np.abs(_normalised(mean[None], placed[None])[0] - previous).max() < TOLERANCE:
            break
    return np.where(placed[:, None], mean, np.nan)


def _normalised(shapes: Array, used: Mask) -> tuple[Array, Array, Array]:
    """Shapes whose used landmarks have centre 0 and radius 1, with their old centres and radii."""
    weights = used / np.maximum(used.sum(axis=1, keepdims=True), 1)
    centres = weights[:, None] @ shapes
    radii = np.sqrt((weights * ((shapes - centres) ** 2).sum(axis=2)).sum(axis=1))
    return (shapes - centres) / np.where(radii > 0, radii, 1)[:, None, None], centres, radii


def _numbered(which: Mask) -> str:
    numbers = [str(number + 1) for number in np.flatnonzero(which)]
    return f"landmark{'s' * (len(numbers) > 1)} {listed(numbers, 12)}"
