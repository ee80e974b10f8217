"""A longitudinal cohort: the mean change, and each individual's own and on the template."""

from dataclasses import replace

import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.longitudinal import LongitudinalResult
from compute.deformation.shots import Shot
from frontend.access import current_access, current_result
from frontend.charts import Chart, Charts, axes, strip, with_legend
from frontend.columns import colour_options, coloured
from frontend.morph import Morph, Stage
from frontend.pages import Page
from frontend.picking import chosen_subject, click_hint, connect_picker, subject_picker
from frontend.run_findings import run_notices
from frontend.shooting import colour_control, shot_morph
from frontend.subjects import subject_names
from frontend.theme import figures
from frontend.view import View
from frontend.widgets import chart_cards, finding, radio, stack

SUBJECT, WHERE, SPEEDS = "rates-subject", "rates-where", "rates-speeds"
PLACES = {"template": "The template", "own": "Its own shape"}


def layout(result: LongitudinalResult, view: View) -> Component:
    subject = chosen_subject(view, SUBJECT, len(result.speeds))
    picker = subject_picker(SUBJECT, subject_names(), "The mean of all", subject)
    bench = STAGE.layout(
        view,
        html.H2("Change over time"),
        picker,
        radio(WHERE, "Show an individual's change on", PLACES, view) if picker else None,
        colour_control("rates", view),
    )
    onward = "The other tabs compare these changes, and not the individuals' shapes."
    return stack(
        *run_notices(result),
        finding(result.conclusion, onward),
        bench,
        chart_cards(charts(result, view)),
    )


def connect(app: Dash) -> None:
    STAGE.connect(app)
    connect_picker(app, SUBJECT, [SPEEDS])


def _morph(view: View) -> Morph:
    result = current_result(LongitudinalResult)
    about, subject = result.about, chosen_subject(view, SUBJECT, len(result.speeds))
    momenta = result.momenta.mean(axis=0) if subject is None else result.momenta[subject]
    period = about["period"]
    shot = Shot(result.template, result.deformation, momenta / period, (-period, period))
    own = subject is not None and view.choice(WHERE, PLACES) == "own"
    if own:
        shot = result.trajectories[subject]
    unit = f"{about['variable']} {'×' if about['logarithm'] else 'changed by'}"
    morph = shot_morph("rates", view, shot, unit, np.exp if about["logarithm"] else float)
    notes = ["Time counts from the middle visit."]
    if subject is not None and current_access().disclosure.covariates:
        miss = result.summary["distances"]["after"][subject]
        notes.append(
            f"Its {about['visits'][subject]} visits lie {figures(miss)} "
            "data units from its own trajectory, on average."
        )
    return replace(morph, notes=notes)


def charts(result: LongitudinalResult, view: View) -> Charts:
    numbers = np.arange(len(result.speeds))
    dots = strip(result.speeds, 0 * numbers, subject_names(), numbers)
    traces = coloured(dots, next(iter(colour_options(view))))
    frame = axes("Movement of the template (data units)", "", yaxis={"visible": False})
    caption = f"The root mean square over the template's points. {click_hint()}"
    figure = {"data": traces, "layout": with_legend(frame, len(traces))}
    return {SPEEDS: Chart("How fast each individual changes", figure, caption)}


STAGE = Stage("rates", [SUBJECT, WHERE, "rates-colour"], _morph)
PAGE = Page(
    "Change", ["longitudinal"], layout, connect, STAGE.controls, charts=charts, shape=STAGE.shape
)
