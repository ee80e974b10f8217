"""Subjects whose shape does not belong: mirror images, gross outliers and copies."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from compute.preparation.member import Member
from compute.preparation.placement import NOISE, Placement, looks_mirrored, upper_fence

SURELY_MIRRORED = 2.5
FEWEST_WITNESSES = 3
FEWEST_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS, OUTLIER_RATIO = 4, 2.5
"""An outlier is past both: so many times the median distance, and so many robust standard
deviations of its logarithm, since real distances have a long tail."""


def report_oddities(members: Sequence[Member], placement: Placement, *, aligned: bool) -> None:
    proper, mirrored = placement.distances, placement.mirrored_distances
    suspects = looks_mirrored(proper, mirrored)
    distances = np.where(suspects, mirrored, proper)
    typical = max(float(np.median(distances)), NOISE)
    tail = float(np.exp(upper_fence(np.log(distances + NOISE), OUTLIER_DEVIATIONS)))
    fence = max(tail, OUTLIER_RATIO * (typical + NOISE))
    # Where the others' own mirror images fit nearly as well, a better one is mere variation.
    witnesses = looks_mirrored(mirrored, proper).sum()
    suspects &= (witnesses >= (~suspects).sum() / 2) | (proper > fence)
    sure = (proper > SURELY_MIRRORED * (mirrored + NOISE)) & (mirrored <= fence)
    sure &= aligned and witnesses >= FEWEST_WITNESSES
    for s in np.flatnonzero(suspects).tolist():
        members[s].report(
            "error" if sure[s] else "warning",
            "mirrored",
            f"Looks mirrored: it is {proper[s]:.1%} of its radius from the others' shape, and its "
            f"mirror image only {mirrored[s]:.1%}.",
            "If it is from the other side of the body or has a flipped axis, mark it in a table "
            "column and name that column in the Mirror setting; or exclude it.",
        )
    for s in np.flatnonzero((distances > fence) & (len(members) >= FEWEST_FOR_OUTLIERS)).tolist():
        members[s].report(
            "warning",
            "outlier",
            f"Is {distances[s]:.1%} of its radius from the others' shape, where "
            f"{typical:.1%} is typical.",
            "Look at it in the overlay, and exclude it if it is broken, has landmarks out of "
            "order or is another structure.",
        )


def report_copies(members: Sequence[Member]) -> None:
    twins = defaultdict(list)
    for member in members:
        digest = hashlib.blake2b()
        for mesh in member.specimen.values():
            digest.update(mesh.points.tobytes())
        twins[digest.digest()].append(member)
    for group in twins.values():
        original, *copies = sorted(group, key=lambda member: member.name)
        for copy in copies:
            fault = f"Has exactly the coordinates of {original.name}."
            copy.report("warning", "copy", fault, "If it is the same specimen, exclude one.")
