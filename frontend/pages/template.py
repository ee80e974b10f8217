"""The template of a fit, its deformation onto each subject, and how well the fit went."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output, Patch, dcc, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.preparation.layout import counted
from compute.shapes.mesh import all_points
from frontend.access import current_result
from frontend.fit_charts import convergence_chart, distance_chart, rank_of, subject_marks
from frontend.fit_scene import View, fit_scene
from frontend.pages import Page
from frontend.scene import Scene, connect_scene, scene_view
from frontend.theme import figures
from frontend.widgets import (
    WHILE_BUSY,
    card,
    chart,
    connect_picker,
    facts,
    hint,
    object_switches,
    picked,
    subject_picker,
    swatch,
)

SHOWN = {"overlay": "Subject overlaid", "residual": "Residual as colour"}


def layout(result: FitResult) -> Component:
    stage = [scene_view("template-scene"), html.Div(id="template-key", className="key")]
    top = [html.Div(stage, className="card stage-card"), _controls(result)]
    rows = [
        None if result.summary["converged"] else _verdict(result.summary),
        html.Div(top, className="columns workbench"),
        html.Div([_distances(result), _convergence(result.summary)], className="halves"),
    ]
    return html.Div(rows, className="stack")


def connect(app: Dash) -> None:
    connect_scene(app, "template-scene")
    connect_picker(app, "template-subject")
    app.callback(
        Output("template-scene", "data"),
        Output("template-key", "children"),
        Output("template-about", "children"),
        Output("template-shown-set", "hidden"),
        Output("template-distances", "figure"),
        Input("template-subject", "value"),
        Input("template-shown", "value"),
        Input("template-momenta", "value"),
        Input("template-objects", "value"),
        running=WHILE_BUSY,
    )(_redraw)
    app.callback(
        Output("template-subject", "value", allow_duplicate=True),
        Input("template-distances", "clickData"),
        prevent_initial_call=True,
    )(lambda click: click["points"][0]["customdata"])


def _redraw(
    value: object, shown: str, momenta: list[str], objects: list[str]
) -> tuple[Scene, list[Component], list[Component], bool, Patch]:
    result = current_result(FitResult)
    subject = picked(value, len(result.targets))
    scene, drawing = fit_scene(result, View(objects, subject, shown == "residual", bool(momenta)))
    key = [*(swatch(*each) for each in drawing.key.items()), *map(hint, drawing.notes)]
    about = _about_template(result) if subject is None else _about_subject(result, subject)
    marks = Patch()
    marks["layout"]["shapes"] = subject_marks(result.summary["distances"], subject)
    return scene, key, about, subject is None, marks


def _controls(result: FitResult) -> Component:
    names = result.cohort.names
    first = 0 if len(names) == 1 else None
    shown = dcc.RadioItems(SHOWN, "overlay", id="template-shown")
    switches = [
        html.Fieldset([html.Legend("Show", className="unseen"), shown], id="template-shown-set"),
        dcc.Checklist({"on": "Control points and momenta"}, [], id="template-momenta"),
    ]
    return card(
        "Template",
        subject_picker("template-subject", names, "Choose a subject", first),
        html.Div(switches),
        object_switches("template-objects", result.template),
        html.Div(id="template-about", className="stack"),
    )


def _about_template(result: FitResult) -> list[Component]:
    points = all_points(result.template)
    entries = {
        "Subjects": f"{len(result.targets):,}",
        "Points": f"{len(points):,}",
        "Extent": " × ".join(map(figures, np.ptp(points, axis=0))),
        "Control points": f"{len(result.control_points):,}",
        "Deformation width": figures(result.deformation.width),
    }
    advice = "Lengths are in the data's units. Choose a subject to play the deformation onto it."
    return [facts(entries), hint(advice)]


def _about_subject(result: FitResult, subject: int) -> list[Component]:
    distances = result.summary["distances"]
    entries = {
        "From the template": figures(distances["before"][subject]),
        "From its fit": figures(distances["after"][subject]),
    }
    if len(result.targets) > 1:
        entries["Rank, worst first"] = f"{rank_of(distances, subject):,} of {len(result.targets):,}"
    return [html.H3("Mean distance (data units)"), facts(entries)]


def _distances(result: FitResult) -> Component:
    distances = result.summary["distances"]
    before, after = (figures(np.mean(distances[key])) for key in ("before", "after"))
    return card(
        "Distance to each subject",
        html.P(f"The mean distance fell from {before} to {after} data units."),
        chart("template-distances", distance_chart(distances, result.cohort.names)),
        hint("Click a point to see that subject's fit."),
    )


def _convergence(summary: dict[str, Any]) -> Component:
    return card(
        "Convergence",
        _verdict(summary),
        chart("template-convergence", convergence_chart(summary["trace"])),
        hint(
            f"After {counted(summary['iterations'], 'iteration')} the objective is "
            f"{figures(summary['objective'])}: the mismatch that remains "
            f"({figures(summary['attachment'])}) plus the cost of the deformations "
            f"({figures(summary['regularity'])})."
        ),
    )


def _verdict(summary: dict[str, Any]) -> Component:
    return html.P(
        summary["stop_message"], className="" if summary["converged"] else "notice warning"
    )


PAGE = Page("Template", FitResult, layout, connect)
