"""Cross-validated accuracy on real cohorts beside Procrustes with LDA, and what it costs.

    python benchmarks/classification.py [--atlases DIR] [COHORT ...]

Atlases are built from the raw files with default settings, unless DIR holds them already.
"""

import argparse
import csv
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from compute.analyses.atlas import build_atlas
from compute.analyses.classify import ClassifyResult, ClassifySettings, classify
from compute.analyses.fit_result import FitResult
from compute.analyses.modes import modes
from compute.files.cohorts import read_cohort
from compute.shapes.mesh import all_points

COHORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "cohorts"
CASES: list[tuple[str, dict[str, str]]] = [
    ("mouse_mandibles", {}),
    ("mouse_mandibles", {"scheme": "leave-2-out"}),
    ("primate_molars", {"related": "none"}),
    ("primate_molars", {"related": "animal"}),
    ("ape_crania_3d", {}),
    ("ape_skulls_2d", {}),
    ("macaque_skulls_3d", {}),
    ("schizophrenia_2d", {}),
    ("mouse_vertebrae_2d", {}),
    ("mouse_vertebra_outlines", {}),
    ("rat_skull_growth_2d", {"related": "rat"}),
    ("cell_outlines", {}),
    ("corpus_callosum_images", {}),
    ("mouse_mandible_volumes", {}),
    ("usps_digits", {}),
]


def atlas_of(name: str, atlases: Path) -> FitResult:
    if (atlases / name / "summary.json").exists():
        return FitResult(atlases / name)
    return build_atlas(read_cohort(COHORTS / name), atlases / name)


def corresponding_points(name: str, atlas: FitResult) -> np.ndarray | None:
    """(subject, point, axis): landmarks, equal outlines, or the landmarks beside the mandibles."""
    if name == "mouse_mandibles":
        with (COHORTS / name / "subjects.csv").open() as file:
            files = {row["subject"]: row["landmarks_file"] for row in csv.DictReader(file)}
        return np.array([np.loadtxt(COHORTS / name / files[s]) for s in atlas.cohort.names])
    points = [all_points(target) for target in atlas.targets]
    return np.array(points) if len({len(each) for each in points}) == 1 else None


def procrustes(shapes: np.ndarray, keep_size: bool) -> np.ndarray:
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    if not keep_size:
        shapes /= np.linalg.norm(shapes, axis=(1, 2), keepdims=True)
    mean = shapes[0]
    for _ in range(5):
        shapes = np.array([each @ orthogonal_procrustes(each, mean)[0] for each in shapes])
        mean = shapes.mean(axis=0)
    return shapes.reshape(len(shapes), -1)


def lda_correct(features: np.ndarray, labels: np.ndarray, blocks: list[str]) -> int:
    """On as many components as a third of the subjects, with each block left out in turn."""
    rank = np.linalg.matrix_rank(features - features.mean(axis=0), rtol=1e-6)
    model = make_pipeline(PCA(min(rank, len(labels) // 3)), LinearDiscriminantAnalysis())
    guesses = cross_val_predict(model, features, labels, groups=blocks, cv=LeaveOneGroupOut())
    return int((guesses == labels).sum())


def baselines(name: str, atlas: FitResult, result: ClassifyResult) -> list[str]:
    points = corresponding_points(name, atlas)
    if points is None or result.summary["scheme"] != "leave-1-out":
        return ["", ""]
    blocks = list(result.table.get(result.settings["related"], result.names))
    return [str(lda_correct(procrustes(points, k), result.labels, blocks)) for k in (False, True)]


def accuracy_row(name: str, given: dict[str, str], atlas: FitResult) -> str:
    with TemporaryDirectory() as folder:
        began = time.process_time()
        result = classify(atlas, folder, ClassifySettings.parse(given))
        seconds, summary = time.process_time() - began, result.summary
        cells = [
            f"`{name}`",
            ", ".join(
                [summary["scheme"], *(f"by `{c}`" for c in [result.settings["related"]] if c)]
            ),
            str(len(result.groups)),
            f"{summary['correct']} of {summary['total']}",
            f"{summary['p_value']:.3f}",
            *baselines(name, atlas, result),
            f"{seconds:.1f}",
        ]
    return f"| {' | '.join(cells)} |"


def speeds(atlas: FitResult) -> str:
    """scikit-learn's time is that of one leave-1-out, times the 1,001 that a test needs."""
    with TemporaryDirectory() as folder:
        began = time.process_time()
        result = classify(atlas, Path(folder, "classes"))
        ours, found = time.process_time() - began, modes(atlas, Path(folder, "modes"))
        began = time.process_time()
        lda_correct(found.scores, result.labels, result.names)
        theirs = (time.process_time() - began) * (1 + len(result.null))
        began = time.process_time()
        for sigmas in np.linspace(-3, 3, 20):
            found.shape(found.along(0, sigmas))
        step = (time.process_time() - began) / 20
    return (
        f"1,000 permutations: {ours:.2f} CPU s, {theirs / ours:.0f} times faster than refitting "
        f"scikit-learn's PCA and LDA. Shooting along a mode: {1000 * step:.1f} CPU ms."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*")
    parser.add_argument("--atlases", type=Path)
    arguments = parser.parse_args()
    cases = [case for case in CASES if case[0] in (arguments.cohorts or case)]
    print("| Cohort | Scheme | Groups | Correct | p | LDA, shape | LDA, with size | CPU s |")
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        atlases = arguments.atlases or Path(scratch)
        for name, given in cases:
            print(accuracy_row(name, given, atlas_of(name, atlases)), flush=True)
        if "primate_molars" in dict(cases):
            print("primate_molars:", speeds(atlas_of("primate_molars", atlases)))


if __name__ == "__main__":
    main()
