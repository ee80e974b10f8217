"""One specimen's curves and surfaces, compressed to a few Diracs and written as files."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from compute.analyses.exports import by_axis, object_suffix
from compute.analyses.residuals import suitable_width, usual_metric
from compute.analyses.results import result_folder, write_summary
from compute.attachment.diracs import diracs_of, tensors_of
from compute.attachment.pursuit import SMALLEST_ERROR, compress
from compute.deformation.frame import Frame
from compute.device import choose_device
from compute.errors import InputError
from compute.files.tables import write_csv
from compute.files.vtk import write_vtk
from compute.kernels.arrays import Namespace, to_host
from compute.kernels.threads import using_threads
from compute.preparation.extent import extent_of
from compute.preparation.settings import MachineSettings, setting
from compute.preparation.winding import wind
from compute.shapes.mesh import Mesh, Specimen, landmarks

_USUAL_WIDTH, _WIDTHS = 0.15, (1e-3, 10)
"""As shares of the object's radius."""


class CompressionSettings(MachineSettings):
    width: float | None = setting(
        None,
        "Width",
        "Detail finer than this is ignored; by default 15% of the shape's radius.",
        "data units",
        gt=0,
    )
    error: float = setting(
        0.05, "Error", "The share of the norm that may be lost.", ge=SMALLEST_ERROR, le=0.5
    )
    metric: Literal["current", "varifold"] | None = setting(
        None,
        "Metric",
        "Currents by default, and varifolds for a bundle whose streamlines share no direction.",
    )


def compress_specimen(
    specimen: Specimen, out: Path | str, settings: CompressionSettings | None = None
) -> dict[str, dict[str, Any]]:
    """Write each object's Diracs as CSV and VTK. Returns what the summary says of each."""
    settings = settings or CompressionSettings()
    meshes = {name: m for name, m in specimen.items() if m.kind != "landmarks" and not m.image}
    if not meshes:
        raise InputError("Only curves and surfaces can be compressed, and there are none here.")
    device, objects = choose_device(settings.device), {}
    with result_folder(out) as folder, using_threads(settings.threads):
        for place, (name, mesh) in enumerate(meshes.items()):
            stem = folder / f"diracs{object_suffix(place, len(meshes))}"
            objects[name] = _compress(name, mesh, settings, device.xp, stem)
        summary = {"settings": settings.model_dump(), "device": device.name, "objects": objects}
        write_summary(folder, "compress", summary)
    return objects


def _compress(
    name: str, mesh: Mesh, settings: CompressionSettings, xp: Namespace, stem: Path
) -> dict[str, Any]:
    width, mesh = _width(name, mesh, settings.width), wind(mesh).mesh
    metric = settings.metric or usual_metric(mesh)
    frame, varifold = Frame(mesh.points.mean(axis=0), width, np.float32, xp), metric == "varifold"
    diracs = frame.array(diracs_of(mesh, frame.centre, width, width, varifold))
    centres, charges, error = compress(diracs, varifold, settings.error)
    points = to_host(centres).T.astype(np.float64) * width + frame.centre
    _write(stem, points, to_host(charges) * width ** (mesh.cells.shape[1] - 1), varifold)
    counts = {"cells": len(mesh.cells), "diracs": len(points)}
    saved = 1 - len(points) / len(mesh.cells)
    return {"metric": metric, "width": width, **counts, "compression": saved, "error": error}


def _width(name: str, mesh: Mesh, given: float | None) -> float:
    if not (np.isfinite(mesh.points).all() and mesh.measures().sum() > 0):
        raise InputError(f"'{name}' has no extent, or a missing coordinate. Export it again.")
    radius = extent_of([mesh]).radius
    return suitable_width(name, given or _USUAL_WIDTH * radius, np.multiply(_WIDTHS, radius))


def _write(stem: Path, points: np.ndarray, charges: np.ndarray, varifold: bool) -> None:
    """A current's Dirac carries a vector, and a varifold's the rows of a symmetric matrix."""
    vectors = {"vector": charges.T}
    if varifold:
        rows = zip("xyz", tensors_of(charges, points.shape[1]), strict=False)
        vectors = {f"matrix_{axis}": row.T for axis, row in rows}
    columns = by_axis(points) | {
        f"{name}_{axis}": column
        for name, each in vectors.items()
        for axis, column in by_axis(each).items()
    }
    write_csv(stem.with_suffix(".csv"), list(columns), np.transpose([*columns.values()]).tolist())
    write_vtk(stem.with_suffix(".vtk"), landmarks(points), vectors)
