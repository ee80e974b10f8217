"""Shooting and parallel transport: each shape of the result, moving along its geodesic."""

from itertools import islice

import numpy as np
from dash import html
from dash.development.base_component import Component

from compute.analyses.shot_result import ShotResult
from compute.shapes.mesh import all_points
from frontend.access import current_result
from frontend.charts import MOST_IN_LEGEND, Chart, Charts, axes, line, with_legend
from frontend.morph import Morph, Stage
from frontend.pages import Page
from frontend.run_findings import run_notices
from frontend.shooting import colour_control, shot_morph
from frontend.theme import group_colour
from frontend.view import View
from frontend.widgets import chart_cards, finding, menu, radio, stack

SHOWN, MOST_BUTTONS = "shots-shown", 5
TIMES, MOST_POINTS = 13, 500


def layout(result: ShotResult, view: View) -> Component:
    summary, titles = result.summary, {title: title for title in result.summary["shots"]}
    bench = STAGE.layout(
        view,
        html.H2("Parallel transport" if "norms" in summary else "Shooting"),
        (radio if len(titles) <= MOST_BUTTONS else menu)(SHOWN, "Show", titles, view),
        colour_control("shots", view),
    )
    return stack(
        *run_notices(result),
        finding(summary["conclusion"]),
        bench,
        chart_cards(charts(result, view)),
    )


def _morph(view: View) -> Morph:
    shots = current_result(ShotResult).shots
    return shot_morph("shots", view, shots[view.choice(SHOWN, shots)], "time")


def charts(result: ShotResult, _view: View) -> Charts:
    traces = []
    for number, (title, shot) in enumerate(islice(result.shots.items(), MOST_IN_LEGEND)):
        times, points = np.linspace(*shot.span, TIMES), all_points(shot.template)
        points = points[:: -(-len(points) // MOST_POINTS)]
        moves = shot.deformation.carry(np.multiply.outer(times, shot.momenta), points) - points
        sizes = np.sqrt((moves**2).sum(axis=2).mean(axis=1))
        traces.append(line(times, sizes, group_colour(number), title))
    figure = {"data": traces, "layout": with_legend(axes("Time", "Distance moved (data units)"))}
    caption = "From time 0, as a root mean square over the shape's points."
    return {"shots-moves": Chart("How far each shape moves", figure, caption, 20)}


STAGE = Stage("shots", [SHOWN, "shots-colour"], _morph)
PAGE = Page(
    "Shooting",
    ["transport"],
    layout,
    STAGE.connect,
    STAGE.controls,
    charts=charts,
    shape=STAGE.shape,
)
