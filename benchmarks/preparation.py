"""Preparation's cost in CPU seconds on one thread, beside VTK's filters in the same run.

    python benchmarks/preparation.py COHORT LARGE_MESH

COHORT holds one surface a subject. The peer only merges points, decimates, and runs ICP from the
pose that each file has, so it does less: it makes no checks and searches no other pose.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonDataModel import vtkIterativeClosestPointTransform
from vtkmodules.vtkFiltersCore import vtkCleanPolyData, vtkQuadricDecimation

from compute.files.cohorts import read_cohort, read_specimen
from compute.files.vtk import polydata_of
from compute.preparation.budget import BUDGET
from compute.preparation.prepare import prepare
from compute.preparation.settings import PreparationSettings
from compute.shapes.cohort import Cohort


def seconds(work: Callable[[Cohort], Any], cohort: Cohort) -> float:
    start = time.process_time()
    work(cohort)
    return time.process_time() - start


def ours(cohort: Cohort) -> None:
    prepare(cohort, PreparationSettings()).require_usable()


def peer(cohort: Cohort) -> None:
    surfaces = []
    for specimen in cohort.specimens:
        [mesh] = specimen.values()
        surface = vtkCleanPolyData()(polydata_of(mesh))
        if len(mesh.cells) > BUDGET:
            surface = vtkQuadricDecimation(target_reduction=1 - BUDGET / len(mesh.cells))(surface)
        surfaces.append(surface)
    for surface in surfaces[1:]:
        icp = vtkIterativeClosestPointTransform(source=surface, target=surfaces[0])
        icp.GetLandmarkTransform().SetModeToRigidBody()
        icp.StartByMatchingCentroidsOn()
        icp.Update()


def repeated(cohort: Cohort, times: int) -> Cohort:
    names = [f"{name} {copy}" for copy in range(times) for name in cohort.names]
    return Cohort(names, list(cohort.specimens) * times)


def main(cohort_path: Path, mesh_path: Path) -> None:
    cohort, large = read_cohort(cohort_path), Cohort(["large"], [read_specimen(mesh_path)])
    ours(large)  # loads the compiled code
    cases = {
        mesh_path.name: large,
        f"{len(cohort)} subjects": cohort,
        f"{10 * len(cohort)} subjects": repeated(cohort, 10),
    }
    for name, case in cases.items():
        mine, theirs = seconds(ours, case), seconds(peer, case)
        print(f"{name}: {mine:.2f} s, VTK {theirs:.2f} s, ratio {mine / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
