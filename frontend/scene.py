"""Shapes on a stage that the reader turns, zooms and plays. `assets/scene.js` draws it.

A page places `scene_view(name)` and has a callback write `scene(...)` to `Output(name, "data")`.
The camera and the player's time belong to the browser, so no update disturbs them. To replace one
layer alone, write a `Patch` of `["layers"][layer]`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from dash import ClientsideFunction, Dash, Input, Output, dcc, html

from compute.shapes.mesh import Points
from frontend.access import current_access
from frontend.theme import AXIS, CONFIG, GRID, LAYOUT, MAGNITUDE_SCALE, Trace, figures, plain

Scene = dict[str, Any]

REACH = 4
"""plotly clips at the axes' ends, so they lie this many diameters from the centre."""


@dataclass(frozen=True)
class ColourScale:
    title: str
    """What the colour measures, with its unit."""
    low: float
    high: float
    colours: Sequence[Any] = tuple(MAGNITUDE_SCALE)
    ticks: Sequence[str] = ()
    """For its start, middle and end, in place of their values."""


@dataclass(frozen=True)
class Player:
    """The words at the two ends of the slider."""

    start: str
    end: str
    at: float = 1.0
    """Where the slider begins, from 0 to 1."""
    reading: tuple[float, float, str] | None = None
    """The values at the two ends and their unit, to show the one in between."""
    readings: Sequence[str] = ()
    """In place of those: texts at even times, of which the nearest is shown."""


def scene_view(
    name: str,
    first: Scene | None = None,
    *,
    viewpoint: str = "camera",
    saves: str = "",
    picks: str = "",
    places: str = "",
) -> html.Div:
    """Stages with the same `viewpoint` open with the same camera.

    `saves` is the tab whose `Page.shape` is on stage. A click on a trace that has `subjects` sets
    the value of the component `picks`, and any click puts its position in the store `places`.
    """
    saves = saves if current_access().disclosure.downloads else ""
    given = {"viewpoint": viewpoint, "saves": saves, "picks": picks, "places": places}
    marks: dict[str, Any] = {f"data-{key}": value for key, value in given.items()}
    stage = html.Div(id=f"{name}-stage", className="stage", **marks)
    return html.Div([dcc.Store(name, data=first), stage], className="scene")


def connect_scene(app: Dash, name: str) -> None:
    draw = ClientsideFunction("scene", "draw")
    # Dash makes no first call without an output, or if the only input awaits a skipped callback.
    unchanged = Output(f"{name}-stage", "className")
    app.clientside_callback(draw, unchanged, Input(name, "data"), Input(name, "id"))


def scene(
    framed: Points,
    layers: Mapping[str, Sequence[Trace]],
    description: str,
    *,
    scale: ColourScale | None = None,
    player: Player | None = None,
) -> Scene:
    """The first view holds the points `framed`. In 3D, pass the same ones in every update."""
    layout = LAYOUT | (_plane(framed) if framed.shape[1] == 2 else _space(framed))
    if scale:
        margin = layout["margin"] | {"b": layout["margin"]["b"] + 60, "autoexpand": False}
        layout |= {"coloraxis": _colour_axis(scale), "margin": margin}
    return {
        "layers": layers,
        "layout": layout,
        "config": CONFIG | {"scrollZoom": True, "doubleClick": False, "displayModeBar": False},
        "description": description,
        "player": player and asdict(player),
    }


def _plane(points: Points) -> dict[str, Any]:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.11 * (np.max(high - low) or 1.0)
    x, y = (
        AXIS
        | {
            "range": [start - margin, end + margin],
            "automargin": False,
            "nticks": 8,
            "showgrid": False,
            "ticks": "outside",
            "tickcolor": GRID,
        }
        for start, end in zip(low, high, strict=True)
    )
    return {
        "xaxis": x,
        "yaxis": y | {"scaleanchor": "x"},
        "dragmode": "pan",
        "margin": {"l": 44, "r": 8, "t": 8, "b": 24},
    }


def _space(points: Points) -> dict[str, Any]:
    """Face the broadest side, with the longest axis level. One scene unit is the diameter."""
    axes = np.linalg.eigh(np.cov(points.T, bias=True))[1].T[::-1]  # across, up, toward the eye
    axes *= np.sign(axes[range(3), np.abs(axes).argmax(axis=1)])[:, None]
    axes[2] = np.cross(axes[0], axes[1])
    turned = points @ axes.T
    centre, sides = (turned.min(axis=0) + turned.max(axis=0)) / 2 @ axes, np.ptp(turned, axis=0)
    diameter = float(np.linalg.norm(sides)) or 1.0
    ranges = {
        f"{name}axis": {
            "visible": False,
            "showspikes": False,
            "range": [middle - REACH * diameter, middle + REACH * diameter],
        }
        for name, middle in zip("xyz", centre, strict=True)
    }
    stage = {"aspectmode": "manual", "aspectratio": dict.fromkeys("xyz", 2 * REACH)}
    view = {"up": axes[1].tolist(), "toward": axes[2].tolist(), "box": (sides / diameter).tolist()}
    return {"scene": ranges | stage | {"dragmode": "orbit"}, "meta": view}


def _colour_axis(scale: ColourScale) -> dict[str, Any]:
    ticks = np.linspace(scale.low, scale.high, 3).tolist()
    bar = {
        "title": {"text": plain(scale.title), "side": "top"},
        "tickvals": ticks,
        "ticktext": [*map(plain, scale.ticks)]
        or [*map(figures, ticks[:2]), f"≥ {figures(ticks[2])}"],
        "orientation": "h",
        "lenmode": "pixels",
        "len": 270,
        "thickness": 10,
        "outlinewidth": 0,
        "ypad": 2,
        "yref": "container",
        "y": 0,
        "yanchor": "bottom",
    }
    return {"cmin": scale.low, "cmax": scale.high, "colorscale": scale.colours, "colorbar": bar}
