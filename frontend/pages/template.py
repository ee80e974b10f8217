"""The template of a fit, its deformation onto each subject, and how well the fit went."""

import numpy as np
from dash import Dash, Patch, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.preparation.layout import counted
from compute.shapes.mesh import all_points
from frontend.access import current_result
from frontend.charts import Chart, Charts
from frontend.fit_charts import convergence_chart, distance_chart, rank_of, rise_hint, subject_marks
from frontend.fit_scene import FitView, fit_scene, fit_shape
from frontend.pages import Page
from frontend.picking import chosen_subject, click_hint, connect_picker, subject_picker
from frontend.run_findings import run_notices
from frontend.saving import Shape
from frontend.scene import Scene, connect_scene, scene_view
from frontend.subjects import subject_names
from frontend.theme import figures
from frontend.view import View, follow
from frontend.widgets import (
    OBJECTS,
    chart_cards,
    facts,
    hint,
    object_switches,
    radio,
    shown_objects,
    stack,
    switch,
    workbench,
)

SUBJECT = "template-subject"
CONTROLS = (SUBJECT, "template-shown", "template-momenta", OBJECTS)
SHOWN = {"overlay": "Subject overlaid", "residual": "Residual as colour"}


def layout(result: FitResult, view: View) -> Component:
    bench = workbench(
        scene_view("template-scene", saves="template"),
        "template-key",
        html.H2("Template"),
        subject_picker(SUBJECT, subject_names(), "Choose a subject", _subject(result, view)),
        html.Div(radio("template-shown", "Show", SHOWN, view), id="template-shown-set"),
        switch("template-momenta", "Control points and momenta", view),
        object_switches(result.template, view),
        html.Div(id="template-about", className="stack tight"),
    )
    return stack(*run_notices(result), bench, chart_cards(charts(result, view)))


def connect(app: Dash) -> None:
    connect_scene(app, "template-scene")
    connect_picker(app, SUBJECT, ["template-distances"])
    outputs = [
        "template-scene.data",
        "template-key.children",
        "template-about.children",
        "template-shown-set.hidden",
        "template-distances.figure",
    ]
    follow(app, CONTROLS, outputs, _redraw)


def charts(result: FitResult, _view: View) -> Charts:
    summary, distances = result.summary, result.summary["distances"]
    before, after = (figures(np.mean(distances[key])) for key in ("before", "after"))
    return {
        "template-distances": Chart(
            "Distance to each subject",
            distance_chart(distances, subject_names()),
            f"The mean distance fell from {before} to {after} data units. {click_hint()}",
        ),
        "template-convergence": Chart(
            "Convergence",
            convergence_chart(summary["trace"]),
            f"{summary['stop_message']} After {counted(summary['iterations'], 'iteration')} it is "
            f"{figures(summary['objective'])}: the mismatch that remains "
            f"({figures(summary['attachment'])}) plus the cost of the deformations "
            f"({figures(summary['regularity'])}). {rise_hint(summary['trace'])}",
        ),
    }


def _subject(result: FitResult, view: View) -> int | None:
    count = len(result.targets)
    return chosen_subject(View({SUBJECT: 0, **view.values}) if count == 1 else view, SUBJECT, count)


def _fit_view(result: FitResult, view: View) -> FitView:
    return FitView(
        shown_objects(result.template, view),
        _subject(result, view),
        view.choice("template-shown", SHOWN) == "residual",
        bool(view.some_of("template-momenta", ["on"])),
    )


def _redraw(view: View) -> tuple[Scene, list[Component], list[Component], bool, Patch]:
    result = current_result(FitResult)
    shown = _fit_view(result, view)
    subject, (scene, drawing) = shown.subject, fit_scene(result, shown)
    about = _about_template(result) if subject is None else _about_subject(result, subject)
    marks = Patch()
    marks["layout"]["shapes"] = subject_marks(result.summary["distances"], subject)
    return scene, drawing.legend(), about, subject is None, marks


def _shape(view: View, time: float) -> Shape:
    result = current_result(FitResult)
    return fit_shape(result, _fit_view(result, view), time)


def _about_template(result: FitResult) -> list[Component]:
    points = all_points(result.template)
    entries = {
        "Subjects": f"{len(result.targets):,}",
        "Points": f"{len(points):,}",
        "Extent": " × ".join(map(figures, np.ptp(points, axis=0))),
        "Control points": f"{len(result.control_points):,}",
        "Deformation width": figures(result.deformation.width),
    }
    return [facts(entries), hint("Lengths are in the data's units.")]


def _about_subject(result: FitResult, subject: int) -> list[Component]:
    distances = result.summary["distances"]
    entries = {
        "From the template": figures(distances["before"][subject]),
        "From its fit": figures(distances["after"][subject]),
    }
    if len(result.targets) > 1:
        entries["Rank, worst first"] = f"{rank_of(distances, subject):,} of {len(result.targets):,}"
    return [html.H3("Mean distance (data units)"), facts(entries)]


PAGE = Page(
    "Template",
    ["atlas", "preview", "register", "trajectory"],
    layout,
    connect,
    CONTROLS,
    charts=charts,
    shape=_shape,
)
