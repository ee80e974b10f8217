"""Synthetic cohorts, as the files that a user would send."""

import numpy as np

from compute.files.vtk import write_vtk
from compute.shapes.synthetic import demo_cohort

NAME, COVARIATE = "Zebedee", "Ward-Q"
"""What every subject's name, and every value of one column, begins with in `named_cohort`."""


def landmark_files(names, landmarks=6, seed=0):
    mean = np.random.default_rng(0).normal(0, 10, (landmarks, 3))
    random, made = np.random.default_rng([seed, 1]), {}
    for name in names:
        points = "\n".join(" ".join(map(str, point)) for point in random.normal(mean, 0.4))
        header = "# vtk DataFile Version 3.0\nsynthetic\nASCII\nDATASET POLYDATA"
        made[f"{name}.vtk"] = f"{header}\nPOINTS {landmarks} double\n{points}\n".encode()
    return made


def named_cohort(size=8, landmarks=6):
    names = [f"{NAME}{number}" for number in range(size)]
    rows = [
        f"{name},{('wild', 'mutant')[2 * n // size]},{COVARIATE}{n % 2},{30 + n * 7 % 11}"
        for n, name in enumerate(names)
    ]
    table = "\n".join(["subject,group,ward,age", *rows])
    return landmark_files(names, landmarks) | {"subjects.csv": table.encode()}


def surface_files(folder):
    """Six small surfaces, three of each group, written to `folder` with their table."""
    cohort, rows = demo_cohort(), ["subject,group"]
    folder.mkdir(exist_ok=True)
    for number, subject in enumerate([0, 1, 2, 13, 14, 15], 1):
        write_vtk(folder / f"s{number}.vtk", cohort.specimens[subject]["amygdala"])
        rows.append(f"s{number},{cohort.table['group'][subject]}")
    (folder / "subjects.csv").write_text("\n".join(rows))
    return {path.name: path.read_bytes() for path in folder.iterdir()}
