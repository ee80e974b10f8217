"""From a cohort as it was read to one that can be fitted.

A subject with an error takes no further part and stays as it is, so that the faults of all the
others are still found in the same pass.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from compute.errors import InputError
from compute.preparation.alignment import guide_of, move_into_place, place, unaligned_findings
from compute.preparation.extent import Array
from compute.preparation.guide import Guide
from compute.preparation.images import OUTLINED, as_compared, require_one_ground, settle_images
from compute.preparation.layout import Layout, geometry_errors, layout_errors, usual_layout
from compute.preparation.member import Member, mapped, usable
from compute.preparation.mirroring import marked_by, mirror
from compute.preparation.missing import settle_missing_landmarks
from compute.preparation.objects import (
    face_as_given,
    orient_open_pieces,
    remove_broken_points,
    repair_objects,
    report_winding,
)
from compute.preparation.oddities import report_copies, report_oddities
from compute.preparation.settings import PreparationSettings
from compute.preparation.sizes import check_reference_unit, require_scales, settle_units
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort, Table
from compute.shapes.findings import Finding, require_no_error
from compute.shapes.mesh import Specimen

REFERENCE = "Template"
NO_SUBJECTS = Finding(
    "error", "no-subjects", "", "There is no subject to fit.", "Add or include at least one."
)


@dataclass(frozen=True, eq=False)
class Prepared:
    cohort: Cohort
    """The subjects in their order, but for those that `drop-subject` leaves out."""
    transforms: Array
    """(subject, d + 1, d + 1), from each file's frame to the common one."""
    reference: Specimen | None = None
    guide: Guide | None = None

    def require_usable(self) -> None:
        require_no_error(self.cohort.findings)


def prepare(
    cohort: Cohort,
    settings: PreparationSettings,
    observe: Observer = unobserved,
    *,
    reference: Specimen | None = None,
    guide: Guide | None = None,
) -> Prepared:
    """Check, repair, decimate and align. With a reference, the subjects are aligned onto it.

    An earlier cohort's guide, in the reference's frame, gives the poses in its place.
    """
    if not len(cohort):
        return Prepared(cohort.with_findings([NO_SUBJECTS]), np.empty((0, 4, 4)), reference)
    given = list(cohort.specimens)
    specimens = [as_compared(each, settings) for each in given]
    reference = reference and as_compared(reference, settings)
    if any(mesh.image and not specimens[0][name].image for name, mesh in given[0].items()):
        cohort = cohort.with_findings([OUTLINED])
    layout = usual_layout(specimens)
    members = [_member(*each, layout) for each in zip(cohort.names, specimens, strict=True)]
    template = None if reference is None else _member(REFERENCE, reference, layout)
    everyone = [*members, template] if template else members
    repairable = _repairable(layout, settings)

    if settings.align != "similarity":
        cohort = replace(cohort, findings=require_scales(members, cohort.findings))
    report_copies(members)
    mapped(lambda member: _check(member, layout, repairable), everyone, "Checking", observe)
    for name in [name for name, form in layout.items() if form.kind == "image"]:
        require_one_ground(usable(everyone), name)
    findings = _mirror_marked(members, cohort.table, settings.mirror)
    findings += _lighten(usable(members), repairable, observe)
    if reference and template and template.usable:
        findings += _lighten([template], repairable, observe)
        face_as_given(template, reference)
    if usable(everyone):
        findings += settle_missing_landmarks(usable(everyone), settings.missing_landmarks)
    if template and template.dropped:
        template.findings = [replace(template.findings[-1], severity="error", repair="Place them.")]
    if usable(members):
        fixed = template if template and template.usable else None
        guide, noticed = _align(usable(members), fixed, guide, settings.align, repairable, observe)
        findings += noticed + settle_images(usable(members), fixed, settings, observe)
    for member in everyone:
        report_winding(member)
    return replace(_prepared(cohort, members, template, findings), guide=guide)


def _member(name: str, specimen: Specimen, layout: Layout) -> Member:
    """With its objects in the cohort's order."""
    objects = {each: specimen[each] for each in [*layout, *specimen] if each in specimen}
    dimension = max((form.dimension for form in layout.values()), default=3)
    images = {each: mesh.image for each, mesh in objects.items() if mesh.image}
    return Member(name, objects, np.eye(dimension + 1), images)


def _repairable(layout: Layout, settings: PreparationSettings) -> list[str]:
    """The curves and surfaces, but for those whose vertices are to be matched by number."""
    names = [name for name, form in layout.items() if form.kind in ("curves", "surface")]
    names = [name for name in names if settings.metric_of(name) != "landmark"]
    return [] if settings.full_resolution else names


def _check(member: Member, layout: Layout, repairable: Sequence[str]) -> None:
    member.findings += layout_errors(member.name, member.specimen, layout)
    if member.usable:
        remove_broken_points(member, repairable)
        member.findings += geometry_errors(member.name, member.specimen)
    if member.usable:
        repair_objects(member, repairable)


def _mirror_marked(members: Sequence[Member], table: Table, setting: str | None) -> list[Finding]:
    try:
        marks = marked_by(setting, table) if setting else [False] * len(members)
    except InputError as error:
        return [Finding("error", "mirror-column", "", str(error), "Correct the Mirror setting.")]
    for member, marked in zip(members, marks, strict=True):
        if marked and member.usable:
            mirror(member)
    return []


def _lighten(members: Sequence[Member], names: Sequence[str], observe: Observer) -> list[Finding]:
    if not members or not names:
        return []
    from compute.preparation.budget import lighten

    return lighten(members, names, observe)


def _align(
    members: Sequence[Member],
    template: Member | None,
    guide: Guide | None,
    mode: str,
    repairable: Sequence[str],
    observe: Observer,
) -> tuple[Guide | None, list[Finding]]:
    """Find the poses even if nothing is to move, since the checks of shape need them."""
    measured = zip(members, settle_units(members, keep_size=mode != "similarity"), strict=True)
    sound = {member: extent for member, extent in measured if member.usable}
    if not sound:
        return None, []
    members, radii = list(sound), np.array([extent.radius for extent in sound.values()])
    if template and mode != "similarity":
        check_reference_unit(template, radii)
    if template and not guide:
        guide = guide_of(template, members)
    placement, guide = place(members, radii, guide, mode, observe)
    report_oddities(members, placement, aligned=mode != "none")
    if mode != "none":
        scales = guide.size / radii if mode == "similarity" else np.ones(len(members))
        move_into_place(members, placement, guide.origin, scales)
    orient_open_pieces(members, template or members[placement.distances.argmin()], repairable)
    if mode == "none":
        return guide, unaligned_findings(members, placement, guide.origin, radii)
    return guide, []


def _prepared(
    cohort: Cohort, members: Sequence[Member], template: Member | None, findings: list[Finding]
) -> Prepared:
    kept = [s for s, member in enumerate(members) if not member.dropped]
    findings = [*findings, *_condensed(members), *(template.findings if template else [])]
    result = replace(
        cohort.select(kept),
        specimens=[members[s].specimen for s in kept],
        findings=[*cohort.findings, *findings, *([] if kept else [NO_SUBJECTS])],
    )
    transforms = np.array([member.transform for member in members])[kept]
    return Prepared(result, transforms, template.specimen if template else None)


def _condensed(members: Sequence[Member]) -> list[Finding]:
    """A repair that every one of many subjects needed alike is a habit of the files: said once."""
    findings = [finding for member in members for finding in member.findings]
    counts = Counter(replace(each, subject="") for each in findings if each.severity == "repaired")
    shared = [each for each, count in counts.items() if count == len(members) > 3]
    return [
        *(replace(each, fault=f"{each.fault[:-1]} in every subject.") for each in shared),
        *(each for each in findings if replace(each, subject="") not in shared),
    ]
