"""The kinds of chart that several pages draw. Users' text passes through `plain` here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from compute.analyses.child import ChildResult, p_text
from frontend.theme import (
    ACCENT,
    AXIS,
    GREY,
    GROUP_SYMBOLS,
    INK,
    LAYOUT,
    MAGNITUDE_SCALE,
    SUBJECT,
    Trace,
    group_colour,
    plain,
)
from frontend.traces import packed

Figure = dict[str, Any]
Layout = dict[str, Any]

MOST_IN_LEGEND = 12
MOST_TRACES = 42
"""As many as there are pairs of a colour and a symbol."""
GOLDEN_RATIO = (1 + 5**0.5) / 2
NO_VALUE = "No value"


@dataclass(frozen=True)
class Chart:
    title: str
    figure: Figure
    caption: str = ""
    rems: float = 17
    """Its height."""


Charts = dict[str, Chart]
"""By the id of each one's graph."""


@dataclass(frozen=True, eq=False)
class Dots:
    """One dot for each of some subjects. A click on it gives its number."""

    x: NDArray
    y: NDArray
    names: Sequence[str]
    numbers: NDArray[np.intp]

    def trace(self, marker: Trace, among: ArrayLike | slice = slice(None), name: str = "") -> Trace:
        rows = np.arange(len(self.x))[among]  # type: ignore[index]
        size = 10 if len(self.x) <= 60 else 7 if len(self.x) <= 400 else 4.5
        return {
            "type": "scatter",
            "mode": "markers",
            "name": plain(name),
            "showlegend": bool(name),
            "x": packed(self.x[rows]),
            "y": packed(self.y[rows]),
            "text": [plain(self.names[row]) for row in rows],
            "customdata": self.numbers[rows].tolist(),
            "marker": {"size": size, "opacity": 0.85} | marker,
            "hovertemplate": "%{text}<br>%{fullData.name}<extra></extra>"
            if name
            else "%{text}<extra></extra>",
        }

    def by_group(self, labels: NDArray[np.intp], groups: Sequence[str]) -> list[Trace]:
        """Told apart by symbol as well as colour."""
        traces = [
            self.trace(group_marker(number), labels == number, group)
            for number, group in enumerate(groups)
        ]
        return traces + self._valueless(labels < 0)

    def by_many(self, labels: NDArray[np.intp], cells: Sequence[str]) -> list[Trace]:
        """In one trace, for more groups than a legend can hold. Hovering names the group."""
        trace = self.trace({"color": [group_colour(n) if n >= 0 else GREY for n in labels]})
        text = [f"{name}<br>{plain(cell)}" for name, cell in zip(trace["text"], cells, strict=True)]
        return [trace | {"text": text}]

    def by_value(self, values: NDArray[np.float64], title: str) -> list[Trace]:
        known = np.isfinite(values)
        bar = {"title": {"text": plain(title), "side": "right"}, "thickness": 10, "outlinewidth": 0}
        paint = {"color": packed(values[known]), "colorscale": MAGNITUDE_SCALE, "colorbar": bar}
        hover = {"hovertemplate": "%{text}<br>%{marker.color:.4~g}<extra></extra>"}
        return [self.trace(paint, known) | hover, *self._valueless(~known)]

    def ring(self, number: int | None) -> Trace:
        marker = {"size": 19, "symbol": "circle-open", "color": INK, "line": {"width": 2}}
        return self.trace(marker, self.numbers == number) | {
            "hoverinfo": "skip",
            "hovertemplate": None,
        }

    def _valueless(self, among: NDArray[np.bool_]) -> list[Trace]:
        marker = {"color": GREY, "symbol": "circle-open"}
        return [self.trace(marker, among, NO_VALUE)] if among.any() else []


def strip(
    values: NDArray, rows: NDArray[np.intp], names: Sequence[str], numbers: NDArray[np.intp]
) -> Dots:
    """Dots in rows, with neighbours set off to either side so that none hides another."""
    ranks = np.argsort(np.lexsort((values, rows)))
    return Dots(values, rows + 0.56 * (ranks * GOLDEN_RATIO % 1 - 0.5), names, numbers)


def first_two(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scores on modes 1 and 2, with zeros if there is only one."""
    return np.pad(scores, [(0, 0), (0, 1)]).T[:2]


def group_marker(number: int) -> Trace:
    return {"color": group_colour(number), "symbol": GROUP_SYMBOLS[number % len(GROUP_SYMBOLS)]}


def axes(x: str, y: str, **changes: Mapping[str, Any]) -> Layout:
    """`changes` are to `xaxis` and `yaxis`."""
    axis = AXIS | {"exponentformat": "e", "minexponent": 5}
    title = {"standoff": 8, "font": {"size": 12}}
    return LAYOUT | {
        "xaxis": axis | {"title": title | {"text": plain(x)}, **changes.get("xaxis", {})},
        "yaxis": axis | {"title": title | {"text": plain(y)}, **changes.get("yaxis", {})},
        "margin": {"l": 56, "r": 8, "t": 28, "b": 44},
    }


def with_legend(layout: Layout, entries: int = 2) -> Layout:
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "maxheight": 0.35}
    return layout | {"showlegend": entries <= MOST_IN_LEGEND, "legend": legend}


def whole_ticks(count: int) -> dict[str, int]:
    return {"dtick": 1} if count < 10 else {}


def named_ticks(names: Sequence[str]) -> dict[str, Any]:
    """At 0, 1, 2 and so on, so that a name such as 2024 is not taken for a number."""
    short = [plain(name if len(name) <= 20 else f"{name[:19]}…") for name in names]
    return {"tickvals": list(range(len(names))), "ticktext": short, "showgrid": False}


def rule(axis: str, at: float, colour: str = GREY, label: str = "", dash: str = "solid") -> Trace:
    """A line across the chart where this axis has this value, for the layout's `shapes`."""
    other = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    words = {"text": plain(label), "textposition": "end", "textangle": 0, "yanchor": "bottom"}
    words |= {"xanchor": "center" if axis == "x" else "right", "font": {"color": colour}}
    line = {"color": colour, "width": 2 if dash == "solid" else 1, "dash": dash}
    return {"type": "line", "line": line, "label": words, **ends}


def line(x: ArrayLike, y: ArrayLike, colour: str, name: str = "", **more: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(name),
        "showlegend": bool(name),
        "x": packed(x),
        "y": packed(y),
        "line": {"color": colour},
        "hovertemplate": "%{x:.3~g}, %{y:.3~g}<extra></extra>",
    } | more


def bars(x: ArrayLike, y: ArrayLike, colour: str | list[str], **more: Any) -> Trace:
    hover = "%{x:.3~g}: %{y:.4~g}<extra></extra>"
    shown = {"x": packed(x, "f8"), "y": packed(y), "marker": {"color": colour}}
    return {"type": "bar", "showlegend": False, "hovertemplate": hover, **shown} | more


def histogram(values: NDArray[np.float64], colour: str = GREY) -> Trace:
    """Counted here, so that the page stays small. Values from a short list get a bar each."""
    levels, counts = np.unique(values.round(9), return_counts=True)
    if len(levels) > 30:
        counts, edges = np.histogram(values, 30)
        levels = (edges[1:] + edges[:-1]) / 2
    return bars(levels, counts, colour)


def permutation_chart(
    title: str, result: ChildResult, observed: float, measure: str, ticks: str = ""
) -> Chart:
    """`ticks` is the format of the measure's values."""
    null, p = result.arrays["null"], p_text(result.summary["p_value"])
    room = 0.12 * np.ptp([observed, *null])
    span = {"include": [observed - room, observed + room]}
    layout = axes(
        measure,
        "Permutations",
        xaxis={"tickformat": ticks, "showgrid": False, "autorangeoptions": span},
    )
    layout |= {"shapes": [rule("x", observed, SUBJECT, "Observed")], "bargap": 0.08}
    caption = f"Grey is what {len(null):,} shuffles of the subjects gave: {p}."
    return Chart(title, {"data": [histogram(null)], "layout": layout}, caption)


def count_table(
    counts: ArrayLike, rows: Sequence[str], columns: Sequence[str], x: str, y: str
) -> Figure:
    """Shaded by each count's share of its row."""
    counts = np.asarray(counts)
    cells = {
        "type": "heatmap",
        "z": (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).tolist(),
        "text": [[f"{count:,g}" for count in row] for row in counts],
        "texttemplate": "%{text}" if counts.size <= 400 else "",
        "textfont": {"size": 14 if counts.size <= 36 else 10},
        "hovertemplate": "%{text} (%{z:.0%} of the row)<extra></extra>",
        "colorscale": [[0, "#f3f6f7"], [1, ACCENT]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    downwards = named_ticks(rows) | {"autorange": "reversed"}
    return {"data": [cells], "layout": axes(x, y, xaxis=named_ticks(columns), yaxis=downwards)}
