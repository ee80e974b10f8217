"""What one iteration of an atlas asks of a card, counted on the tests' stand-in. Needs g++."""

from benchmarks import shapes
from benchmarks.measure import print_table
from compute.atlas.descent import WINDOW, Descent, Rules
from compute.atlas.objective import Objective
from compute.kernels.threads import using_threads
from tests.gpu.standin import counts, standing_in


def each_iteration(subjects: int) -> dict[str, object]:
    with standing_in() as xp, using_threads(16):
        objective = Objective(shapes.cohort(subjects, 120, 3.0), xp=xp)
        descent = Descent(objective, Rules(steps=2, coarse_first=False))
        state = descent.step(descent.start())
        counts.clear()
        for _ in range(WINDOW):
            state = descent.step(state)
    kinds = ("launches", "pair_sum", "reads", "uploads")
    return {"subjects": subjects} | {kind: counts[kind] / WINDOW for kind in kinds}


if __name__ == "__main__":
    print_table("Each iteration, with two midpoint steps", map(each_iteration, (3, 17)))
