"""The sparsity path on 20 US Postal digits, and moving against fixed control points.

python -m benchmarks.sparsity ../shared/data/cohorts/usps_digits
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from compute.analyses.atlas import build_atlas
from compute.analyses.sparsity import PathSettings, sparsity
from compute.files.cohorts import read_cohort
from compute.preparation.settings import FitSettings

GIVEN = {"align": "none", "deformation_width": 3}
GRID = np.mgrid[0:16:3, 0:16:3].reshape(2, -1).T * 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--digit", default="2")
    arguments = parser.parse_args()
    cohort = read_cohort(arguments.cohort)
    chosen = [s for s, digit in enumerate(cohort.table["group"]) if digit == arguments.digit]
    cohort = cohort.select(chosen[:20])
    with tempfile.TemporaryDirectory() as scratch:
        moving, fixed = (
            sparsity(
                cohort,
                f"{scratch}/{frozen}",
                PathSettings.parse(GIVEN | {"freeze_control_points": frozen}),
                control_points=GRID,
            )
            for frozen in (False, True)
        )
        print("γ, control points, error")
        for row in moving.path:
            print(f"{row['sparsity']:g}, {row['active_control_points']}, {row['attachment']:.0f}")
        print("control points, error with those fixed, error with the same ones moving")
        for step, row in enumerate(fixed.path):
            points, settings = fixed.control_points(step), FitSettings.parse(GIVEN)
            freed = build_atlas(cohort, f"{scratch}/{step}", settings, control_points=points)
            print(f"{len(points)}, {row['attachment']:.0f}, {freed.summary['attachment']:.0f}")


if __name__ == "__main__":
    main()
