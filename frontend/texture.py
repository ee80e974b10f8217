"""Texture modes, under the deformation modes: the template to either side of one, and scores."""

from typing import Any

import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.texture import TextureResult, textured_objects
from compute.shapes.mesh import all_points
from frontend.access import current_access, current_result
from frontend.charts import Chart, Charts, Dots, axes, bars, first_two, whole_ticks, with_legend
from frontend.columns import colour_options, coloured
from frontend.fit_scene import template_sketches
from frontend.morph import reach
from frontend.questions import Form, Question
from frontend.scene import ColourScale, Scene, connect_scene, scene, scene_view
from frontend.sketch import by_object, meshes_of
from frontend.subjects import names_of
from frontend.theme import ACCENT, GRID, SIGNED_COLOURS, SIGNED_SCALE, Trace, figures
from frontend.traces import Style, mesh_trace, segments, stroke_weight
from frontend.view import View, follow
from frontend.widgets import (
    OBJECTS,
    Options,
    chart_cards,
    finding,
    hint,
    menu,
    section,
    shown_objects,
    stack,
    swatch,
)

MODE, SHOW, SIGMAS = CONTROLS = ("texture-mode", "texture-show", "texture-sigmas")
DISTANCES = {1: "1 σ", 2: "2 σ", 3: "3 σ"}
SIDES = {"texture-minus": -1, "texture-plus": 1}
SHOWN = {"density": "Fibre density", "offset": "Offset", "diracs": "Main Diracs"}
TITLES = {"density": "Change in fibre density (%)", "offset": "Offset (data units)"}
KEYS = {
    "density": ("Fewer fibres", "More fibres"),
    "offset": ("Inward, against the normal", "Outward, along the normal"),
    "diracs": ("Fibres taken away", "Fibres added"),
}
FEWER, MORE = SIGNED_COLOURS[0], SIGNED_COLOURS[-1]


def layout(atlas: FitResult) -> Component | None:
    if not (textured_objects(atlas) and FORM.offered(current_access())):
        return None
    about = "How subjects differ in what no deformation explains: fibre density, or fine detail."
    return section("Texture modes", about, TEXTURE.layout())


def connect(app: Dash) -> None:
    for name in SIDES:
        connect_scene(app, name)
    outputs = [*(f"{name}.data" for name in SIDES), *(f"{name}-title.children" for name in SIDES)]
    follow(app, [*CONTROLS, OBJECTS], [*outputs, "texture-key.children"], _draw)


def _answer(result: TextureResult, view: View) -> Component:
    controls = [
        menu(MODE, "Texture mode", mode_options(result), view),
        menu(SIGMAS, "To each side", DISTANCES, view),
        menu(SHOW, "Show", _show_options(result), view),
    ]
    sides = [
        html.Div([html.H3(id=f"{name}-title"), scene_view(name)], className="texture-side")
        for name in SIDES
    ]
    parts = [
        html.Div(controls, className="question"),
        html.Div(sides, className="columns halves"),
        html.Div(id="texture-key", className="key"),
    ]
    return stack(
        finding(result.conclusion),
        html.Div(parts, className="card stack"),
        chart_cards(_charts(result, view)),
    )


def mode_options(result: TextureResult) -> Options:
    """With every mode and its scores, a reader could rebuild each subject's residual."""
    count = len(result.maps)
    if not current_access().disclosure.shapes:
        count = min(count, max(len(result.explained) // 3, 1))
    shares = enumerate(result.explained[:count], 1)
    return {mode: f"Mode {mode} ({figures(100 * share, 2)}%)" for mode, share in shares}


def _show_options(result: TextureResult) -> Options:
    present = {each["quantity"] for each in result.objects.values()}
    present |= {"diracs"} if "density" in present else set()
    return {key: title for key, title in SHOWN.items() if key in present}


def _draw(view: View) -> list:
    result = TEXTURE.result(view)
    mode, sigmas = view.choice(MODE, mode_options(result)) - 1, view.choice(SIGMAS, DISTANCES)
    shown, objects = view.choice(SHOW, _show_options(result)), shown_objects(result.template, view)
    scenes = [_scene(result, mode, side * sigmas, shown, objects) for side in SIDES.values()]
    key: list[Component] = list(map(swatch, (FEWER, MORE), KEYS[shown]))
    if shown == "diracs":
        key.append(hint("Each stroke is one Dirac of the mode, and longer ones weigh more."))
    return [*scenes, f"−{sigmas} σ", f"+{sigmas} σ", key]


def _scene(result: TextureResult, mode: int, sigmas: int, shown: str, objects: list[str]) -> Scene:
    sketches = template_sketches(current_result(FitResult))
    moved, maps = result.along(mode, sigmas), by_object(result.template, result.maps[mode])
    painted = [name for name, each in result.objects.items() if each["quantity"] == shown]
    traces: list[Trace] = []
    for name in objects:
        mesh, kept = sketches[name].mesh, sketches[name].kept
        values = sigmas * maps[name][kept] if name in painted else None
        style = Style(GRID, 1 if name in painted else 0.5, stroke_weight(mesh))
        traces.append(mesh_trace(mesh.moved_to(moved[name].points[kept]), style, values=values))
        if shown == "diracs":
            traces += _strokes(*result.strokes(mode, name), sigmas)
    scale = None
    if painted:
        end = 2 * reach(np.concatenate([maps[name] for name in painted]))
        ticks = f"−{figures(end)}", "0", f"+{figures(end)}"
        scale = ColourScale(TITLES[shown], -end, end, SIGNED_SCALE, ticks)
    description = f"Texture mode {mode + 1} at {sigmas:+} standard deviations"
    return scene(all_points(meshes_of(sketches)), {"texture": traces}, description, scale=scale)


def _strokes(ends: np.ndarray, signs: np.ndarray, sigmas: int) -> list[Trace]:
    sides = {FEWER: ends[signs * sigmas < 0], MORE: ends[signs * sigmas > 0]}
    return [
        mesh_trace(segments(own[:, 0], own[:, 1]), Style(colour, weight=1.6))
        for colour, own in sides.items()
        if len(own)
    ]


def _charts(result: TextureResult, view: View) -> Charts:
    modes, explained = list(mode_options(result).values()), result.explained[:50]
    across, up = first_two(result.scores[:, : len(modes)])
    dots = Dots(across, up, names_of(result.subjects), result.subjects)
    traces = coloured(dots, view.choice("modes-colour", colour_options(view)))
    frame = axes(modes[0], "".join(modes[1:2]), yaxis={"scaleanchor": "x"})
    hover = "Mode %{x}: %{y:.1%}<extra></extra>"
    each = bars(np.arange(1, len(explained) + 1), explained, ACCENT, hovertemplate=hover)
    scales: dict[str, Any] = {
        "xaxis": whole_ticks(len(explained)) | {"showgrid": False},
        "yaxis": {"tickformat": ".0%"},
    }
    return {
        "texture-scores": Chart(
            "Texture scores",
            {"data": traces, "layout": with_legend(frame, len(traces))},
            "A score is a share of the norm of the whole shape.",
        ),
        "texture-variance": Chart(
            "Variance of each texture mode",
            {"data": [each], "layout": axes("Mode", "Share of the variance", **scales)},
        ),
    }


FORM = Form("texture", ["texture"])
TEXTURE = Question("texture", TextureResult, FORM, _answer, _charts)
