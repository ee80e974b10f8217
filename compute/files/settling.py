"""From what files store to specimens: one frame, one order of landmarks, two axes or three."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compute.files.contents import LPS_TO_RAS, FileError
from compute.files.homology import in_order_of, usual_names
from compute.files.names import listed
from compute.files.outlines import are_closed, are_outlines, joined, traces_a_path
from compute.files.subjects import Part, Subject
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, Points, Specimen, all_points

DENSE = 50
"""So many landmarks along a path may be an outline that was resampled."""


class Piece:
    """One object of one subject, on its way."""

    def __init__(self, subject: str, part: Part, inner: str) -> None:
        self.subject, self.part, self.mesh = subject, part, part.entry.objects[inner]


def reject_clashes(subject: Subject) -> None:
    """Two files cannot be the same object of one subject."""
    files: dict[str, str] = {}
    for part in subject.parts:
        for name in map(part.name_of, part.entry.objects):
            if name in files:
                cure = 'Name the subjects apart, or name each file\'s object in a column "object".'
                subject.fail(part.file, FileError(f"is a second file beside {files[name]}", cure))
            files[name] = part.file


def settle(subjects: Sequence[Subject]) -> tuple[list[Specimen], list[Finding]]:
    pieces = [
        {
            p.name_of(inner): Piece(each.name, p, inner)
            for p in each.parts
            for inner in p.entry.objects
        }
        for each in subjects
    ]
    findings, by_object = _said_by_files(subjects), defaultdict(list)
    for own in pieces:
        _turn_to_ras(list(own.values()))
        for name, piece in own.items():
            by_object[name].append(piece)
    for alike in by_object.values():
        findings += _join_outlines([piece for piece in alike if piece.part.contents.bare_points])
        findings += _order_by_name(alike)
    specimens = [{name: piece.mesh for name, piece in own.items()} for own in pieces]
    return _flattened(specimens), findings


def _said_by_files(subjects: Sequence[Subject]) -> list[Finding]:
    parts = [(subject.name, part) for subject in subjects for part in subject.parts]
    files = {part.file: part.contents for _, part in parts}
    sayers = defaultdict(list)
    for file, contents in files.items():
        for finding in contents.findings:
            sayers[finding].append(file)
    findings = [
        replace(finding, fault=f"{'Each of ' * (len(own) > 1)}{listed(own, 3)} {finding.fault}")
        for finding, own in sayers.items()
    ]
    findings += [replace(each, subject=name) for name, p in parts for each in p.entry.findings]
    if any(part.entry.scaled for _, part in parts):
        fault = "Has no SCALE, though others have, so its size is in pixels."
        cure = "Add its SCALE, exclude it, or align by similarity."
        unscaled = [name for name, part in parts if part.entry.scaled is False]
        findings += [Finding("warning", "no-scale", name, fault, cure) for name in unscaled]
    return findings


def _turn_to_ras(pieces: Sequence[Piece]) -> None:
    """A file that declares no frame follows the subject's other files."""
    solid = [piece for piece in pieces if piece.mesh.dimension == 3]
    declared = [piece for piece in solid if piece.part.contents.frame]
    for piece in declared:
        if piece.part.contents.frame == "LPS":
            piece.mesh = _turned(piece.mesh)
    for piece in solid:
        if declared and piece not in declared and _is_lps(piece.mesh, declared[0]):
            piece.mesh = _turned(piece.mesh)


def _turned(mesh: Mesh) -> Mesh:
    return mesh.moved_to(mesh.points * LPS_TO_RAS)


def _is_lps(mesh: Mesh, guide: Piece) -> bool:
    """In the guide's frame, unless the other brings the two much nearer to each other."""
    as_ras, as_lps = (_gap(each.points, guide.mesh.points) for each in (mesh, _turned(mesh)))
    return not 2 * as_ras < as_lps if guide.part.contents.frame == "LPS" else 2 * as_lps < as_ras


def _gap(one: Points, other: Points) -> float:
    from scipy.spatial import KDTree

    few, many = sorted((p[np.isfinite(p).all(axis=1)] for p in (one, other)), key=len)
    if not len(few):
        return 0
    return float(KDTree(many).query(few[:: len(few) // 200 + 1])[0].mean())


def _join_outlines(pieces: Sequence[Piece]) -> list[Finding]:
    if not pieces:
        return []
    sets = [piece.mesh.points for piece in pieces]
    kind = next((piece.part.kind for piece in pieces if piece.part.kind), "")
    cure = 'To choose, give subjects.csv a column "kind" with landmarks, outline or curve.'
    findings = []
    if not kind and are_outlines(sets):
        kind = "outline" if are_closed(sets) else "curve"
        made = "closed outlines" if kind == "outline" else "open curves"
        fault = f"The points follow a path and differ in number, so they are joined into {made}."
        findings.append(Finding("note", "outlines", "", fault, cure))
    elif not kind and len(sets[0]) >= DENSE and traces_a_path(sets[0]):
        fault = "The points follow a path, and are taken as landmarks that correspond by number."
        findings.append(Finding("note", "outlines", "", fault, cure))
    if kind in ("outline", "curve"):
        for piece in pieces:
            piece.mesh = joined(piece.mesh.points, kind == "outline")
    return findings


def _order_by_name(pieces: Sequence[Piece]) -> list[Finding]:
    """Where subjects draw on one list of names, a name says which landmark a point is."""
    usual, findings = usual_names([piece.mesh for piece in pieces]), []
    for piece in pieces:
        piece.mesh, found = in_order_of(usual, piece.mesh, piece.subject)
        findings += found
    return findings


def _flattened(specimens: Sequence[Specimen]) -> list[Specimen]:
    """Landmarks and curves are 2D if every subject keeps to one z."""
    if not all(map(is_flat, specimens)):
        return list(specimens)
    return [{k: replace(m, points=m.points[:, :2]) for k, m in s.items()} for s in specimens]


def is_flat(specimen: Specimen) -> bool:
    if any(mesh.kind == "surface" for mesh in specimen.values()):
        return False
    solid = {name: mesh for name, mesh in specimen.items() if mesh.dimension == 3}
    heights = all_points(solid)[:, 2] if solid else np.empty(0)
    heights = heights[np.isfinite(heights)]
    return bool((heights == heights[:1]).all())
