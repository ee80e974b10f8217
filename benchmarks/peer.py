"""Anatlas beside Deformetrica 4.3.0: one thread, float32, ten Euler steps, CPU seconds.

Both sides get the same arrays, widths, noise and fixed control points.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measure import (
    SHARED,
    best_seconds,
    in_fresh_process,
    in_peer,
    peak_megabytes,
    print_table,
)
from compute.atlas.descent import Descent, Rules
from compute.atlas.objective import Objective, Problem
from compute.attachment.distances import Attachment
from compute.deformation.shooting import Scheme
from compute.kernels.threads import using_threads
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh

EULER = Scheme("euler", 10)
VALUE_GAP, GRADIENT_GAP = 2e-4, 1e-2
"""Large meshes are compared on a grid, whose error is above rounding."""
Row = dict[str, object]


class PeerFit(NamedTuple):
    objective: float
    evaluations: int
    seconds: float | None = None


RECORDED_FITS = {
    "skulls": PeerFit(14_615, 103),
    "brain_structures": PeerFit(92.5, 264),
    "mandible_pair": PeerFit(17.04, 105),
    "digits": PeerFit(2_953, 104),
    "volume_pair": None,
}
"""Where the peer's own L-BFGS stops. `--refit` runs it again."""


def _mesh(arrays: Any) -> Mesh:
    """The peer places an image in voxel indices."""
    if isinstance(arrays, tuple):
        return Mesh(*arrays)
    image = Image(arrays, np.eye(arrays.ndim + 1))
    return Mesh(image.corners(), np.empty((0, arrays.ndim), np.int32), image)


def _problem(name: str, theirs: dict[str, Any]) -> Problem:
    case = json.loads((SHARED / "peer/cases.json").read_text())[name]
    attachments = {
        key: Attachment(it.get("attachment_type", "image"), it["noise_std"], it.get("kernel_width"))
        for key, it in case["objects"].items()
    }
    template, *targets = (
        dict(zip(attachments, map(_mesh, specimen), strict=True))
        for specimen in (theirs["template"], *theirs["targets"])
    )
    moves = {"move_template": not case.get("registration"), "move_control_points": False}
    return Problem(template, targets, attachments, theirs["control_points"], case["width"], **moves)


def _evaluate(problem: Problem, theirs: dict[str, Any]) -> dict[str, Any]:
    objective = Objective(problem)
    parameters = objective.parameters(theirs["momenta"])
    terms, gradient = objective.evaluate(parameters, EULER)
    miss = objective.control.vectors_out(gradient.momenta) - theirs["gradient"]
    return {
        "value_gap": abs(float(terms.sum()) * problem.width**2 / theirs["objective"] - 1),
        "gradient_gap": float(np.linalg.norm(miss) / np.linalg.norm(theirs["gradient"])),
        "seconds": best_seconds(lambda: objective.evaluate(parameters, EULER)),
    }


def _reach(problem: Problem, goal: float) -> dict[str, Any]:
    """Descend until the objective on the full shapes is at `goal`. Set-up counts."""
    began = time.process_time()
    objective = Objective(problem)
    descent = Descent(objective, Rules(*EULER))
    state, finest = descent.start(), len(descent._levels) - 1
    while not state.stop_reason:
        state = descent.step(state)
        if state.level == finest and descent.status(state).objective <= goal:
            break
    seconds, found = time.process_time() - began, descent.parameters(state.sample.x)
    images = [mesh.image for mesh in objective.template_of(found).values() if mesh.image]
    return {
        "fit_seconds": seconds,
        "evaluations": state.evaluations,
        "objective": descent.status(state).objective,
        "template": images[0].values if images else objective.template.points_out(found.template),
        "momenta": objective.control.vectors_out(found.momenta),
    }


def _ours(problem: Problem, theirs: dict[str, Any], fit: PeerFit | None) -> dict[str, Any]:
    with using_threads(1):
        ours = _evaluate(problem, theirs)
        if fit:  # like the peer's, the first run's compiling is left out
            runs = [_reach(problem, fit.objective) for _ in range(3)]
            ours |= min(runs, key=lambda run: run["fit_seconds"])
    return ours | {"megabytes": peak_megabytes()}


def _refit(peer: Path, name: str) -> PeerFit:
    command = [peer / "bin/python", SHARED / "peer/time_deformetrica.py", name, "--fit"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    report = json.loads(printed.splitlines()[-1])
    return PeerFit(report["objective"], report["evaluations"], report["fit_cpu"])


def compare(peer: Path, name: str, refit: bool) -> tuple[Row, Row | None]:
    theirs = in_peer(peer, "peer_side.evaluate", name)
    problem, fit = _problem(name, theirs), _refit(peer, name) if refit else RECORDED_FITS[name]
    ours = in_fresh_process(_ours, problem, theirs, fit)
    same = ours["value_gap"] < VALUE_GAP and ours["gradient_gap"] < GRADIENT_GAP
    if not (same or problem.images):  # the peer warps images by another scheme
        sys.exit(f"{name}: the two sides do not compute the same objective and gradient.")
    evaluation = {
        "Case": name,
        "Peer, s": theirs["seconds"],
        "Anatlas, s": ours["seconds"],
        "Times faster": theirs["seconds"] / ours["seconds"],
        "Peer, MB": theirs["megabytes"],
        "Anatlas, MB": ours["megabytes"],
        "Gap in value": f"{ours['value_gap']:.0e}",
        "Gap in gradient": f"{ours['gradient_gap']:.0e}",
    }
    if fit is None:
        return evaluation, None
    seconds = fit.seconds or fit.evaluations * theirs["seconds"]
    scored = in_peer(peer, "peer_side.score", name, ours["template"], ours["momenta"])
    reached = ours["objective"] <= fit.objective
    return evaluation, {
        "Case": name,
        "Peer's objective": f"{fit.objective:.5g}",
        "Ours": f"{ours['objective']:.5g}",
        "Ours, scored by the peer": f"{scored:.5g}",
        "Evaluations, peer / ours": f"{fit.evaluations} / {ours['evaluations']}",
        "Peer, s": seconds,
        "Anatlas, s": ours["fit_seconds"],
        "Times sooner": seconds / ours["fit_seconds"] if reached else "not reached",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="the peer's virtual environment")
    cases = {"nargs": "+", "choices": list(RECORDED_FITS), "metavar": "CASE"}
    parser.add_argument("--cases", default=list(RECORDED_FITS), help="by default all", **cases)
    parser.add_argument("--refit", default=[], help="run the peer's whole fit of these", **cases)
    given = parser.parse_args()
    rows = [compare(given.peer, name, name in given.refit) for name in given.cases]
    print_table("One evaluation of the objective and its gradient", [row for row, _ in rows])
    print_table("Reaching the objective at which the peer stops", [row for _, row in rows if row])


if __name__ == "__main__":
    main()
