"""Specimens in another unit, told apart from specimens that are really large or small.

Real sizes form a continuum. Another unit leaves a gap, and only a factor that no anatomy could
explain is undone without asking.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compute.preparation.extent import Array, Extent, extent_of
from compute.preparation.member import Member
from compute.preparation.placement import upper_fence
from compute.preparation.topology import Mask
from compute.shapes.findings import Finding

GAP = 3.0
"""A ratio between neighbouring sizes that splits a cohort in two."""
OTHER_UNIT = 6.0
"""Beyond a gap and this far from the usual size, a subject cannot be fitted with the rest."""
SAFE_FACTORS = np.array([1e2, 1e3, 1e4, 1e6, 1e9])
LEEWAY = 1.5
"""How far outside the others' range a converted size may fall."""
UNUSUAL_DEVIATIONS, UNUSUAL_RATIO = 5, 2.0
UNITS = {2.54: "cm and inches", 10: "mm and cm", 25.4: "mm and inches", 1000: "µm, mm or m"}


def settle_units(members: Sequence[Member], *, keep_size: bool) -> list[Extent]:
    """Convert or report each subject of an odd size. Returns the extents that they then have."""
    extents = [extent_of(member.specimen.values()) for member in members]
    radii = np.array([extent.radius for extent in extents])
    usual = _usual(radii)
    median = _median(radii[usual])
    distant = ~usual & (_times(radii / median) >= OTHER_UNIT)
    offsets = np.log(_times(radii[usual] / median))
    fence = max(upper_fence(np.r_[offsets, -offsets], UNUSUAL_DEVIATIONS), np.log(UNUSUAL_RATIO))
    for s in np.flatnonzero(distant | (np.log(_times(radii / median)) > fence)).tolist():
        factor = _conversion(radii[s], radii[usual]) if distant[s] and usual.mean() > 0.5 else None
        fault = f"Is {_compared(radii[s] / median)} than the cohort's usual size."
        if factor:
            members[s].scale(factor)
            extents[s] = Extent(extents[s].centre * factor, extents[s].radius * factor)
            repair = f"Taken to be in another unit, and multiplied by {factor:g}."
            members[s].report("repaired", "unit", fault, repair)
        elif keep_size:
            _report(members[s], fault + _hint(radii[s] / median), distant=distant[s])
        else:
            members[s].report("note", "unit", fault, "Similarity alignment removes size.")
    _check_proportions(members, np.array([extent.radius for extent in extents]))
    return extents


def require_scales(members: Sequence[Member], findings: Sequence[Finding]) -> list[Finding]:
    """Where size is kept, a size in pixels is an error. Returns the other findings of reading."""
    unscaled = {each.subject: each for each in findings if each.code == "no-scale"}
    for member in members:
        if member.name in unscaled:
            member.findings.append(replace(unscaled[member.name], severity="error"))
    return [each for each in findings if each.code != "no-scale"]


def check_reference_unit(reference: Member, radii: Array) -> None:
    ratio = extent_of(reference.specimen.values()).radius / _median(radii)
    if _times(ratio) >= OTHER_UNIT:
        fault = f"Is {_compared(ratio)} than what it is to be matched to.{_hint(ratio)}"
        cure = "Save both in one unit, or choose similarity alignment, which removes size."
        reference.report("error", "unit", fault, cure)


def _report(member: Member, fault: str, *, distant: bool) -> None:
    if distant:
        cure = (
            "Save it in the others' unit or exclude it. If the size is real, choose similarity "
            "alignment, which removes size."
        )
        member.report("error", "unit", fault, cure)
    else:
        member.report("warning", "size", fault, "It is kept as it is; check its unit.")


def _check_proportions(members: Sequence[Member], radii: Array) -> None:
    """One object in another unit than the rest of its subject."""
    objects = members[0].specimen
    for name in [name for name, mesh in objects.items() if len(objects) > 1 < len(mesh.points)]:
        shares = np.array([extent_of([member.specimen[name]]).radius for member in members]) / radii
        shares = np.maximum(shares, 1e-12)
        usual = _usual(shares)
        ratios = shares / _median(shares[usual])
        for s in np.flatnonzero(~usual & (_times(ratios) >= OTHER_UNIT)).tolist():
            fault = f'Object "{name}" is {_compared(ratios[s])} than usual beside the others.'
            cure = "Save all of this subject's objects in one unit and frame, or exclude it."
            members[s].report("error", "unit", fault, cure)


def _usual(sizes: Array) -> Mask:
    """The most numerous run of sizes without a gap; of two as numerous, the larger sizes."""
    ordered = np.sort(sizes)
    runs = np.searchsorted(ordered[1:][ordered[1:] > GAP * ordered[:-1]], sizes, side="right")
    counts = np.bincount(runs)
    return runs == np.flatnonzero(counts == counts.max())[-1]


def _conversion(size: float, usual: Array) -> float | None:
    """The one power of ten that makes the size ordinary, if no other does."""
    factors = np.r_[SAFE_FACTORS, 1 / SAFE_FACTORS]
    low, high = usual.min() / LEEWAY, usual.max() * LEEWAY
    fitting = factors[(low <= size * factors) & (size * factors <= high)]
    rivals = size * fitting[:, None] * [0.1, 10]
    unique = len(fitting) == 1 and not ((low <= rivals) & (rivals <= high)).any()
    return float(fitting[0]) if unique else None


def _median(sizes: Array) -> float:
    return float(np.exp(np.median(np.log(sizes))))


def _times(ratios: Array | float) -> Array:
    return np.maximum(ratios, 1 / ratios)


def _compared(ratio: float) -> str:
    times = float(_times(ratio))
    return f"{times:,.{int(times < 100)}f} times {'larger' if ratio > 1 else 'smaller'}"


def _hint(ratio: float) -> str:
    near = [units for factor, units in UNITS.items() if _times(_times(ratio) / factor) < 1.25]
    return f" That is about the step between {near[0]}." if near else ""
