"""Write a tiny synthetic result of every analysis: `python -m tests.stored.make_results`.

Run it for a release that writes anything new. The archives of earlier releases stay.
"""

import tarfile
import tempfile
from pathlib import Path

import numpy as np

from compute import __version__
from compute.analyses.catalogue import ANALYSES
from compute.analyses.compression import compress_specimen
from compute.analyses.shooting import shoot_result
from compute.files.contours import outlined
from compute.shapes.cohort import Cohort
from compute.shapes.image import Image
from compute.shapes.mesh import landmarks
from tests.fibres.bundles import streamlines
from tests.synthetic import ring_cohort, write_project

ARCHIVES = Path(__file__).parent / "results"
BRIEF = {"max_iterations": 5}
FEW = {"permutations": 99}


def with_shapes(cohort, shape_of):
    return Cohort(cohort.names, list(map(shape_of, cohort.specimens)), cohort.table)


def blobs():
    x, y = np.indices((16, 16)) - 7.5
    images = (np.exp(-((x / w) ** 2) - (y / 3) ** 2).astype(np.float32) for w in (4, 4.5, 5))
    return Cohort([*"abc"], [{"scan": outlined(Image(each, np.eye(3)))} for each in images])


def arches():
    rng = np.random.default_rng(0)
    bundles = (streamlines(rng.normal(0, 3, (24, 2)), rng, b, samples=(5, 6)) for b in range(4))
    return Cohort([*"abcd"], [{"arch": each} for each in bundles])


def write_results(folder, project):
    def run(analysis, source, name=None, /, extra=None, **settings):
        each = ANALYSES[analysis]
        chosen = each.settings.parse(settings)
        return each.run(source, folder / (name or analysis), chosen, **extra or {}).folder

    rings = ring_cohort()
    marks = with_shapes(rings, lambda each: {"shape": landmarks(each["ring"].points[::2])})
    atlas = run("atlas", rings, **BRIEF)
    run("check", rings)
    run("preview", rings, **BRIEF)
    run("register", rings.select([0, 1]), **BRIEF)
    run("atlas", blobs(), "atlas-of-images", **BRIEF)
    bundles = run("atlas", arches(), "atlas-of-bundles", deformation_width=25, **BRIEF)
    run("texture", bundles, "texture-of-bundles")
    run("sparsity", marks, penalties=2, **BRIEF)
    run("noise", marks, **BRIEF)
    run("trajectory", marks, **BRIEF)
    run("longitudinal", marks, **BRIEF)
    run("transport", rings, before="s0", after="s1", onto="s2", **BRIEF)
    for analysis in ("modes", "texture", "cluster", "atypicality"):
        run(analysis, atlas)
    run("classify", atlas, by="group", **FEW)
    run("compare", atlas, by="group", **FEW)
    run("regress", atlas, on="age_days", **FEW)
    run("place", atlas, extra={"specimens": rings.select([0])}, by="group")
    stages = {"by": "age_days", "paired_by": "animal", "source": "7", "target": "150"}
    growth = run("growth", marks, **stages, samples=80, bootstrap=5)
    run("matching", growth, sites=["10,0"])
    write_project(project, rings.select(range(4)))
    run("adopt", run("deformetrica", project, **BRIEF))
    shoot_result(atlas, folder / "shoot")
    compress_specimen(rings.specimens[0], folder / "compress")


def impersonal(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results")
        write_results(results, Path(scratch, "project"))
        with tarfile.open(ARCHIVES / f"{__version__}.tar.xz", "w:xz") as archive:
            archive.add(results, ".", filter=impersonal)
