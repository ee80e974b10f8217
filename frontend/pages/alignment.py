"""A checked cohort, overlaid before and after alignment."""

from functools import lru_cache

from dash import Dash, Input, Output, Patch, html
from dash.development.base_component import Component

from compute.analyses.check import CheckResult
from compute.preparation.layout import counted
from compute.shapes.cohort import Cohort
from frontend.access import current_result
from frontend.overlay import highlight, overlay, subjects_drawn
from frontend.pages import Page
from frontend.scene import connect_scene, scene, scene_view
from frontend.theme import SUBJECT, object_colour
from frontend.widgets import WHILE_BUSY, connect_picker, hint, picked, subject_picker, swatch

SIDES = {"before": "Before alignment", "after": "After alignment"}


@lru_cache(maxsize=4)
def layout(result: CheckResult) -> Component:
    drawn = subjects_drawn(result.after)
    if not drawn:
        return html.P("No subject can be drawn. The findings say why.", className="empty")
    objects = list(result.after.specimens[result.after.names.index(drawn[0])])
    key = [swatch(object_colour(number), name) for number, name in enumerate(objects)]
    picker = subject_picker("alignment-subject", result.before.names, "Pick out a subject", None)
    heading = [picker, hint(_coverage(len(drawn), len(result.before)))]
    rows = [
        html.Div(heading, className="row"),
        html.Div([_side(result, side, drawn, objects) for side in SIDES], className="halves"),
        html.Div(key if len(key) > 1 else [], className="key"),
        html.Div(id="alignment-about", className="key"),
    ]
    return html.Div(rows, className="stack alignment")


def connect(app: Dash) -> None:
    connect_picker(app, "alignment-subject")
    for side in SIDES:
        connect_scene(app, f"alignment-{side}")
    app.callback(
        *(Output(f"alignment-{side}", "data") for side in SIDES),
        Output("alignment-about", "children"),
        Input("alignment-subject", "value"),
        prevent_initial_call=True,
        running=WHILE_BUSY,
    )(_pick_out)


def _side(result: CheckResult, side: str, drawn: list[str], objects: list[str]) -> Component:
    cohort: Cohort = getattr(result, side)
    places, numbers = _places(cohort), _places(result.before)
    chosen = {places[name]: numbers[name] for name in drawn}
    whole = overlay(cohort.specimens, chosen, objects, _dimension(result))
    view: Component = html.P("Nothing here can be drawn.", className="empty")
    if len(whole.points):
        first = scene(whole.points, {"cohort": whole.traces, "picked": []}, SIDES[side])
        view = scene_view(f"alignment-{side}", first, picks="alignment-subject")
    return html.Section([html.H3(SIDES[side]), view], className="card stage-card")


def _pick_out(value: object) -> tuple[Patch, Patch, list[Component]]:
    result = current_result(CheckResult)
    subject = picked(value, len(result.before))
    name = None if subject is None else result.before.names[subject]
    before, after = Patch(), Patch()
    for patch, cohort in ((before, result.before), (after, result.after)):
        specimen = cohort.specimens[cohort.names.index(name)] if name in cohort.names else {}
        patch["layers"]["picked"] = highlight(specimen, _dimension(result))
    return before, after, [] if name is None else _about(result, name)


def _about(result: CheckResult, name: str) -> list[Component]:
    findings = [each for each in result.after.findings if each.subject == name]
    doubts = [each for each in findings if each.severity in ("warning", "error")]
    return [swatch(SUBJECT, name), *(hint(f"{each.fault} {each.repair}") for each in doubts)]


def _coverage(drawn: int, total: int) -> str:
    if drawn == total:
        return f"{counted(total, 'subject')}. Click one to pick it out."
    return f"{drawn:,} of {total:,} subjects are overlaid. Any of them all can be picked out."


def _places(cohort: Cohort) -> dict[str, int]:
    return {name: place for place, name in enumerate(cohort.names)}


@lru_cache(maxsize=8)
def _dimension(result: CheckResult) -> int:
    specimen = result.after.specimens[result.after.names.index(subjects_drawn(result.after)[0])]
    return max((mesh.dimension for mesh in specimen.values()), default=3)


PAGE = Page("Alignment", CheckResult, layout, connect)
