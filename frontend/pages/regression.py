"""How shape changes with size, or with a number in the table."""

from dataclasses import replace

from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.regress import RegressResult
from frontend import contrast
from frontend.charts import Chart, Charts, Dots, axes, with_legend
from frontend.columns import (
    ADJUST,
    PERMUTATIONS,
    RELATED,
    colour_options,
    coloured,
    numeric_options,
)
from frontend.contrast import Contrast, chance_chart, contrast_controls
from frontend.morph import Morph, Stage
from frontend.pages import ATLASES, Page
from frontend.questions import Field, Form, Question
from frontend.subjects import names_of
from frontend.theme import figures
from frontend.view import View
from frontend.voxel_maps import Inside
from frontend.widgets import chart_cards, finding, stack


def layout(_atlas: FitResult, view: View) -> Component:
    return stack(FORM.layout(view), REGRESS.layout())


def connect(app: Dash) -> None:
    STAGE.connect(app)
    INSIDE.connect(app)


def _answer(result: RegressResult, view: View) -> Component:
    heading = html.H2(f"Shape by {result.summary['variable']}")
    bench = STAGE.layout(view, heading, *contrast_controls(view))
    headline = finding(result.conclusion, *result.notes)
    return stack(headline, bench, INSIDE.layout(result, view), chart_cards(_charts(result, view)))


def _morph(view: View) -> Morph:
    result = REGRESS.result(view)
    low, high = result.summary["range"]
    ends = figures(low, 4), figures(high, 4)
    return Contrast("regression", ends, result.at(low), result.at(high), result.maps[0]).morph(view)


def _charts(result: RegressResult, view: View) -> Charts:
    summary = result.summary
    dots = Dots(result.values, result.scores, names_of(result.subjects), result.subjects)
    traces = coloured(dots, next(iter(colour_options(view))))
    layout = with_legend(axes(summary["variable"], "Score along the fitted change"), len(traces))
    return {
        "regress-scores": Chart(
            "Subjects along the change",
            {"data": traces, "layout": layout},
            "The direction was fitted to these subjects, so even pure noise shows a trend here. "
            "The permutation test is the evidence.",
        ),
        "regress-null": chance_chart("The trend against chance", result),
    }


FORM = Form(
    "regression",
    ["regress"],
    [
        Field("on", "Shape against", numeric_options),
        RELATED,
        replace(ADJUST, title="Adjust for"),
        PERMUTATIONS,
    ],
)
REGRESS = Question("regress", RegressResult, FORM, _answer, _charts)
STAGE = Stage("regression", contrast.CONTROLS, _morph)
INSIDE = Inside("regression-inside", [], lambda view: (REGRESS.result(view), 0))
PAGE = Page(
    "Regression",
    ATLASES,
    layout,
    connect,
    [*FORM.controls, *STAGE.controls, *INSIDE.controls],
    [REGRESS],
    shape=STAGE.shape,
    offered=FORM.offered,
)
