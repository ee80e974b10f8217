"""The panels of Bock, Arnaudon and Cotter's figures, and the checks on the evidence.

Maps of a 3D specimen look along one axis, at the `plane` of the other two.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from compute.analyses.growth_result import GrowthResult, MatchingResult
from compute.shapes.mesh import Points, landmarks
from frontend.charts import Chart, Charts, Figure, axes, bars, histogram, line, rule, with_legend
from frontend.growth_scenes import framed, site_marks
from frontend.theme import (
    ACCENT,
    GLOW_SCALE,
    GREY,
    INK,
    MAGNITUDE_SCALE,
    MUTED,
    SUBJECT,
    Trace,
    figures,
    group_colour,
)
from frontend.traces import Style, mesh_trace, packed, polylines, table_of

Plane = list[int]

MATCHINGS = {
    "lddmm": "LDDMM",
    "selective": "Selective metamorphosis",
    "metamorphosis": "Classical metamorphosis",
}
BINS = 48
TALL = 22
EVIDENCE = "log₁₀ Bayes factor"


def trajectory_charts(result: MatchingResult, plane: Plane, trusted: bool = True) -> Charts:
    """On the same axes, so that the three can be compared."""
    found = {key: result.trajectories[key] for key in MATCHINGS if key in result.trajectories}
    paths = [each.positions.reshape(-1, result.source.shape[1]) for each in found.values()]
    extent = np.concatenate([framed(result), *paths])[:, plane]
    charts = {}
    for key, each in found.items():
        trails = polylines(each.positions[..., plane].swapaxes(0, 1))
        data = [mesh_trace(trails, Style(ACCENT, weight=0.8)), *_pair(result, plane, MUTED)]
        if key == "selective" and trusted:
            data.append(site_marks(result.sites[:, plane]))
        miss = "" if each.exact else f" It misses the target by {figures(each.miss, 2)}."
        caption = f"Action {figures(each.action)}.{miss}"
        charts[f"growth-{key}"] = Chart(MATCHINGS[key], _map(data, plane, extent), caption, TALL)
    return charts


def posterior_charts(result: GrowthResult, plane: Plane) -> Charts:
    label, centroids = result.summary["action_label"], result.samples.shape[2]
    charts = {"growth-landscape": _landscape(result, plane)}
    for k in range(centroids):
        title = f"Samples of centroid {k + 1}" if centroids > 1 else "Samples of the centroid"
        charts[f"growth-centroid-{k + 1}"] = Chart(
            title, _heat(result, k, plane), "Darker is more probable.", TALL
        )
    actions = axes("Action", "Samples", xaxis={"showgrid": False}) | {"bargap": 0.08}
    return charts | {
        "growth-actions": Chart(
            "Sampled actions",
            {"data": [histogram(result.actions.ravel(), ACCENT)], "layout": actions},
            f"{label}.",
        ),
        "growth-autocorrelation": Chart(
            "Autocorrelation",
            _autocorrelation(result),
            "The sooner it falls to 0, the more the samples are worth.",
        ),
    }


def evidence_charts(result: GrowthResult) -> Charts:
    charts = {}
    if result.left_out is not None:
        colours = [
            SUBJECT if number == result.summary["hangs_on"] else ACCENT for number in result.numbers
        ]
        layout = axes(
            "Landmark left out",
            EVIDENCE,
            xaxis={"showgrid": False},
            yaxis={"autorangeoptions": {"include": [1.3]}},
        )
        layout["shapes"] = [rule("y", 1, INK, dash="dot")]
        charts["growth-left-out"] = Chart(
            "The evidence without each landmark",
            {"data": [bars(result.numbers, result.left_out, colours)], "layout": layout},
            "One misplaced landmark looks like growth. "
            "Sound evidence stays above the line, a Bayes factor of 10.",
        )
    factors = result.bootstrap.log10_bayes_factors if result.bootstrap else np.empty(0)
    if np.isfinite(factors).any():
        layout = axes(
            EVIDENCE, "Resamples", xaxis={"showgrid": False, "autorangeoptions": {"include": [1.3]}}
        )
        layout |= {"shapes": [rule("x", 1, MUTED, "Bayes factor 10", "dot")], "bargap": 0.08}
        figure = {"data": [histogram(factors[np.isfinite(factors)], ACCENT)], "layout": layout}
        charts["growth-bootstrap"] = Chart(
            "The evidence with subjects resampled", figure, result.summary["stability"] or ""
        )
    return charts


def _landscape(result: GrowthResult, plane: Plane) -> Chart:
    field = result.landscape
    hidden = tuple(set(range(len(field.ticks))) - set(plane))
    values = np.fmin.reduce(field.values, axis=hidden) if hidden else field.values
    bar = {
        "title": {"text": "Action", "side": "right"},
        "thickness": 10,
        "outlinewidth": 0,
    }
    cells = _cells([field.ticks[axis] for axis in plane], values)
    cells |= {
        "colorscale": MAGNITUDE_SCALE,
        "reversescale": True,
        "colorbar": bar,
        "zsmooth": "best",
    }
    caption = (
        f"{result.summary['action_label']}, for one centroid. Yellow places fit the change best."
    )
    figure = _map([cells, _pair(result, plane, "white")[0]], plane, _corners(result, plane))
    return Chart(
        "Action landscape",
        figure,
        caption + " The least along the line of sight." * bool(hidden),
        TALL,
    )


def _heat(result: GrowthResult, centroid: int, plane: Plane) -> Figure:
    samples = result.samples[:, :, centroid][..., plane].reshape(-1, 2)
    extent = np.concatenate([_corners(result, plane), np.quantile(samples, [0.005, 0.995], axis=0)])
    counts, edges = np.histogramdd(samples, BINS, [(min(axis), max(axis)) for axis in extent.T])
    cells = _cells([(each[1:] + each[:-1]) / 2 for each in edges], counts)
    bar = {"title": {"text": "Samples", "side": "right"}, "thickness": 10, "outlinewidth": 0}
    return _map(
        [cells | {"colorscale": GLOW_SCALE, "colorbar": bar}, _pair(result, plane, INK)[0]],
        plane,
        extent,
    )


def _autocorrelation(result: GrowthResult) -> Figure:
    lags, names = np.arange(len(result.autocorrelation)), result.summary["series"]
    curves = [
        line(lags, result.autocorrelation[:, k], group_colour(k), name)
        for k, name in enumerate(names)
    ]
    layout = axes("Lag", "Autocorrelation", yaxis={"zeroline": True, "zerolinecolor": GREY})
    return {"data": curves, "layout": with_legend(layout, len(curves))}


def _corners(result: GrowthResult, plane: Plane) -> Points:
    return np.column_stack([result.landscape.ticks[axis][[0, -1]] for axis in plane])


def _cells(ticks: Sequence[NDArray[np.float64]], values: NDArray[np.float64]) -> Trace:
    x, y = map(packed, ticks)
    hover = "%{z:.3~g} at %{x:.3~g}, %{y:.3~g}<extra></extra>"
    return {"type": "heatmap", "x": x, "y": y, "z": table_of(values.T), "hovertemplate": hover}


def _pair(result: MatchingResult, plane: Plane, colour: str) -> list[Trace]:
    weight = 0.65 if len(result.source) <= 20 else 0.45
    return [
        mesh_trace(landmarks(points[:, plane]), Style(colour, weight=weight, hollow=hollow))
        for points, hollow in ((result.source, False), (result.target, True))
    ]


def _map(data: list[Trace], plane: Plane, extent: Points) -> Figure:
    low, high = extent.min(axis=0), extent.max(axis=0)
    margin = 0.06 * np.max(high - low) * (data[0]["type"] != "heatmap")
    x, y = (
        {"range": [a - margin, b + margin], "constrain": "domain", "nticks": 6}
        for a, b in zip(low, high, strict=True)
    )
    layout = axes("xyz"[plane[0]], "xyz"[plane[1]], xaxis=x, yaxis=y | {"scaleanchor": "x"})
    return {"data": data, "layout": layout | {"margin": layout["margin"] | {"l": 40, "t": 8}}}
