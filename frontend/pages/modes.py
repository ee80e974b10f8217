"""The principal modes of an atlas: the template shot along one, and every subject's scores."""

import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.modes import ModesResult
from frontend import texture
from frontend.access import current_access, current_result
from frontend.charts import Chart, Charts, Dots, Figure, axes, bars, line, whole_ticks, with_legend
from frontend.columns import colour_options, coloured
from frontend.morph import Morph, Stage, movement, subject_morph
from frontend.pages import ATLASES, Page
from frontend.picking import chosen_subject, click_hint, connect_picker, subject_picker
from frontend.questions import Form, Question
from frontend.scene import Player
from frontend.subjects import names_of, subject_names
from frontend.theme import ACCENT, GREY, SUBJECT, figures
from frontend.view import View, follow
from frontend.widgets import (
    Options,
    chart,
    chart_cards,
    finding,
    hint,
    menu,
    object_switches,
    stack,
    stage_card,
)

SIGMAS = 3
MOST_MODES = 50
MOST_WITHOUT_SHAPES = 5
PAINTS = {"movement": "Movement", "none": "Nothing"}
PICKED = "modes-subject"
PLOTTED = ("modes-x", "modes-y", "modes-colour")


def layout(atlas: FitResult, _view: View) -> Component:
    return stack(MODES.layout(), texture.layout(atlas))


def connect(app: Dash) -> None:
    STAGE.connect(app)
    texture.connect(app)
    connect_picker(app, PICKED, ["modes-scores"])
    follow(app, [*PLOTTED, PICKED], ["modes-scores.figure"], _replot, at_once=False)
    follow(app, ["mode"], [f"{PICKED}.value"], lambda _: [None], at_once=False)


def _answer(modes: ModesResult, view: View) -> Component:
    (across, up), charts = _axis_options(modes), _charts(modes, view)
    shooting = [
        menu("mode", "Mode", mode_options(modes), view),
        menu("modes-paint", "Colour the shape by", PAINTS, view),
        object_switches(current_result(FitResult).template, view, inline=True),
    ]
    stage = stage_card(
        STAGE.view(), name="modes-key", above=html.Div(shooting, className="question")
    )
    plotting = [
        menu("modes-x", "Across", across, view),
        menu("modes-y", "Up", up, view),
        menu("modes-colour", "Colour by", colour_options(view), view),
    ]
    scores = charts.pop("modes-scores")
    beside = [
        html.Div(plotting, className="question narrow"),
        chart("modes-scores", scores.figure, rems=23),
        subject_picker(PICKED, subject_names(), "Show a subject", _subject(view)),
        hint(scores.caption),
    ]
    bench = html.Div(
        [stage, html.Div(beside, className="card stack scores")], className="columns workbench wide"
    )
    return stack(finding(modes.conclusion, *modes.notes), bench, chart_cards(charts))


def mode_options(modes: ModesResult) -> Options:
    """With every mode and its scores, a reader could rebuild each subject's shape."""
    count = min(len(modes.explained), MOST_MODES)
    if not current_access().disclosure.shapes:
        count = min(count, MOST_WITHOUT_SHAPES, max(count // 3, 1))
    return {
        mode: f"Mode {mode} ({figures(100 * modes.explained[mode - 1], 2)}%)"
        for mode in range(1, count + 1)
    }


def _axis_options(modes: ModesResult) -> tuple[Options, Options]:
    across = {mode: f"Mode {mode}" for mode in mode_options(modes)}
    return across, {mode: across[mode] for mode in sorted(across, key=lambda mode: mode == 1)}


def _subject(view: View) -> int | None:
    return chosen_subject(view, PICKED, len(current_result(FitResult).targets))


def _morph(view: View) -> Morph:
    atlas, modes, subject = current_result(FitResult), MODES.result(view), _subject(view)
    if subject is not None:
        return subject_morph(atlas, subject)
    mode = view.choice("mode", mode_options(modes))
    low, high = (modes.along(mode - 1, sigmas) for sigmas in (-SIGMAS, SIGMAS))
    player = Player(f"−{SIGMAS} σ", f"+{SIGMAS} σ", 0.5, (-SIGMAS, SIGMAS, "σ"))
    if view.choice("modes-paint", PAINTS) == "none":
        return Morph(atlas, f"mode_{mode}", low, high, player)
    title = "Movement for 1 σ (data units)"
    paint = movement(atlas, modes.along(mode - 1, -0.5), modes.along(mode - 1, 0.5), title)
    return Morph(atlas, f"mode_{mode}", low, high, player, paint, {"movement": paint.values})


def _replot(view: View) -> list[Figure]:
    return [_scores(MODES.result(view), view)]


def _scores(modes: ModesResult, view: View) -> Figure:
    across, up = _axis_options(modes)
    x, y = view.choice("modes-x", across), view.choice("modes-y", up)
    shown = names_of(modes.subjects)
    dots = Dots(modes.scores[:, x - 1], modes.scores[:, y - 1], shown, modes.subjects)
    traces = coloured(dots, view.choice("modes-colour", colour_options(view)))
    titles = mode_options(modes)
    zero = {"zeroline": True, "zerolinecolor": GREY}
    layout = axes(titles[x], titles[y], xaxis=zero, yaxis=zero | {"scaleanchor": "x"})
    return {
        "data": [*traces, dots.ring(_subject(view))],
        "layout": with_legend(layout, len(traces)),
    }


def _charts(modes: ModesResult, view: View) -> Charts:
    count = min(len(modes.explained), MOST_MODES)
    numbers, share = np.arange(1, count + 1), {"tickformat": ".0%", "rangemode": "tozero"}
    ticks = whole_ticks(count) | {"showgrid": False}
    each = bars(
        numbers, modes.explained[:count], ACCENT, hovertemplate="Mode %{x}: %{y:.1%}<extra></extra>"
    )
    style = {"mode": "lines+markers", "hovertemplate": "%{x} modes: %{y:.1%}<extra></extra>"}
    curves = [
        line(numbers[: len(values)], values[:count], colour, name, **style)
        for values, colour, name in (
            (modes.compactness, ACCENT, "Compactness"),
            (modes.generalisation, SUBJECT, "Generalisation"),
        )
    ]
    return {
        "modes-scores": Chart(
            "Scores",
            _scores(modes, view),
            f"Both axes have one scale, so near points have like shapes. {click_hint()}",
        ),
        "modes-variance": Chart(
            "Variance of each mode",
            {
                "data": [each],
                "layout": axes("Mode", "Share of the variance", xaxis=ticks, yaxis=share),
            },
            f"The slider runs {SIGMAS} standard deviations (σ) to each side of the mean shape.",
        ),
        "modes-curves": Chart(
            "How many modes are needed",
            {
                "data": curves,
                "layout": with_legend(
                    axes("Modes kept", "Variance explained", xaxis=ticks, yaxis=share)
                ),
            },
            "Compactness is for the subjects that the modes came from, "
            "generalisation for subjects that were held out.",
        ),
    }


FORM = Form("modes", ["modes"])
MODES = Question("modes", ModesResult, FORM, _answer, _charts)
STAGE = Stage("modes", ["mode", "modes-paint", PICKED], _morph)
PAGE = Page(
    "Modes",
    ATLASES,
    layout,
    connect,
    [*STAGE.controls, *PLOTTED, *texture.CONTROLS],
    [MODES, texture.TEXTURE],
    shape=STAGE.shape,
    offered=FORM.offered,
)
