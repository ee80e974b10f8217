"""The controls and panels that pages share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import flask
from dash import Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component

from frontend.theme import CONFIG, object_colour

WHILE_BUSY = [(Output("busy", "hidden"), False, True)]
"""For `running`, in callbacks that the reader waits for."""


def subject_picker(name: str, subjects: Sequence[str], nobody: str, first: int | None) -> html.Div:
    """Its value is a subject's number, or None, which it shows as `nobody`."""
    options: Any = [{"label": subject, "value": number} for number, subject in enumerate(subjects)]
    menu = dcc.Dropdown(options, first, id=name, placeholder=nobody)
    steps = [
        html.Button(sign, id=f"{name}-{way}", className="button", **_called(f"{way} subject"))
        for sign, way in (("←", "previous"), ("→", "next"))
    ]
    count = dcc.Store(f"{name}-count", data=len(subjects))
    return html.Div([menu, *steps, count], className="picker", role="group", **_called("Subject"))


def connect_picker(app: Dash, name: str) -> None:
    @app.callback(
        Output(name, "value"),
        Input(f"{name}-previous", "n_clicks"),
        Input(f"{name}-next", "n_clicks"),
        State(name, "value"),
        State(f"{name}-count", "data"),
        prevent_initial_call=True,
    )
    def step(_previous: int, _next: int, subject: int | None, count: int) -> int:
        if ctx.triggered_id == f"{name}-next":
            return 0 if subject is None else (subject + 1) % count
        return ((subject or 0) - 1) % count


def picked(value: object, count: int) -> int | None:
    """A picker's value as the browser sent it, once it is known to be one of `count` subjects."""
    if value is None or (type(value) is int and 0 <= value < count):
        return value
    flask.abort(400)


def object_switches(name: str, objects: Iterable[str]) -> html.Fieldset:
    """Its value lists the objects to show. It is also the key to their colours."""
    names = list(objects)
    options: Any = [
        {"label": swatch(object_colour(number), each), "value": each}
        for number, each in enumerate(names)
    ]
    switches = dcc.Checklist(options, names, id=name, className="objects")
    return html.Fieldset([html.Legend("Objects"), switches], hidden=len(names) < 2)


def swatch(colour: str, meaning: str) -> html.Span:
    return html.Span([html.I(style={"background": colour}), meaning], className="swatch")


def facts(entries: Mapping[str, str]) -> html.Dl:
    pairs = [(html.Dt(term), html.Dd(value)) for term, value in entries.items()]
    return html.Dl([part for pair in pairs for part in pair], className="facts")


def card(title: str, *parts: Component) -> html.Section:
    return html.Section([html.H2(title), *parts], className="card stack")


def hint(text: str) -> html.P:
    return html.P(text, className="hint")


def chart(name: str, figure: dict[str, Any]) -> dcc.Graph:
    config: Any = CONFIG
    return dcc.Graph(name, figure=figure, config=config, responsive=True, style={"height": "17rem"})


def _called(label: str) -> dict[str, Any]:
    return {"aria-label": label.capitalize()}
