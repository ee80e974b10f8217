"""A result's tables, shapes and methods as files that other programs open."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from compute.analyses.child import ChildResult, Drawn, Sheet
from compute.analyses.methods import METHODS_FILE, methods_text
from compute.analyses.results import Result, result_folder
from compute.errors import InputError
from compute.files.tables import write_csv
from compute.shapes.image import Image


def sheets(result: Result, named: bool) -> dict[str, Sheet]:
    """By file name. Unless they are named, subjects have their numbers in the atlas."""
    if isinstance(result, ChildResult):
        return result.tables(result.names if named else None)
    from compute.analyses.fit_result import FitResult

    if not isinstance(result, FitResult):
        raise InputError(f"A result of '{result.analysis}' has no tables. Export an atlas's.")
    points = result.control_points
    subjects = result.cohort.names if named else range(1, len(result.momenta) + 1)
    return {
        "momenta": momenta_sheet(subjects, result.momenta),
        "control_points": Sheet.of({"point": range(1, len(points) + 1)}, by_axis(points)),
    }


def momenta_sheet(subjects: Sequence[object], momenta: np.ndarray) -> Sheet:
    """A row for each subject and control point: a spreadsheet has too few columns for wide ones."""
    count, points, axes = momenta.shape
    keys = {
        "subject": [subject for subject in subjects for _ in range(points)],
        "point": list(range(1, points + 1)) * count,
    }
    return Sheet.of(keys, by_axis(momenta.reshape(-1, axes)))


def by_axis(vectors: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", vectors.T, strict=False))


def export(result: Result, out: Path | str, named: bool = True) -> Path:
    """Write the tables and the methods into a new folder."""
    with result_folder(out) as folder:
        _write_sheets(sheets(result, named), folder)
        _write_methods(result, folder)
    return folder


def write_readable(result: ChildResult, folder: Path) -> None:
    """The part of a result folder that is for people. No name goes into it."""
    _write_sheets(result.tables(), folder / "tables")
    _write_methods(result, folder)
    for stem, drawn in result.shapes().items():
        _write_shape(drawn, folder / "vtk", stem)
    for stem, image in result.images().items():
        _write_image(image, folder / "nifti", stem)


def object_suffix(place: int, objects: int) -> str:
    """Files are named by number, so they neither disclose nor depend on what users typed."""
    return f"_object_{place + 1}" if objects > 1 else ""


def _write_sheets(named: Mapping[str, Sheet], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, sheet in named.items():
        write_csv(folder / f"{name}.csv", *sheet)


def _write_methods(result: Result, folder: Path) -> None:
    (folder / METHODS_FILE).write_text(methods_text(result), encoding="utf-8")


def _write_shape(drawn: Drawn, folder: Path, stem: str) -> None:
    from compute.files.vtk import write_vtk

    folder.mkdir(exist_ok=True)
    first = 0
    for place, mesh in enumerate(drawn.specimen.values()):
        own = slice(first, first := first + len(mesh.points))
        file = folder / f"{stem}{object_suffix(place, len(drawn.specimen))}.vtk"
        write_vtk(file, mesh, {name: each[own] for name, each in drawn.values.items()})


def _write_image(image: Image, folder: Path, stem: str) -> None:
    from compute.files.images import write_nifti

    folder.mkdir(exist_ok=True)
    write_nifti(folder / f"{stem}.nii.gz", image)
