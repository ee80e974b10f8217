"""A matching under a ν that the reader places by clicking."""

from contextlib import suppress
from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component

from compute.analyses.growth_result import GrowthResult, MatchingResult
from compute.analyses.growth_settings import MOST_CENTROIDS
from compute.errors import InputError
from compute.shapes.mesh import Points
from frontend.access import current_access, current_result
from frontend.growth_charts import MATCHINGS
from frontend.growth_scenes import framed, geodesic_scene, mark_sites, pair_drawing
from frontend.pages import Page
from frontend.questions import Form, Question
from frontend.scene import Scene, connect_scene, scene, scene_view
from frontend.theme import figures, rounded
from frontend.view import View, follow
from frontend.widgets import card, hint, menu, stack, stage_card, table

SITES = "matching-sites"
FAIRNESS = "A wider or higher ν always costs less, so compare sites at one width and height."
FACTORS = {1: "As in the analysis", 0.25: "A quarter", 0.5: "Half", 2: "Twice", 4: "Four times"}
SCALED = {"growth_width": "Width of ν", "amplitude": "Height of ν"}


def layout(result: GrowthResult, view: View) -> Component:
    if not current_access().ask:
        return MATCHING.layout()
    typed = view.values.get(SITES)
    text, axes = typed if isinstance(typed, str) else "", ", ".join("xyz"[: result.source.shape[1]])
    box = dcc.Input(text, id=SITES, debounce=True, placeholder=f"{axes}; {axes}")
    fields = [
        html.Div([html.Label("Sites", htmlFor=SITES), box], className="menu"),
        *(menu(f"matching-{setting}", title, FACTORS, view) for setting, title in SCALED.items()),
        html.Div(html.Button("Remove the sites", id="matching-clear", className="button")),
    ]
    stage = scene_view("matching-pair", places="matching-click")
    sides = [stage_card(stage, name="matching-key"), MATCHING.layout()]
    return stack(
        html.Div([*fields, dcc.Store("matching-click")], className="question"),
        html.Div(sides, className="halves"),
    )


def connect(app: Dash) -> None:
    connect_scene(app, "matching-pair")
    connect_scene(app, "matching-geodesic")
    follow(app, [SITES], ["matching-pair.data", "matching-key.children"], _draw_pair)
    clicks = Input("matching-click", "data"), Input("matching-clear", "n_clicks")
    app.callback(Output(SITES, "value"), *clicks, State(SITES, "value"), prevent_initial_call=True)(
        _edit
    )


def _edit(place: object, _clicks: int, typed: object) -> str:
    if ctx.triggered_id == "matching-clear" or not isinstance(place, list):
        return ""
    extent = np.ptp(current_result(GrowthResult).source, axis=0).max()
    decimals = max(3 - int(np.floor(np.log10(extent or 1))), 0)
    site = ", ".join(f"{each:.{decimals}f}" for each in place if isinstance(each, int | float))
    return f"{typed}; {site}" if typed else site


def _sites(view: View) -> Points:
    """From text such as `1, 2; 3.5, 4`."""
    dimension, typed = current_result(GrowthResult).source.shape[1], view.values.get(SITES) or ""
    rows = [row.replace(",", " ").split() for row in str(typed).split(";") if row.strip()]
    try:
        sites = np.array(rows, float).reshape(len(rows), dimension)
    except ValueError:
        sites = np.array([np.nan])
    if not np.isfinite(sites).all() or len(sites) > MOST_CENTROIDS:
        example = ", ".join(["1.5", "-2", "0"][:dimension])
        raise InputError(
            f"Give up to {MOST_CENTROIDS} sites, each as {example}, with a ; between two."
        )
    return sites


def _settings(view: View) -> dict[str, Any]:
    parent, sites = current_result(GrowthResult), _sites(view)
    if not len(sites):
        where = "on the specimen" if sites.shape[1] == 2 else "a landmark"
        raise InputError(f"If you know where growth is, click {where} to place ν there.")
    factors = {setting: view.choice(f"matching-{setting}", FACTORS) for setting in SCALED}
    own = parent.summary["best_metric"]
    scaled = {key: rounded(own[key] * factor, 4) for key, factor in factors.items() if factor != 1}
    return {"sites": sites.tolist(), **scaled}


def _draw_pair(view: View) -> tuple[Scene, list[Component]]:
    result = current_result(GrowthResult)
    drawing = pair_drawing(result)
    with suppress(InputError):  # The answer says what is wrong with them.
        mark_sites(drawing, _sites(view), "Your sites")
    return scene(framed(result), {"pair": drawing.traces}, "The two shapes"), drawing.legend()


def _answer(result: MatchingResult, _view: View) -> Component:
    notes = [hint(note) for note in result.summary["notes"]]
    if "selective" not in result.trajectories:
        return card("No matching was found", *notes)
    drawn, drawing = geodesic_scene(result)
    others = current_result(GrowthResult).trajectories
    rows = [("Your ν", result.trajectories["selective"])]
    rows += [(TITLES[key], each) for key, each in others.items()]
    costs = table(
        ["Matching", "Action"],
        [(name, figures(each.action) + " (inexact)" * (not each.exact)) for name, each in rows],
    )
    return stack(
        stage_card(scene_view("matching-geodesic", drawn), drawing.legend()),
        card("Cost of the matching", costs, hint(FAIRNESS), *notes),
    )


TITLES = MATCHINGS | {"selective": "The most probable ν"}
FORM = Form("matching", ["matching"], also=[SITES, *(f"matching-{each}" for each in SCALED)])
MATCHING = Question("matching", MatchingResult, FORM, _answer, settings=_settings)
PAGE = Page(
    "Place ν by hand", ["growth"], layout, connect, FORM.controls, [MATCHING], offered=FORM.offered
)
