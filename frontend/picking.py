"""Picking one subject, from a list or by a click. Only a reader who may see its shape can."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash import ClientsideFunction, Dash, Input, State, dcc, html

from frontend.access import current_access
from frontend.view import View


def subject_picker(
    name: str, subjects: Sequence[str], nobody: str, first: int | None
) -> html.Div | None:
    """Its value is a subject's number, or None, which it shows as `nobody`."""
    if not current_access().disclosure.shapes:
        return None
    options: Any = [{"label": subject, "value": number} for number, subject in enumerate(subjects)]
    menu = dcc.Dropdown(options, first, id=name, placeholder=nobody)
    steps = [
        html.Button(sign, id=f"{name}-{way}", className="button", **_called(f"{way} subject"))
        for sign, way in (("←", "previous"), ("→", "next"))
    ]
    return html.Div([menu, *steps], className="picker", role="group", **_called("Subject"))


def connect_picker(app: Dash, name: str, charts: Iterable[str] = ()) -> None:
    """A click in one of the `charts` picks the subject whose number is the point's `customdata`."""
    steps = Input(f"{name}-previous", "n_clicks"), Input(f"{name}-next", "n_clicks")
    now = State(name, "id"), State(name, "value"), State(name, "options")
    step, pick = ClientsideFunction("picking", "step"), ClientsideFunction("picking", "pick")
    app.clientside_callback(step, *steps, *now, prevent_initial_call=True)
    for chart in charts:
        ends = Input(chart, "clickData"), State(name, "id", allow_optional=True)
        app.clientside_callback(pick, *ends, prevent_initial_call=True)


def chosen_subject(view: View, picker: str, count: int) -> int | None:
    return view.one_of(picker, range(count), None) if current_access().disclosure.shapes else None


def click_hint() -> str:
    return "Click a point to see that subject." if current_access().disclosure.shapes else ""


def _called(label: str) -> dict[str, Any]:
    return {"aria-label": label.capitalize()}
