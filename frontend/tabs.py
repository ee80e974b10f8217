"""The frame around every page: its tabs, the reader's view, and saving what is on stage."""

import logging
from typing import Any

import flask
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, set_props
from dash.development.base_component import Component
from werkzeug.exceptions import HTTPException

from compute.analyses.results import Result
from compute.errors import AnatlasError
from frontend.access import current_result
from frontend.pages import all_pages, offered_pages
from frontend.saving import Download, shape_download
from frontend.view import WHILE_BUSY, View

UNEXPECTED = "This view could not be drawn. Reload the page; the server's log has the cause."


def shell() -> html.Div:
    parts = [
        *map(dcc.Store, ("address", "view", "staged")),
        dcc.Download("shape-file"),
        html.Progress(id="busy", title="Loading"),
        html.P(id="fault", className="notice error", role="alert", hidden=True),
        html.Nav(id="tabs", className="tabs"),
        html.Div(id="page"),
    ]
    return html.Div(parts, className="result")


def connect(app: Dash) -> None:
    def in_browser(function: str, *ends: Any, at_once: bool = False) -> None:
        script = ClientsideFunction("address", function)
        app.clientside_callback(script, *ends, prevent_initial_call=not at_once)

    in_browser("open", Output("address", "data"), Input("address", "id"), at_once=True)
    outputs = Output("tabs", "children"), Output("page", "children"), Output("fault", "hidden")
    app.callback(*outputs, Input("address", "data"), running=WHILE_BUSY)(open_tab)
    saving = Output("shape-file", "data"), Input("staged", "data")
    app.callback(*saving, prevent_initial_call=True, running=WHILE_BUSY)(save_shape)
    for page in all_pages().values():
        page.connect(app)
        for question in page.questions:
            question.connect(app)
    for control in sorted({control for page in all_pages().values() for control in page.controls}):
        in_browser("note", Input(control, "value"), State(control, "id"))


def open_tab(sent: object) -> tuple[list[html.A], Component, bool]:
    address, pages = View.sent(sent), offered_pages()
    if not pages:
        return [], html.P("This kind of result has no page.", className="empty"), True
    chosen = address.choice("tab", pages)
    links = [_link(name, name == chosen) for name in pages] if len(pages) > 1 else []
    view = View.sent(address.values.get("view"))
    return links, pages[chosen].layout(current_result(Result), view), True


def save_shape(sent: object) -> Download:
    request, pages = View.sent(sent), offered_pages()
    tab, time = request.one_of("tab", pages, None), request.values.get("time", 1)
    shape = pages[tab].shape if tab else None
    if not (shape and isinstance(time, int | float) and 0 <= time <= 1):
        flask.abort(400)
    return shape_download(shape(View.sent(request.values.get("view")), time))


def show_fault(error: Exception) -> None:
    """Say that a callback failed. Otherwise the page would keep the old view in silence."""
    if isinstance(error, HTTPException):
        raise error
    logging.getLogger(__name__).error("A result's page failed", exc_info=error)
    # An AnatlasError's own message names folders of the server.
    unreadable = isinstance(error, AnatlasError | OSError)
    message = "This result's files cannot be read. Run it again." if unreadable else UNEXPECTED
    set_props("fault", {"children": message, "hidden": False})


def _link(name: str, current: bool) -> html.A:
    marks: dict = {"aria-current": "page"} if current else {}
    return html.A(all_pages()[name].title, href=f"#{name}", **marks)
