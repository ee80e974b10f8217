"""Do groups differ, where, and can a subject's group be told from its shape?"""

from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.classify import ClassifyResult
from compute.analyses.compare import CompareResult
from compute.analyses.fit_result import FitResult
from frontend import contrast
from frontend.charts import Charts
from frontend.class_charts import classification_charts
from frontend.columns import ADJUST, PERMUTATIONS, RELATED, grouping_options, groups_in
from frontend.contrast import Contrast, chance_chart, contrast_controls
from frontend.morph import Morph, Stage
from frontend.pages import ATLASES, Page
from frontend.questions import Field, Form, Question
from frontend.subjects import covariates
from frontend.theme import figures
from frontend.view import View, follow
from frontend.voxel_maps import Inside
from frontend.widgets import Options, card, chart_cards, finding, hint, listed, menu, stack, table

NO_GROUPS = (
    "No column of the table splits the subjects into two or more groups. "
    "Add one on the study's page; the atlas need not be fitted again."
)
SCHEMES = {
    "": "Automatic",
    "leave-1-out": "Leave 1 out",
    "leave-2-out": "Leave 2 out",
    "folds": "5 folds",
}


def layout(_atlas: FitResult, view: View) -> Component:
    return stack(FORM.layout(view), COMPARE.layout(), CLASSIFY.layout())


def connect(app: Dash) -> None:
    STAGE.connect(app)
    INSIDE.connect(app)
    # Not its value too: the answers would wait for that, and stay in sight meanwhile.
    options = ["groups-groups.options"]
    follow(app, ["groups-by"], options, lambda view: [listed(_levels(view))], at_once=False)


def _levels(view: View) -> Options:
    column = view.choice("groups-by", [*grouping_options(view), ""])
    return {group: group for group in groups_in(covariates().get(column, ()))}


def _pairs(result: CompareResult) -> Options:
    return {
        number: f"{result.groups[a]} to {result.groups[b]}"
        for number, (a, b) in enumerate(result.pairs)
    }


def _chosen(view: View) -> tuple[CompareResult, int]:
    result = COMPARE.result(view)
    return result, view.choice("groups-pair", _pairs(result))


def _morph(view: View) -> Morph:
    result, pair = _chosen(view)
    a, b = result.pairs[pair]
    ends = result.groups[a], result.groups[b]
    return Contrast("group_means", ends, result.means[a], result.means[b], result.maps[pair]).morph(
        view
    )


def _difference(result: CompareResult, view: View) -> Component:
    pairs = _pairs(result)
    bench = STAGE.layout(
        view,
        html.H2("Mean shapes"),
        html.Div(menu("groups-pair", "Compare", pairs, view), hidden=len(pairs) < 2),
        *contrast_controls(view),
    )
    rows = [
        (name, figures(pair["distance"]), f"{pair['explained']:.1%}", figures(pair["p_value"], 2))
        for name, pair in zip(pairs.values(), result.summary["pairs"], strict=True)
    ]
    pairwise = card(
        "Between the means",
        table(["Groups", "Distance", "Variance explained", "p"], rows),
        hint(
            "Distances are in the kernel's metric." + " Each p is Holm-corrected." * (len(rows) > 1)
        ),
    )
    charts = chart_cards(_difference_charts(result, view), pairwise)
    headline = finding(result.conclusion, *result.notes)
    return stack(headline, bench, INSIDE.layout(result, view), charts)


def _difference_charts(result: CompareResult, _view: View) -> Charts:
    return {"compare-null": chance_chart("The difference against chance", result)}


def _classification(result: ClassifyResult, view: View) -> Component:
    summary = result.summary
    rows = [
        (
            group,
            f"{(result.labels == number).sum():,}",
            f"{summary['true_positive_rate'][group]:.1%}",
            f"{summary['false_positive_rate'][group]:.1%}",
            f"{summary['auc'][group]:.2f}",
        )
        for number, group in enumerate(result.groups)
    ]
    rates = card(
        "Rates for each group",
        table(["Group", "Subjects", "True positives", "False positives", "ROC area"], rows),
    )
    headline = finding(result.conclusion, *result.notes)
    return stack(headline, chart_cards(classification_charts(result, view)), rates)


FORM = Form(
    "groups",
    ["compare", "classify"],
    [
        Field("by", "Group by", grouping_options, lacking=NO_GROUPS),
        Field("groups", "Only these groups", _levels, many="All"),
        RELATED,
        ADJUST,
        Field("scheme", "Cross-validation", lambda _: SCHEMES),
        PERMUTATIONS,
    ],
)
COMPARE = Question("compare", CompareResult, FORM, _difference, _difference_charts)
CLASSIFY = Question("classify", ClassifyResult, FORM, _classification, classification_charts)
STAGE = Stage("groups", ["groups-pair", *contrast.CONTROLS], _morph)
INSIDE = Inside("groups-inside", ["groups-pair"], _chosen)
PAGE = Page(
    "Groups",
    ATLASES,
    layout,
    connect,
    [*FORM.controls, *STAGE.controls, *INSIDE.controls],
    [COMPARE, CLASSIFY],
    shape=STAGE.shape,
    offered=FORM.offered,
)
