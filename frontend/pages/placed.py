"""New specimens that were placed in the frozen atlas."""

import flask
import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.place import PlaceResult
from compute.errors import AnatlasError
from frontend.access import Access, Child, current_access, current_result
from frontend.charts import Chart, Charts, Dots, axes, first_two, with_legend
from frontend.columns import colour_options, coloured
from frontend.morph import Morph, Stage, fit_morph
from frontend.pages import Page
from frontend.pages.modes import MODES
from frontend.picking import chosen_subject, connect_picker, subject_picker
from frontend.questions import Form, Question
from frontend.subjects import names_of, shown_names
from frontend.theme import INK, figures
from frontend.view import View
from frontend.widgets import card, chart_cards, finding, hint, menu, notice, stack, table

PICKED, BATCH = "placed-specimen", "placed-batch"
MOST_LISTED, MOST_DOUBTS = 200, 10
ABOUT = "A new specimen is aligned, fitted, scored and classified. The atlas stays as it is."


def layout(_atlas: FitResult, view: View) -> Component:
    refusal, url, batches = _place_again(), current_access().placing_url, FORM.children()
    link = html.A("Place new specimens", href=url, target="_top", className="button primary")
    options = {child.key: f"Batch {len(batches) - place}" for place, child in enumerate(batches)}
    top = html.Div([link, hint(ABOUT)], className="row") if url else None
    if not batches:
        return stack(top, refusal)
    choice = html.Div(
        menu(BATCH, "Show", options, view), className="question", hidden=len(batches) < 2
    )
    return stack(top, refusal, choice, PLACE.layout())


def _place_again() -> Component | None:
    try:
        if again := current_access().place_again:
            again()
    except AnatlasError as refusal:
        return notice(f"The groups were edited, so some specimens must be placed again. {refusal}")
    return None


def connect(app: Dash) -> None:
    STAGE.connect(app)
    connect_picker(app, PICKED, ["place-scores"])


class Batches(Form):
    """Specimens are uploaded elsewhere, so this only chooses among the batches that exist."""

    asks = False

    def closest(self, view: View, analysis: str) -> Child | None:
        batches = {child.key: child for child in self.children()}
        return batches[view.choice(BATCH, batches)] if batches else None

    def offered(self, access: Access) -> bool:
        return bool(access.placing_url or self.children())


def _names(result: PlaceResult) -> list[str]:
    return shown_names(result.names, "New specimen")


def _morph(view: View) -> Morph:
    if not current_access().disclosure.shapes:
        flask.abort(403)
    result = PLACE.result(view)
    number = chosen_subject(view, PICKED, len(result.momenta)) or 0
    atlas, stem = current_result(FitResult), f"placed_{number + 1:04}"
    return fit_morph(atlas, stem, result.momenta[number], result.targets[number])


def _answer(result: PlaceResult, view: View) -> Component:
    names = _names(result)
    picker = subject_picker(PICKED, names, names[0], chosen_subject(view, PICKED, len(names)) or 0)
    bench = STAGE.layout(view, html.H2("Fit of a new specimen"), picker) if picker else None
    charts = chart_cards(_charts(result, view), _listing(result))
    return stack(finding(result.conclusion, *result.notes, *_doubts(result)), bench, charts)


def _doubts(result: PlaceResult) -> list[str]:
    found = result.findings if current_access().disclosure.names else []
    grave = [each for each in found if each.severity in ("warning", "error")][:MOST_DOUBTS]
    return [f"{each.subject or 'The batch'}: {each.fault} {each.repair}" for each in grave]


def _listing(result: PlaceResult) -> Component:
    names, classified = _names(result), bool(result.summary["settings"]["by"])
    rows = []
    for row in np.sort(np.argsort(~result.flagged, kind="stable")[:MOST_LISTED]):
        verdict = "Like no group" if classified else "Unlike the cohort"
        if not result.flagged[row]:
            verdict = _group(result, row) if classified else "Like the cohort"
        rows.append(
            (names[row], verdict, f"{result.atypicality[row]:.1f}", figures(result.residuals[row]))
        )
    rest = hint(f"Export has all {len(names):,}.") if len(names) > len(rows) else None
    return card(
        "Each new specimen", table(["Specimen", "Verdict", "Atypicality", "Residual"], rows), rest
    )


def _group(result: PlaceResult, row: int) -> str:
    group = result.predicted[row]
    return f"{result.groups[group]} ({result.probabilities[row, group]:.0%})"


def _charts(result: PlaceResult, view: View) -> Charts:
    traces = []
    if modes := MODES.existing(view):
        x, y = first_two(modes.scores)
        column = result.summary["settings"]["by"] or next(iter(colour_options(view)))
        cohort = coloured(Dots(x, y, names_of(modes.subjects), modes.subjects), column)
        traces = [trace | {"opacity": 0.55, "customdata": None} for trace in cohort]
    x, y = first_two(result.scores)
    new = Dots(x, y, _names(result), np.arange(len(x)))
    traces.append(new.trace({"color": INK, "symbol": "star", "size": 14}, name="New"))
    layout = with_legend(axes("Mode 1", "Mode 2", yaxis={"scaleanchor": "x"}), len(traces))
    return {"place-scores": Chart("Among the cohort", {"data": traces, "layout": layout})}


FORM = Batches("placed", ["place"], also=[BATCH])
PLACE = Question("place", PlaceResult, FORM, _answer, _charts)
STAGE = Stage("placed", [PICKED], _morph)
PAGE = Page(
    "New specimens",
    ["atlas", "preview"],
    layout,
    connect,
    [BATCH, PICKED],
    [PLACE],
    shape=STAGE.shape,
    offered=FORM.offered,
)
