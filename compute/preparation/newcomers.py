"""Specimens that were read apart from a cohort, brought into its terms."""

from dataclasses import replace

from compute.files.homology import in_order_of
from compute.files.outlines import joined, traces_a_path
from compute.preparation.layout import layout_errors, usual_layout
from compute.shapes.cohort import Cohort
from compute.shapes.findings import require_no_error
from compute.shapes.mesh import Mesh, Specimen


def conformed(new: Cohort, usual: Specimen, *, outlined: bool) -> Cohort:
    """With the objects and the landmarks of `usual`, in its order.

    If the cohort's images are `outlined`, an image may stand where `usual` has a plain mesh.
    """
    specimens, findings, layout = [], list(new.findings), usual_layout([usual])
    for subject, given in zip(new.names, new.specimens, strict=True):
        is_lone = len(given) == len(usual) == 1  # Then it does not matter what each is called.
        specimen = dict(zip(usual, given.values(), strict=True)) if is_lone else dict(given)
        for name in filter(specimen.__contains__, usual):
            traced = _traced_alike(specimen[name], usual[name])
            if outlined and not usual[name].image:
                traced = replace(traced, image=None)
            specimen[name], found = in_order_of(usual[name].names, traced, subject)
            findings += found
        findings += layout_errors(subject, specimen, layout)
        specimens.append({name: specimen[name] for name in usual if name in specimen})
    require_no_error(findings)
    return replace(new, specimens=specimens, findings=findings)


def _traced_alike(mesh: Mesh, usual: Mesh) -> Mesh:
    """A table of points, read alone, cannot show that it is an outline. The cohort's curve does."""
    if (mesh.kind, usual.kind) == ("landmarks", "curves") and traces_a_path(mesh.points):
        return joined(mesh.points, closed=len(usual.cells) == len(usual.points))
    return mesh
