"""Fibre bundles: the grid beside the direct sum, matching pursuit, a registration, and texture.

    python -m benchmarks.fibres grid|pursuit|register|texture BUNDLES

BUNDLES is a cohort of two subjects, a left and a right side that mirror each other in x = 0.
Times are CPU seconds on one thread, but for the registration's, which is on the clock.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from compute.analyses.atlas import build_atlas
from compute.analyses.modes import modes
from compute.analyses.register import register
from compute.analyses.texture import texture
from compute.attachment.cells import Corners
from compute.attachment.comparisons import STEP, Comparison, Direct, Gridded
from compute.attachment.diracs import diracs_of
from compute.attachment.distances import Attachment, KernelDistance, compared_cells
from compute.attachment.pursuit import compress
from compute.deformation.frame import Frame
from compute.files.cohorts import read_cohort
from compute.kernels.fields import field_at
from compute.preparation.decimation import decimate
from compute.preparation.settings import FitSettings
from compute.preparation.topology import pieces_of, sums_by, without_unused_points
from compute.preparation.winding import agreeing, reflected, turned, wind
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh

WIDTH = 3.0


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    best = np.inf
    for _ in range(repeats):
        start = time.process_time()
        answer = work()
        best = min(best, time.process_time() - start)
    return best, answer


def evaluation(
    compare: Comparison, source: Mesh, frame: Frame, varifold: bool
) -> Callable[[], tuple[float, np.ndarray]]:
    """From the points to d² and its gradient in them."""
    corners = Corners(np, compared_cells(source, Attachment("current", 1, WIDTH)))
    points = frame.array((source.points - frame.centre).T[None] / WIDTH)
    distance = KernelDistance(compare, frame.array(np.ones((1, 2, len(source.cells)))), varifold)

    def evaluate() -> tuple[float, np.ndarray]:
        squared, in_corners = distance(corners.read(points))
        corners.add(in_corners, into=(gradient := np.zeros_like(points)))
        return float(squared[0]), gradient

    return evaluate


def grid(pair: Cohort) -> None:
    for name in pair.specimens[0]:
        source, target = (wind(each[name]).mesh for each in pair.specimens)
        target = turned(target, *agreeing([target], source, by_majority=False))
        frame = Frame(source.points.mean(axis=0), WIDTH, np.float32)
        for varifold in (False, True):
            table = diracs_of(target, frame.centre, WIDTH, WIDTH, varifold)
            direct = evaluation(Direct(frame, [table], varifold), source, frame, varifold)
            slow, (value, gradient) = timed(direct)
            print(f"{name}, {'varifold' if varifold else 'current'}: direct sum {slow:.2f} s")
            for step in (2 * STEP, 0.5, STEP, STEP / 2):
                gridded = evaluation(Gridded(frame, table, varifold, step), source, frame, varifold)
                fast, found = timed(gridded, 4)
                miss = np.linalg.norm(found[1] - gradient) / np.linalg.norm(gradient)
                print(
                    f"  step {step:.3f} w: {1e3 * fast:.0f} ms, {slow / fast:.0f} times faster, "
                    f"value off by {abs(found[0] / value - 1):.4%}, gradient by {miss:.3%}"
                )


def pursuit(pair: Cohort) -> None:
    """The error is measured again, by direct sums."""
    for side, specimen in zip(pair.names, pair.specimens, strict=True):
        for name, mesh in specimen.items():
            table = diracs_of(wind(mesh).mesh, mesh.points.mean(axis=0), WIDTH, WIDTH, False)
            table = table.astype(np.float32)
            seconds, (centres, charges, _) = timed(partial(compress, table, False, 0.05), 2)
            whole = Direct(Frame(np.zeros(3), 1, np.float32), [table], False)
            squared = whole(np.stack([centres, charges])[None])[0][0]
            norm = (field_at(centres, centres, charges) * charges).sum() + squared
            print(
                f"{name} {side}: {len(mesh.cells):,} segments to {centres.shape[1]} Diracs in "
                f"{seconds:.2f} s, error {np.sqrt(squared / norm):.2%}"
            )


def registration(pair: Cohort) -> None:
    with TemporaryDirectory() as out:
        start, used = time.perf_counter(), time.process_time()
        summary = register(pair, out, FitSettings(threads=2)).summary
        wall, used = time.perf_counter() - start, time.process_time() - used
    print(
        f"{wall:.1f} s on the clock, {used:.1f} CPU s, {summary['iterations']} iterations, "
        f"{summary['stop_reason']}; objective {summary['trace'][0][1]:.0f} after the first, "
        f"{summary['objective']:.0f} at the end"
    )


def planted(bundle: Mesh, subjects: int = 10) -> tuple[Cohort, np.ndarray, np.ndarray]:
    """Warped samples of 400 streamlines. Every other one loses half of those on one side."""
    rng, pieces = np.random.default_rng(0), pieces_of(bundle)
    middles = sums_by(pieces, bundle.centres()) / np.bincount(pieces)[:, None]
    middles -= middles.mean(axis=0)
    side = middles @ np.linalg.svd(middles, full_matrices=False)[2][0] > 0
    sparse, sizes = np.arange(subjects) % 2 == 1, rng.normal(0, [3, 1.5], (subjects, 2))
    for group in (sparse, ~sparse):
        sizes[group] -= sizes[group].mean(axis=0)
    specimens, (x, y, _) = [], (bundle.points - bundle.points.mean(axis=0)).T
    for lacking, (first, second) in zip(sparse, sizes, strict=True):
        kept = rng.choice(len(side), 400, replace=False)
        kept = kept[~(lacking & side[kept] & (np.arange(400) % 2 == 1))]
        moves = np.c_[first * np.cos(y / 10), 0 * y, second * np.sin(x / 8 + y / 15)]
        sample = Mesh(bundle.points + moves, bundle.cells[np.isin(pieces, kept)])
        specimens.append({"bundle": without_unused_points(sample)})
    return Cohort([f"s{s}" for s in range(subjects)], specimens), sparse, sizes[:, 0]


def planted_texture(pair: Cohort) -> None:
    cohort, sparse, warps = planted(decimate(next(iter(pair.specimens[0].values())), 1))
    for streamlines in ("even", "plain"):
        with TemporaryDirectory() as out:
            atlas = build_atlas(cohort, Path(out, "a"), FitSettings(streamlines=streamlines))
            for analysis in (modes, texture):
                scores = analysis(atlas, Path(out, analysis.__name__)).scores
                density, warp = (abs(np.corrcoef(scores.T, v)[-1, :-1]) for v in (sparse, warps))
                share = density**2 @ scores.var(axis=0) / scores.var(axis=0).sum()
                print(
                    f"{streamlines}, {analysis.__name__}: |r| with the density "
                    f"{density[:3].round(2)}, which explains {share:.0%} of the variance; "
                    f"mode 1 with the warp {warp[0]:.2f}"
                )


def main(part: str, path: str) -> None:
    cohort = read_cohort(Path(path))
    left, right = cohort.specimens
    pair = replace(cohort, specimens=[left, {name: reflected(m) for name, m in right.items()}])
    parts = {"grid": grid, "pursuit": pursuit, "register": registration, "texture": planted_texture}
    parts[part](pair)


if __name__ == "__main__":
    main(*sys.argv[1:])
