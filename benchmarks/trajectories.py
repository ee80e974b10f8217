"""How well regression predicts, transport converges and planted noise is recovered.

    python -m benchmarks.trajectories [rats|transport|noise ...]

The exit status is 1 if a rat's error reaches 60% of its nearest observed age's.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import SHARED, print_table
from compute.analyses.noise import estimate_noise
from compute.analyses.trajectory import TrajectorySettings, fit_trajectory
from compute.deformation.model import Deformation
from compute.deformation.transport import Carried, norm, transport
from compute.files.cohorts import read_cohort
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import all_points, landmarks

COHORTS = SHARED / "data/cohorts"
Row = dict[str, object]


def held_out_errors(rat: Cohort, held: int) -> list[float]:
    """Of the geodesic, a straight line, and the nearest observed age in days and in logarithm."""
    ages, kept = np.array(rat.table["age_days"], float), np.delete(range(8), held)
    points, gaps = np.array([all_points(each) for each in rat.specimens]), np.log(ages / ages[held])
    with TemporaryDirectory() as out:
        settings = TrajectorySettings(logarithm=True, align="none", threads=1)
        ours = fit_trajectory(rat.select(kept.tolist()), out, settings).shape(ages[held])
    line = np.polyfit(gaps[kept], points[kept].reshape(7, -1), 1)[1].reshape(-1, 2)
    nearest = [points[kept[np.abs(each[kept]).argmin()]] for each in (ages - ages[held], gaps)]
    return [np.linalg.norm(each - points[held]) for each in (all_points(ours), line, *nearest)]


def rats() -> Iterator[Row]:
    cohort, shares = read_cohort(COHORTS / "rat_skull_growth_2d"), []
    titles = [
        f"{fit} / nearest in {way}" for fit in ("geodesic", "line") for way in ("days", "log")
    ]
    for name in dict.fromkeys(cohort.table["rat"]):
        rat = cohort.select([s for s, each in enumerate(cohort.table["rat"]) if each == name])
        errors = np.mean([held_out_errors(rat, held) for held in range(1, 7)], axis=0)
        shares.append(np.divide.outer(errors[:2], errors[2:]).ravel())
        yield {"rat": name, **dict(zip(titles, shares[-1], strict=True))}
    for name, summary in {"mean": np.mean, "worst": np.max}.items():
        yield {"rat": name, **dict(zip(titles, summary(shares, axis=0), strict=True))}
    if np.max(shares, axis=0)[0] >= 0.6:
        sys.exit("A rat is at 60% or more.")


def transports() -> Iterator[Row]:
    for dimension in (2, 3):
        oracle = np.load(SHARED / f"oracles/deformetrica/transport_{dimension}d.npz")
        start = Carried(oracle["control_points"], oracle["momenta"], oracle["momenta_to_transport"])
        [end] = transport(start, width := float(oracle["kernel_width"]))
        before, after = (norm(each.control_points, width, each.momenta) for each in (start, end))
        gaps = {
            n: abs(end.momenta - oracle[f"{n}_transported"][-1]).max()
            for n in ("n11", "n101", "n1001")
        }
        yield {"dimension": dimension, **gaps, "change of norm": after / before - 1}


def noises() -> Iterator[Row]:
    """One ape's 41 landmarks, deformed at a width that the estimate is not told."""
    points = all_points(read_cohort(COHORTS / "ape_crania_3d").specimens[0])
    deformation, rng = Deformation(points, 50.0), np.random.default_rng(0)
    for level in (0.25, 1.0, 4.0):
        moved = deformation.carry(rng.normal(0, 2, (20, *points.shape)), points)
        specimens = [{"shape": landmarks(each)} for each in rng.normal(moved, level)]
        cohort, row = Cohort([*map(str, range(20))], specimens), Row({"planted": level})
        for title, width in {"suggested width": None, "true width": 50}.items():
            with TemporaryDirectory() as out:
                found = estimate_noise(
                    cohort, Path(out), FitSettings(deformation_width=width, threads=1)
                )
            record = found.summary["noise"]["objects"]["shape"]
            row |= {title: record["level"], f"rounds ({title})": len(record["rounds"])}
        yield row


if __name__ == "__main__":
    tables = {"transport": transports, "noise": noises, "rats": rats}
    for name in sys.argv[1:] or tables:
        print_table(name.capitalize(), tables[name]())
