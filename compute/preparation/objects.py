"""The work on each curve and surface: repair and winding, with their findings."""

from collections.abc import Collection, Sequence

from compute.preparation.layout import title
from compute.preparation.member import Member
from compute.preparation.repair import Repair, cut_out_broken_points, repairs_of
from compute.preparation.topology import Mask
from compute.preparation.winding import agreeing, turned, wind
from compute.shapes.mesh import Specimen


def remove_broken_points(member: Member, names: Collection[str]) -> None:
    for name in names:
        _apply(member, name, cut_out_broken_points(member.specimen[name]))


def repair_objects(member: Member, names: Collection[str]) -> None:
    for name in names:
        for repair in repairs_of(member.specimen[name]):
            _apply(member, name, repair)
        member.specimen[name], member.turned[name], one_sided = wind(member.specimen[name])
        if one_sided:
            fault = f"{title(name, member.specimen)} is one-sided, so no winding is consistent."
            member.report("warning", "one-sided", fault, "Use the varifold metric, or remesh it.")


def orient_open_pieces(members: Sequence[Member], guide: Member, names: Collection[str]) -> None:
    """Make open pieces face the same way in all aligned subjects. The guide may be one of them."""
    for name in names:
        meshes = [member.specimen[name] for member in members]
        turns = agreeing(meshes, guide.specimen[name], by_majority=guide in members)
        for member, turn in zip(members, turns, strict=True):
            _turn(member, name, turn)


def face_as_given(reference: Member, given: Specimen) -> None:
    """A reference sets the direction of open pieces, as it sets the frame."""
    for name in [name for name, share in reference.turned.items() if share]:
        cut = cut_out_broken_points(given[name])
        guide = cut.mesh if cut else given[name]
        _turn(reference, name, *agreeing([reference.specimen[name]], guide, by_majority=False))


def report_winding(member: Member) -> None:
    for name, share in member.turned.items():
        kind, subject = member.specimen[name].kind, title(name, member.specimen)
        if share == 1:
            fault = "is wound inside out" if kind == "surface" else "runs the other way"
            member.report("repaired", "winding", f"{subject} {fault}.", "Reversed.")
        elif share > 0:
            fault = "has segments that run against the rest"
            if kind == "surface":
                minority = 100 * min(share, 1 - share)
                fault = f"has {minority:.2g}% of its triangles wound against the rest"
            member.report("repaired", "winding", f"{subject} {fault}.", "Made to agree.")


def _turn(member: Member, name: str, which: Mask) -> None:
    if which.any():
        member.specimen[name] = turned(member.specimen[name], which)
        member.turned[name] = abs(member.turned[name] - float(which.mean()))


def _apply(member: Member, name: str, repair: Repair | None) -> None:
    if repair:
        member.specimen[name] = repair.mesh
        fault = f"{title(name, member.specimen)} {repair.fault}"
        member.report("repaired", repair.code, fault, repair.repair)
