"""The falling objective, laid out for a small SVG. Positions are percentages of the plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from webapp.wording import value_in_words

TICKS = 4


@dataclass(frozen=True)
class Chart:
    points: str
    ticks: list[tuple[float, str]]
    iteration: int
    objective: str


def chart_of(trace: Sequence[Sequence[float]]) -> Chart | None:
    """(iteration, objective) pairs on a logarithmic axis, once there are two to join."""
    logs = [(iteration, math.log(objective)) for iteration, objective in trace if objective > 0]
    if len(logs) < 2:
        return None
    (first, _), (last, latest) = logs[0], logs[-1]
    top = max(log for _, log in logs)
    span = top - min(log for _, log in logs) or 1
    points = " ".join(
        f"{100 * (iteration - first) / (last - first):.2f},{100 * (top - log) / span:.2f}"
        for iteration, log in logs
    )
    shares = [tick / TICKS for tick in range(TICKS + 1)]
    ticks = [(100 * share, value_in_words(math.exp(top - share * span))) for share in shares]
    return Chart(points, ticks, int(last), value_in_words(math.exp(latest)))
