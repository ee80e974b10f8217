"""Synthetic cohorts of images in two groups, in memory and as the files that a user would send."""

import numpy as np
from PIL import Image as Pillow

from compute.files.contours import outlined
from compute.files.images import write_nifti
from compute.shapes.cohort import Cohort
from tests.images.blobs import pictured

SWELLINGS = (-0.9, -0.7, -0.6, 0.6, 0.8, 0.9)
NAMES = [f"secret_{number}" for number in range(len(SWELLINGS))]
GROUPS = ["swollen" if each > 0 else "slim" for each in SWELLINGS]
SPACINGS = {2: 1.0, 3: np.array([1.2, 1.2, 2.0])}


def scans(dimension):
    return [pictured(dimension, SPACINGS[dimension], each) for each in SWELLINGS]


def scan_cohort(dimension):
    return Cohort(NAMES, [{"scan": outlined(each)} for each in scans(dimension)], {"group": GROUPS})


def scan_files(folder, dimension):
    folder.mkdir()
    for name, image in zip(NAMES, scans(dimension), strict=True):
        if dimension == 2:
            Pillow.fromarray(np.uint8(255 * image.values.T[::-1])).save(folder / f"{name}.png")
        else:
            write_nifti(folder / f"{name}.nii.gz", image)
    rows = map(",".join, [("subject", "group"), *zip(NAMES, GROUPS, strict=True)])
    (folder / "subjects.csv").write_text("\n".join(rows))
    return folder
