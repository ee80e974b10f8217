"""Shooting and parallel transport: each shape of the result, moving along its geodesic."""

from dash import html
from dash.development.base_component import Component

from compute.analyses.shot_result import ShotResult
from frontend.access import current_result
from frontend.morph import Morph, Stage
from frontend.pages import Page
from frontend.run_findings import run_notices
from frontend.shooting import colour_control, shot_morph
from frontend.view import View
from frontend.widgets import finding, menu, radio, stack

SHOWN, MOST_BUTTONS = "shots-shown", 5


def layout(result: ShotResult, view: View) -> Component:
    summary, titles = result.summary, {title: title for title in result.summary["shots"]}
    bench = STAGE.layout(
        view,
        html.H2("Parallel transport" if "norms" in summary else "Shooting"),
        (radio if len(titles) <= MOST_BUTTONS else menu)(SHOWN, "Show", titles, view),
        colour_control("shots", view),
    )
    return stack(*run_notices(result), finding(summary["conclusion"]), bench)


def _morph(view: View) -> Morph:
    shots = current_result(ShotResult).shots
    return shot_morph("shots", view, shots[view.choice(SHOWN, shots)], "time")


STAGE = Stage("shots", [SHOWN, "shots-colour"], _morph)
PAGE = Page("Shooting", ["transport"], layout, STAGE.connect, STAGE.controls, shape=STAGE.shape)
