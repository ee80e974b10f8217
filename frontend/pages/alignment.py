"""A checked cohort, overlaid before and after alignment."""

from dataclasses import dataclass
from functools import lru_cache

from dash import Dash, Patch, html
from dash.development.base_component import Component

from compute.analyses.check import CheckResult
from compute.preparation.layout import counted
from frontend.access import current_result
from frontend.overlay import Overlay, highlight, overlay, subjects_drawn
from frontend.pages import Page
from frontend.picking import connect_picker, subject_picker
from frontend.scene import connect_scene, scene, scene_view
from frontend.theme import SUBJECT, object_colour
from frontend.view import View, follow
from frontend.widgets import hint, swatch

SIDES = {"before": "Before alignment", "after": "After alignment"}
FADED = 0.3
"""The share of its opacity that the cohort keeps while one subject is picked out."""


@dataclass(frozen=True)
class Overlays:
    sides: dict[str, Overlay]
    subjects: int
    objects: list[str]
    dimension: int


def layout(result: CheckResult, _view: View) -> Component:
    drawn = _overlays(result) if len(result.after) else None
    if not drawn or not all(len(side.points) for side in drawn.sides.values()):
        return html.P("No subject can be drawn. The findings say why.", className="empty")
    picker = subject_picker("alignment-subject", result.before.names, "Pick out a subject", None)
    key = [swatch(object_colour(number), name) for number, name in enumerate(drawn.objects)]
    about = html.Div(id="alignment-about", className="key")
    rows = [
        html.Div([picker, hint(_coverage(drawn.subjects, len(result.before)))], className="row"),
        html.Div([_side(*each) for each in drawn.sides.items()], className="halves"),
        html.Div([*(key if len(key) > 1 else []), about], className="key"),
    ]
    return html.Div(rows, className="stack alignment")


def connect(app: Dash) -> None:
    connect_picker(app, "alignment-subject")
    for side in SIDES:
        connect_scene(app, f"alignment-{side}")
    outputs = [*(f"alignment-{side}.data" for side in SIDES), "alignment-about.children"]
    follow(app, ["alignment-subject"], outputs, _pick_out, at_once=False)


@lru_cache(maxsize=4)
def _overlays(result: CheckResult) -> Overlays:
    names = subjects_drawn(result.after)
    numbers = {name: number for number, name in enumerate(result.before.names)}
    first = result.after.specimens[result.after.names.index(names[0])]
    dimension = max((mesh.dimension for mesh in first.values()), default=3)
    sides = {}
    for side, cohort in zip(SIDES, (result.before, result.after), strict=True):
        places = {name: place for place, name in enumerate(cohort.names)}
        chosen = {places[name]: numbers[name] for name in names}
        sides[side] = overlay(cohort.specimens, chosen, list(first), dimension)
    return Overlays(sides, len(names), list(first), dimension)


def _side(side: str, whole: Overlay) -> Component:
    first = scene(whole.points, {"cohort": whole.traces, "picked": []}, SIDES[side])
    view = scene_view(f"alignment-{side}", first, viewpoint=side, picks="alignment-subject")
    return html.Section([html.H3(SIDES[side]), view], className="card stage-card")


def _pick_out(view: View) -> tuple[Patch, Patch, list[Component]]:
    result = current_result(CheckResult)
    subject, drawn = (
        view.one_of("alignment-subject", range(len(result.before)), None),
        _overlays(result),
    )
    name = None if subject is None else result.before.names[subject]
    before, after = Patch(), Patch()
    sides = zip((before, after), (result.before, result.after), drawn.sides.values(), strict=True)
    for patch, cohort, whole in sides:
        specimen = cohort.specimens[cohort.names.index(name)] if name in cohort.names else {}
        patch["layers"]["picked"] = highlight(specimen, drawn.dimension)
        for number, trace in enumerate(whole.traces):
            opacity = trace["opacity"] * (FADED if specimen else 1)
            patch["layers"]["cohort"][number]["opacity"] = opacity
    return before, after, [] if name is None else _about(result, name)


def _about(result: CheckResult, name: str) -> list[Component]:
    findings = [each for each in result.after.findings if each.subject == name]
    doubts = [each for each in findings if each.severity in ("warning", "error")]
    return [swatch(SUBJECT, name), *(hint(f"{each.fault} {each.repair}") for each in doubts)]


def _coverage(drawn: int, total: int) -> str:
    if drawn == total:
        return f"{counted(total, 'subject')}. Click one to pick it out."
    return f"{drawn:,} of {total:,} subjects are overlaid. The list has them all."


PAGE = Page("Alignment", ["check"], layout, connect)
