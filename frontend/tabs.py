"""The frame around every page. The address's fragment names the tab, so that a link reopens it."""

import logging
from importlib import import_module

from dash import Dash, Input, Output, dcc, html, set_props
from dash.development.base_component import Component
from werkzeug.exceptions import HTTPException

from compute.analyses.results import Result
from compute.errors import AnatlasError
from frontend.access import current_result
from frontend.pages import Page
from frontend.widgets import WHILE_BUSY

NAMES = (
    "alignment",
    "template",
)
"""The modules of `frontend.pages`, in the order of their tabs."""

PAGES: dict[str, Page] = {name: import_module(f"frontend.pages.{name}").PAGE for name in NAMES}
UNEXPECTED = "This view could not be drawn. Reload the page; the server's log has the cause."


def shell() -> html.Div:
    parts = [
        dcc.Location("address"),
        html.Progress(id="busy", title="Loading"),
        html.P(id="fault", className="notice error", role="alert", hidden=True),
        html.Nav(id="tabs", className="tabs"),
        html.Main(id="page"),
    ]
    return html.Div(parts, className="result")


def connect(app: Dash) -> None:
    outputs = Output("tabs", "children"), Output("page", "children")
    app.callback(*outputs, Input("address", "hash"), running=WHILE_BUSY)(open_tab)
    for page in PAGES.values():
        page.connect(app)


def open_tab(fragment: str | None) -> tuple[list[html.A], Component]:
    result = current_result(Result)
    names = [name for name, page in PAGES.items() if isinstance(result, page.shows)]
    if not names:
        return [], html.P("This kind of result has no page.", className="empty")
    chosen = next((name for name in names if f"#{name}" == fragment), names[0])
    links = [_link(name, name == chosen) for name in names] if len(names) > 1 else []
    return links, PAGES[chosen].layout(result)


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
    return html.A(PAGES[name].title, href=f"#{name}", **marks)
