"""A geodesic regression: the shape at any age, and how near each observation lies to it."""

from dataclasses import replace

import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.trajectory import TrajectoryResult
from frontend.access import current_access, current_result
from frontend.charts import Chart, Charts, Dots, axes, with_legend
from frontend.morph import Morph, Stage
from frontend.pages import Page
from frontend.picking import chosen_subject, click_hint, connect_picker, subject_picker
from frontend.run_findings import run_notices
from frontend.shooting import READINGS, colour_control, shot_morph
from frontend.subjects import subject_names
from frontend.theme import ACCENT, GREY, figures
from frontend.view import View
from frontend.widgets import chart_cards, finding, hint, stack

SUBJECT, DISTANCES = "trajectory-subject", "trajectory-distances"


def layout(result: TrajectoryResult, view: View) -> Component:
    subject = chosen_subject(view, SUBJECT, len(result.values))
    bench = STAGE.layout(
        view,
        html.H2(f"Shape by {result.variable}"),
        subject_picker(SUBJECT, subject_names(), "Overlay a subject", subject),
        colour_control("trajectory", view),
        hint("The slider is even in the logarithm.") if result.logarithm else None,
    )
    caveat = "This describes the shapes that were fitted. It is no test, and no forecast."
    return stack(
        *run_notices(result),
        finding(result.conclusion, caveat),
        bench,
        chart_cards(charts(result, view)),
    )


def connect(app: Dash) -> None:
    STAGE.connect(app)
    connect_picker(app, SUBJECT, [DISTANCES])


def _morph(view: View) -> Morph:
    result = current_result(TrajectoryResult)
    morph = shot_morph("trajectory", view, result.shot, result.variable, result.value_at)
    if (subject := chosen_subject(view, SUBJECT, len(result.values))) is None:
        return morph
    morph, value = replace(morph, over=result.targets[subject]), result.values[subject]
    if not current_access().disclosure.covariates:
        return morph
    values = [*map(result.value_at, np.linspace(*result.shot.span, READINGS))]
    player = replace(morph.player, at=float(np.interp(value, values, np.linspace(0, 1, READINGS))))
    seen = f"The subject was observed at {result.variable} {figures(value, 4)}."
    return replace(morph, player=player, notes=[seen])


def charts(result: TrajectoryResult, _view: View) -> Charts:
    if not current_access().disclosure.covariates:
        return {}
    numbers, distances = np.arange(len(result.values)), result.summary["distances"]
    traces = [
        Dots(result.values, np.array(distances[key]), subject_names(), numbers).trace(
            mark, name=name
        )
        for key, name, mark in (
            ("before", "From the template", {"color": GREY, "symbol": "circle-open"}),
            ("after", "From the trajectory", {"color": ACCENT}),
        )
    ]
    scale = {"type": "log", "minorloglabels": "complete"} if result.logarithm else {}
    from_zero = {"rangemode": "tozero"}
    frame = axes(result.variable, "Mean distance (data units)", xaxis=scale, yaxis=from_zero)
    caption = f"A trend in what remains is change that one geodesic cannot follow. {click_hint()}"
    figure = {"data": traces, "layout": with_legend(frame)}
    return {DISTANCES: Chart("Distance to each observation", figure, caption, 20)}


STAGE = Stage("trajectory", [SUBJECT, "trajectory-colour"], _morph)
PAGE = Page(
    "Trajectory", ["trajectory"], layout, connect, STAGE.controls, charts=charts, shape=STAGE.shape
)
