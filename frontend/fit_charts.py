"""How well a fit went, from its summary: each subject's distance, and the descent."""

from collections.abc import Mapping, Sequence

import numpy as np

from frontend.charts import Figure, axes, rule, whole_ticks, with_legend
from frontend.theme import ACCENT, GREY, SUBJECT, Trace, plain
from frontend.traces import packed

Distances = Mapping[str, Sequence[float]]
"""Each subject's, under `before` and `after`."""

MOST_ITERATIONS_DRAWN = 1000


def distance_chart(distances: Distances, names: Sequence[str]) -> Figure:
    """Worst fit first. A point's `customdata` is its subject's number."""
    order = _worst_first(distances)
    labels = [plain(names[subject]) for subject in order]
    shared = {
        "type": "scatter",
        "mode": "markers",
        "x0": 1,
        "text": labels,
        "customdata": order.tolist(),
        "hovertemplate": "%{text}<br>%{y:.3~g}",
    }
    size = 9 if len(names) <= 60 else 4
    data = [
        shared | {"name": name, "y": packed(np.take(distances[key], order)), "marker": marker}
        for key, name, marker in (
            ("before", "Template", {"color": GREY, "size": size, "symbol": "circle-open"}),
            ("after", "Fitted template", {"color": ACCENT, "size": size}),
        )
    ]
    layout = axes("Subjects, from the worst fit to the best", "Mean distance (data units)")
    layout["yaxis"] |= {"rangemode": "tozero"}
    layout["xaxis"] |= {"showgrid": False} | whole_ticks(len(names))
    return {"data": data, "layout": with_legend(layout)}


def subject_marks(distances: Distances, subject: int | None) -> list[Trace]:
    """The `shapes` that point out one subject in `distance_chart`."""
    if subject is None:
        return []
    return [rule("x", rank_of(distances, subject), SUBJECT)]


def rank_of(distances: Distances, subject: int) -> int:
    """1 for the worst fit."""
    return _worst_first(distances).tolist().index(subject) + 1


def convergence_chart(trace: Sequence[Sequence[float]]) -> Figure:
    seconds, objective = np.reshape(trace, (-1, 2)).T
    count = len(objective)
    drawn = np.linspace(0, count - 1, min(count, MOST_ITERATIONS_DRAWN)).round().astype(int)
    line = {
        "type": "scatter",
        "mode": "lines" if count > 30 else "lines+markers",
        "x": packed(drawn + 1),
        "y": packed(objective[drawn], "f8"),
        "customdata": packed(seconds[drawn]),
        "line": {"color": ACCENT},
        "hovertemplate": "%{y:.5~g} at iteration %{x}, after %{customdata:.3~g} s<extra></extra>",
    }
    steep = count > 0 and 0 < 10 * objective.min() < objective.max()
    layout = axes("Iteration", "Objective (log scale)" if steep else "Objective")
    layout["xaxis"] |= whole_ticks(count)
    if steep:
        ticks = "D2" if objective.max() < 1000 * objective.min() else 1
        layout["yaxis"] |= {"type": "log", "dtick": ticks, "minorloglabels": "complete"}
        layout["yaxis"] |= {"tickformat": ",.3~r"}
    return {"data": [line], "layout": layout}


def rise_hint(trace: Sequence[Sequence[float]]) -> str:
    rises = np.any(np.diff(np.reshape(trace, (-1, 2))[:, 1]) > 0)
    return "It can rise where the fit moves on to finer detail." if rises else ""


def _worst_first(distances: Distances) -> np.ndarray:
    return np.argsort(np.negative(distances["after"]), kind="stable")
