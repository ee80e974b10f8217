"""The result of shooting or of parallel transport: a few shapes, each with its geodesic."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from compute import __version__
from compute.analyses.exports import by_axis
from compute.analyses.results import Result, write_summary
from compute.deformation.shots import Shot, StoredShots, save_shots
from compute.files.tables import write_csv
from compute.shapes.cohort import Cohort


class ShotResult(Result):
    """The first shot is the answer. The others show how it came about."""

    @cached_property
    def shots(self) -> dict[str, Shot]:
        """By title."""
        return dict(zip(self.summary["shots"], StoredShots(self.folder), strict=True))

    @cached_property
    def cohort(self) -> Cohort:
        """The subjects that took part, if any, with their names and findings."""
        return Cohort.load(self.folder / "subjects.npz", self.folder / "subjects.json")


def write_shots(
    folder: Path, shots: Mapping[str, Shot], cohort: Cohort, summary: dict[str, Any]
) -> ShotResult:
    """`summary` has a `conclusion` and a `method`."""
    from compute.analyses.fit_files import write_specimen

    first = next(iter(shots.values()))
    save_shots(folder, list(shots.values()))
    cohort.save(folder / "subjects.npz", folder / "subjects.json")
    np.save(folder / "control_points.npy", first.deformation.control_points)
    np.save(folder / "momenta.npy", first.momenta[None])
    _write_table(folder / "momenta.csv", list(shots.values()))
    for kind in ["vtk", "nifti"][: 1 + any(mesh.image for mesh in first.template.values())]:
        (folder / kind).mkdir()
    for number, shot in enumerate(shots.values(), 1):
        for end, time in zip(("start", "end"), shot.span, strict=True):
            write_specimen(folder, f"shot_{number}_{end}", shot.at(time))
    (folder / "methods.txt").write_text(summary["method"] + "\n", encoding="utf-8")
    # As for a registration, there is nothing in it but the shapes of single subjects.
    write_summary(
        folder,
        "transport",
        summary | {"shots": list(shots), "objects": list(first.template), "subjects": 1},
    )
    return ShotResult(folder)


def _write_table(path: Path, shots: Sequence[Shot]) -> None:
    axes = list(by_axis(shots[0].momenta))
    rows = (
        [number, point, *row]
        for number, shot in enumerate(shots, 1)
        for point, row in enumerate(
            np.c_[shot.deformation.control_points, shot.momenta].tolist(), 1
        )
    )
    write_csv(path, ["shot", "point", *axes, *(f"momentum_{axis}" for axis in axes)], rows)


def shooting_summary(shots: Sequence[Shot]) -> tuple[dict[str, Shot], dict[str, Any]]:
    """Titles and words for one template that is shot along each of some momenta."""
    deformation, (start, end) = shots[0].deformation, shots[0].span
    what = "the momenta" if len(shots) == 1 else f"each of {len(shots):,} sets of momenta"
    done = f"shot along {what} from time {start:g} to {end:g}"
    summary = {
        "conclusion": f"The template was {done}.",
        "method": f"With Anatlas {__version__}, a shape was {done}, in {deformation.steps} "
        f"{deformation.integrator} steps. There were {len(deformation.control_points):,} control "
        f"points, and the kernel was exp(-r²/w²) with w = {deformation.width:.4g}.",
    }
    return {f"Momenta {number}": shot for number, shot in enumerate(shots, 1)}, summary
