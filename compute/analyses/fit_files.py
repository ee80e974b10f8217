"""The files of a fit that other programs open: meshes as VTK, images and Jacobians as NIfTI."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.exports import object_suffix
from compute.deformation.images import Warp
from compute.deformation.model import Deformation, Momenta
from compute.files.images import write_nifti
from compute.kernels.threads import parallel_map
from compute.progress import Observer, Progress
from compute.shapes.mesh import Mesh, Specimen, all_points, with_points

_SUBJECTS_AT_ONCE = 32


def specimen_distance(a: Specimen, b: Specimen) -> float:
    from compute.shapes.distance import mean_distance

    return float(np.mean([mean_distance(mesh, b[name]) for name, mesh in a.items()]))


def write_fits(
    folder: Path,
    template: Specimen,
    deformation: Deformation,
    momenta: Momenta,
    targets: Sequence[Specimen],
    observe: Observer,
) -> dict[str, Any]:
    """Write the template, and each subject with its fit. Returns what was measured on the way."""
    warps = {name: Warp(deformation, m.image) for name, m in template.items() if m.image}
    for kind in ["vtk", "nifti"][: 1 + bool(warps)]:
        (folder / kind).mkdir()
    write_specimen(folder, "template", template)

    def measure(subject: int, fit: Specimen) -> tuple[float, float, float]:
        target = targets[subject]
        smallest = _write_images(folder, subject, template, warps, momenta[subject])
        return specimen_distance(template, target), specimen_distance(fit, target), smallest

    measures = list[tuple[float, float, float]]()
    for first in range(0, len(targets), _SUBJECTS_AT_ONCE):
        observe(Progress("Writing the result", first / len(targets)))
        ends = deformation.carry(momenta[first : first + _SUBJECTS_AT_ONCE], all_points(template))
        fits = [(s, with_points(template, end)) for s, end in enumerate(ends, first)]
        for subject, fit in fits:
            write_specimen(folder, f"subject_{subject + 1:04}", targets[subject])
            write_specimen(folder, f"fit_{subject + 1:04}", fit)
        measures += parallel_map(lambda pair: measure(*pair), fits)
    before, after, jacobians = zip(*measures, strict=True)
    found = {"objects": list(template), "distances": {"before": before, "after": after}}
    return found | ({"smallest_jacobian": min(jacobians)} if warps else {})


def _numbered(specimen: Specimen) -> Iterator[tuple[str, str, Mesh]]:
    for place, (name, mesh) in enumerate(specimen.items()):
        yield object_suffix(place, len(specimen)), name, mesh


def write_specimen(folder: Path, stem: str, specimen: Specimen) -> None:
    from compute.files.vtk import write_vtk

    for suffix, _, mesh in _numbered(specimen):
        write_vtk(folder / "vtk" / f"{stem}{suffix}.vtk", mesh)
        if mesh.image:
            write_nifti(folder / "nifti" / f"{stem}{suffix}.nii.gz", mesh.image)


def _write_images(
    folder: Path, subject: int, template: Specimen, warps: dict[str, Warp], momenta: Momenta
) -> float:
    """Returns the smallest Jacobian."""
    smallest = np.inf
    for suffix, name, _ in _numbered(template):
        if name in warps:
            ending, jacobian = f"{subject + 1:04}{suffix}.nii.gz", warps[name].jacobian(momenta)
            write_nifti(folder / "nifti" / f"fit_{ending}", warps[name].image(momenta))
            write_nifti(folder / "nifti" / f"jacobian_{ending}", jacobian)
            smallest = min(smallest, float(jacobian.values.min()))
    return smallest
