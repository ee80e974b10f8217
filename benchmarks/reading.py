"""Reading synthetic cohorts: the cost beside a bare library call, and its growth with subjects."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkPolyDataWriter

from compute.files.cohorts import read_cohort


def write_landmarks(path: Path) -> None:
    points = np.random.default_rng(0).normal(size=(30, 3))
    np.savetxt(path, points, "%.4f", ",", header="x,y,z", comments="")


def write_mesh(path: Path) -> None:
    """160,000 triangles."""
    sphere, writer = vtkSphereSource(theta_resolution=400, phi_resolution=202), vtkPolyDataWriter()
    writer.SetInputConnection(sphere.GetOutputPort())
    writer.SetFileTypeToBinary()
    writer.SetFileName(str(path))
    writer.Write()


def load_landmarks(path: Path) -> None:
    np.loadtxt(path, delimiter=",", skiprows=1)


def load_mesh(path: Path) -> None:
    vtkPolyDataReader(file_name=str(path)).Update()


def seconds(work: Callable[[Path], object], paths: list[Path]) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        for path in paths:
            work(path)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    cases = [("csv", 500, write_landmarks, load_landmarks), ("vtk", 3, write_mesh, load_mesh)]
    for suffix, few, write, load in cases:
        taken = []
        for count in (few, 10 * few):
            with TemporaryDirectory() as folder:
                paths = [Path(folder, f"{number}.{suffix}") for number in range(count)]
                for path in paths:
                    write(path)
                taken.append(seconds(read_cohort, [Path(folder)]))
                ratio = taken[-1] / seconds(load, paths)
            print(f"{count} {suffix} files: {taken[-1]:.2f} s, {ratio:.1f} times the bare library")
        print(f"Ten times the subjects: {taken[1] / taken[0]:.1f} times the time")


if __name__ == "__main__":
    main()
