"""How a fit's time and memory grow with threads, subjects, control points and triangles.

The surfaces are synthetic. Threads are timed on the wall clock, so leave the machine idle.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import shapes
from benchmarks.measure import best_seconds, in_fresh_process, peak_megabytes, print_table
from compute.atlas.descent import Descent, Rules
from compute.atlas.objective import Objective, Problem
from compute.deformation.shooting import Scheme
from compute.kernels.threads import available_cores, using_threads
from compute.progress import drive

Row = dict[str, Any]
STEPS = 2
SUBJECT_TRIANGLES = 1_000


def _warm_up() -> None:
    drive(Descent(Objective(shapes.cohort(2, 200, 3)), Rules(max_iterations=2)), "")


def _wall_seconds(problem: Problem, threads: int) -> float:
    with using_threads(threads):
        objective = Objective(problem)
        at = objective.parameters(shapes.momenta_for(problem))
        scheme = Scheme("midpoint", STEPS)
        return best_seconds(lambda: objective.evaluate(at, scheme), time.perf_counter, 3)


def threads() -> Iterator[Row]:
    counts = [2**power for power in range(available_cores().bit_length())]
    cases = {
        "One pair": shapes.pair(),
        "One pair of 160,000 triangles": shapes.pair(160_000),
        "17 subjects": shapes.cohort(17),
    }
    for name, problem in cases.items():
        seconds = [_wall_seconds(problem, count) for count in counts]
        for count, taken in zip(counts, seconds, strict=True):
            yield {"Case": name, "Threads": count, "Seconds": taken, "Speed-up": seconds[0] / taken}


def _iterations(problem: Problem, count: int) -> Row:
    """On the full meshes, on one thread, with the descent's own work included."""
    with using_threads(1):
        _warm_up()
        began = time.process_time()
        rules = Rules(steps=STEPS, max_iterations=count, coarse_first=False)
        descent = Descent(Objective(problem), rules)
        ready, state = time.process_time(), drive(descent, "").state
    return {
        "Control points": len(problem.control_points),
        "Set-up, s": ready - began,
        "Seconds an evaluation": (time.process_time() - ready) / state.evaluations,
        "Peak, MB": peak_megabytes(),
    }


def _with_subjects(count: int) -> Row:
    """Enough iterations to fill the history of L-BFGS, which is most of the memory."""
    return {"Subjects": count} | _iterations(shapes.cohort(count, SUBJECT_TRIANGLES, 2.0), 22)


def subjects() -> Iterator[Row]:
    return (in_fresh_process(_with_subjects, count) for count in (17, 170, 1000))


def control_points() -> Iterator[Row]:
    for width in (1, 0.5, 0.3, 0.2):
        yield in_fresh_process(_iterations, shapes.pair(width=width), 12)


def _registration(triangles: int) -> Row:
    with using_threads(1):
        _warm_up()
        began = time.process_time()
        state = drive(Descent(Objective(shapes.pair(triangles)), Rules()), "").state
    return {
        "Triangles": triangles,
        "Stop": state.stop_reason,
        "Evaluations": state.evaluations,
        "Seconds": time.process_time() - began,
        "Peak, MB": peak_megabytes(),
    }


def triangles() -> Iterator[Row]:
    return (in_fresh_process(_registration, count) for count in (10_000, 40_000, 160_000))


PARTS = {part.__name__: part for part in (threads, subjects, control_points, triangles)}
_PLOTTED = {
    "subjects": ("Subjects", "Seconds an evaluation"),
    "control_points": ("Control points", "Seconds an evaluation"),
    "triangles": ("Triangles", "Seconds"),
}


def plot(tables: dict[str, list[Row]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullLocator

    parts = [part for part in _PLOTTED if part in tables]
    figure = Figure(figsize=(3.2 * len(parts), 4.8), layout="constrained")
    panels = figure.subplots(2, len(parts), squeeze=False, sharex="col").T
    for part, (above, below) in zip(parts, panels, strict=True):
        size, cost = _PLOTTED[part]
        x, seconds, memory = (
            [row[key] for row in tables[part]] for key in (size, cost, "Peak, MB")
        )
        above.loglog(x, seconds, "o-", label="measured")
        above.loglog(x, [seconds[0] * n / x[0] for n in x], ":", color="grey", label="linear")
        above.set_ylabel(f"CPU {cost.lower()}")
        above.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        above.yaxis.set_major_formatter("{x:g}")
        below.plot(x, memory, "o-")
        below.set(xlabel=size, ylabel="Peak memory, MB", ylim=(0, 1.2 * max(memory)))
        below.set_xticks(x, [f"{n:,}" for n in x])
        below.xaxis.set_minor_locator(NullLocator())
    panels[0, 0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--plot", type=Path, help="a PNG or SVG file to draw; needs Matplotlib")
    given, tables = parser.parse_args(), dict[str, list[Row]]()
    for part in given.parts:
        tables[part] = list(PARTS[part]())
        print_table(part.replace("_", " ").capitalize(), tables[part])
    if given.plot:
        plot(tables, given.plot)


if __name__ == "__main__":
    main()
