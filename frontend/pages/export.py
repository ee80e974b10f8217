"""Everything that leaves the page: shapes, figures, tables, the whole result and its methods."""

from collections.abc import Callable, Mapping
from pathlib import Path

from dash import ClientsideFunction, Dash, Input, State, dcc, html
from dash.development.base_component import Component

from compute.analyses.results import Result
from frontend.access import Access, current_access, current_result
from frontend.charts import Charts
from frontend.pages import ATLASES, Page, offered_pages
from frontend.saving import Download, download
from frontend.sheets import methods_of, tables_of
from frontend.view import View, follow
from frontend.widgets import card, chart, hint, menu, panels

FORMATS = ("png", "svg")


def layout(_result: Result, view: View) -> Component:
    files = [dcc.Download(f"export-{kind}-file") for kind in ("table", "methods")]
    cards = panels(_shape(), _tables(view), _archive())
    wide = html.Div([_figures(view), _methods(view)], className="halves")
    return html.Div([cards, wide, *files], className="stack")


def connect(app: Dash) -> None:
    def in_browser(function: str, *ends: Input | State) -> None:
        app.clientside_callback(
            ClientsideFunction("scene", function), *ends, prevent_initial_call=True
        )

    def on_click(kind: str, controls: list[str], save: Callable[[View], Download]) -> None:
        ends = [Input(f"export-{kind}-save", "n_clicks")]
        follow(
            app,
            [],
            [f"export-{kind}-file.data"],
            lambda view: [save(view)],
            also=ends,
            states=controls,
            at_once=False,
        )

    in_browser("saveShape", Input("export-shape", "n_clicks"))
    buttons = [Input(f"export-{each}", "n_clicks") for each in FORMATS]
    in_browser("saveFigure", *buttons, State("export-figure", "value"))
    follow(app, ["export-figure"], ["export-preview.figure"], _preview, at_once=False)
    on_click("table", ["export-table"], _save_table)
    on_click("methods", [], _save_methods)


def _results(view: View) -> list[Result]:
    """The result, and the answer that each tab last showed."""
    answers = (
        question.existing(view) for page in offered_pages().values() for question in page.questions
    )
    return [current_result(Result), *filter(None, answers)]


def _charts(view: View) -> Charts:
    result, charts = current_result(Result), Charts()
    for page in offered_pages().values():
        charts |= page.charts(result, view)
        for question in page.questions:
            if answer := question.existing(view):
                charts |= question.charts(answer, view)
    return charts


def _button(name: str, text: str) -> html.Button:
    return html.Button(text, id=name, className="button")


def _shape() -> Component | None:
    if not any(page.shape for page in offered_pages().values()):
        return None
    return card(
        "Shape",
        hint(
            "The shape that was last on screen, with its slider's position and its colours, as VTK."
        ),
        html.Div(_button("export-shape", "Save the shape")),
    )


def _writers(view: View) -> Mapping[str, Callable[[Path], object]]:
    return {name: write for result in _results(view) for name, write in tables_of(result).items()}


def _tables(view: View) -> Component:
    options = {name: name.replace("_", " ") for name in _writers(view)}
    return card(
        "Tables",
        menu("export-table", "Table", options, view),
        html.Div(_button("export-table-save", "Save as CSV")),
    )


def _save_table(view: View) -> Download:
    writers = _writers(view)
    name = view.choice("export-table", writers)
    return download(name, lambda folder: writers[name](folder / "table.csv"))


def _archive() -> Component | None:
    if not (url := current_access().archive_url):
        return None
    return card(
        "The whole result",
        hint("Every array, shape and setting, in files that ParaView, 3D Slicer and R open."),
        html.Div(html.A("Save as a zip", href=url, download="", className="button")),
    )


def _figures(view: View) -> Component:
    charts = _charts(view)
    choice = menu(
        "export-figure", "Figure", {name: each.title for name, each in charts.items()}, view
    )
    buttons = [_button(f"export-{each}", f"Save as {each.upper()}") for each in FORMATS]
    figure = charts[view.choice("export-figure", charts)].figure
    return card(
        "Figures",
        html.Div([choice, *buttons], className="row figure-choice"),
        chart("export-preview", figure, rems=24),
        hint(
            "A tab's figures appear here once it has been opened. Under each shape is Save picture."
        ),
    )


def _preview(view: View) -> list[dict]:
    charts = _charts(view)
    return [charts[view.choice("export-figure", charts)].figure]


def _methods(view: View) -> Component | None:
    if not (text := methods_of(_results(view))):
        return None
    words = html.P(text, id="export-methods", className="message prose")
    return card("Methods", words, html.Div(_button("export-methods-save", "Save as text")))


def _save_methods(view: View) -> Download:
    text = methods_of(_results(view))
    return download("methods", lambda folder: (folder / "methods.txt").write_text(text, "utf-8"))


def _offered(access: Access) -> bool:
    return access.disclosure.downloads


PAGE = Page(
    "Export",
    [*ATLASES, "register", "growth", "sparsity", "trajectory", "transport"],
    layout,
    connect,
    ["export-figure"],
    offered=_offered,
)
