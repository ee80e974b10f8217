"""Anatlas on a CUDA card, beside PyTorch and KeOps where they are installed. Wall-clock seconds.

It needs the numerical folders' libraries and CuPy, and no data: the surfaces are synthetic.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import shapes
from benchmarks.measure import best_seconds, print_table
from compute.atlas.descent import Descent, Rules
from compute.atlas.objective import Objective, Problem
from compute.deformation.shooting import Scheme
from compute.device import choose_device
from compute.errors import DeviceError
from compute.kernels import formulas
from compute.kernels.arrays import Namespace
from compute.kernels.sums import pair_sum
from compute.kernels.threads import using_threads
from compute.progress import drive
from compute.shapes.cohort import StoredSpecimens

Row = dict[str, object]
EULER = Scheme("euler", 10)


@dataclass(frozen=True)
class Card:
    xp: Namespace
    wait: Callable[[], None]
    torch_name: str = "cuda"

    def seconds(self, work: Callable[[], object]) -> float:
        return best_seconds(lambda: (work(), self.wait()), time.perf_counter)


def _rivals() -> list[str]:
    """KeOps is driven through PyTorch."""
    return ["Torch", *(["KeOps"] if find_spec("pykeops") else [])] if find_spec("torch") else []


def dense_sums(card: Card, count: int) -> Iterator[Row]:
    cloud, keops = shapes.dense_cloud(count), dict[str, Any]()
    table = card.xp.asarray(np.ascontiguousarray(cloud.swapaxes(1, 2))[None])
    if "KeOps" in _rivals():
        import torch

        from benchmarks.rivals import keops_sums

        keops = keops_sums(*torch.tensor(cloud, device=card.torch_name))
    for formula in (formulas.convolution, formulas.current, formulas.varifold):
        name, seconds = formula.__name__, card.seconds(lambda f=formula: pair_sum(f, table, table))
        theirs = count**2 / card.seconds(keops[name]) if keops else "not installed"
        yield {"Sum": name, "Anatlas": count**2 / seconds, "KeOps": theirs}


def evaluations(card: Card, problem: Problem) -> Iterator[Row]:
    objective, momenta = Objective(problem, xp=card.xp), shapes.momenta_for(problem)
    at = objective.parameters(momenta)
    value = float(objective.evaluate(at, EULER).terms.sum())
    ours = card.seconds(lambda: objective.evaluate(at, EULER))
    yield {"Library": "Anatlas", "Seconds": ours, "Times Anatlas's": 1, "Gap in value": None}
    for name in _rivals():
        from benchmarks import rivals

        atlas = rivals.Atlas(
            problem, momenta, EULER.steps, getattr(rivals, name)(), card.torch_name
        )
        gap, seconds = abs(atlas.evaluate() / value - 1), card.seconds(atlas.evaluate)
        yield {
            "Library": name,
            "Seconds": seconds,
            "Times Anatlas's": seconds / ours,
            "Gap in value": gap,
        }
        if not gap < 1e-3:
            sys.exit(f"{name} does not compute the same objective.")


def whole_fit(card: Card, problem: Problem) -> Iterator[Row]:
    for run in ("First, with compiling", "Second"):
        began = time.perf_counter()
        descent = Descent(Objective(problem, xp=card.xp), Rules())
        ready, state = time.perf_counter(), drive(descent, "").state
        yield {
            "Run": run,
            "Stop": state.stop_reason,
            "Objective": descent.status(state).objective,
            "Evaluations": state.evaluations,
            "Set-up, s": ready - began,
            "In all, s": time.perf_counter() - began,
        }


def report(card: Card, problem: Problem, points: int) -> None:
    with using_threads():
        print_table(f"Pairs a second among {points:,} points", dense_sums(card, points))
        subjects = f"{len(problem.targets)} subjects"
        print_table(f"One evaluation: {subjects}, ten Euler steps", evaluations(card, problem))
        print_table(f"The atlas of {subjects}", whole_fit(card, problem))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=Path, help="subjects.npz of an atlas of one surface")
    parser.add_argument("--width", type=float, default=1.0, help="the deformation width")
    given = parser.parse_args()
    try:
        device = choose_device("gpu")
    except DeviceError as error:
        sys.exit(str(error))
    print(device.name)
    if given.subjects:
        problem = shapes.atlas_of(list(StoredSpecimens(given.subjects)), given.width)
    else:
        problem = shapes.cohort(17, width=given.width)
    report(Card(device.xp, device.xp.cuda.runtime.deviceSynchronize), problem, 200_000)


if __name__ == "__main__":
    main()
