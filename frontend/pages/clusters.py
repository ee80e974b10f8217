"""What the shapes say with no labels: whether they cluster, and which subjects stand apart."""

import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.atypicality import AtypicalityResult
from compute.analyses.cluster import ClusterResult
from compute.analyses.fit_result import FitResult
from frontend.access import current_access, current_result
from frontend.charts import (
    Chart,
    Charts,
    Dots,
    Figure,
    axes,
    bars,
    count_table,
    first_two,
    line,
    rule,
    whole_ticks,
    with_legend,
)
from frontend.columns import RELATED, optional_groups
from frontend.morph import Morph, Stage, movement, subject_morph
from frontend.pages import ATLASES, Page
from frontend.picking import chosen_subject, click_hint, connect_picker, subject_picker
from frontend.questions import Field, Form, Question
from frontend.scene import Player
from frontend.subjects import names_of, subject_names
from frontend.theme import ACCENT, GREY, MUTED, SUBJECT
from frontend.view import View, follow
from frontend.widgets import Options, card, chart_cards, finding, menu, stack, table

PICKED = "clusters-subject"
COUNTS = {count: str(count or "Automatic") for count in (0, *range(2, 11))}
MOST_LISTED = 6
MOST_LEAVES = 200


def layout(_atlas: FitResult, view: View) -> Component:
    return stack(FORM.layout(view), CLUSTER.layout(), ATYPICALITY.layout())


def connect(app: Dash) -> None:
    STAGE.connect(app)
    connect_picker(app, PICKED, ["cluster-scores", "atypicality-scores"])
    follow(app, ["cluster"], [f"{PICKED}.value"], lambda _: [None], at_once=False)


def _titles(result: ClusterResult) -> list[str]:
    return [f"Cluster {number}" for number in range(1, len(result.means) + 1)]


def _options(result: ClusterResult) -> Options:
    """The mean of a cluster of one is that subject's shape."""
    fewest = 1 if current_access().disclosure.shapes else 2
    sizes = np.bincount(result.labels).tolist()
    return {n: f"Cluster {n} ({size:,})" for n, size in enumerate(sizes, 1) if size >= fewest}


def _subject(view: View) -> int | None:
    return chosen_subject(view, PICKED, len(current_result(FitResult).targets))


def _morph(view: View) -> Morph:
    atlas, result, subject = current_result(FitResult), CLUSTER.result(view), _subject(view)
    if subject is not None:
        return subject_morph(atlas, subject)
    number, mean = view.choice("cluster", _options(result)), atlas.momenta.mean(axis=0)
    end, player = result.means[number - 1], Player("All subjects", f"Cluster {number}")
    paint = movement(atlas, mean, end, "Distance from the mean shape (data units)")
    return Morph(atlas, f"cluster_{number}", mean, end, player, paint, {"distance": paint.values})


def _clusters(result: ClusterResult, view: View) -> Component:
    options = _options(result)
    bench = options and STAGE.layout(
        view,
        html.H2("Mean shapes"),
        menu("cluster", "Cluster", options, view),
        subject_picker(PICKED, subject_names(), "Show a subject", _subject(view)),
    )
    charts = chart_cards(_cluster_charts(result, view))
    return stack(finding(result.conclusion, *result.notes), bench or None, charts)


def _cluster_charts(result: ClusterResult, _view: View) -> Charts:
    summary, titles = result.summary, _titles(result)
    x, y = first_two(result.scores)
    traces = Dots(x, y, names_of(result.subjects), result.subjects).by_group(result.labels, titles)
    plane = with_legend(axes("Mode 1", "Mode 2", yaxis={"scaleanchor": "x"}), len(titles))
    counts = [*map(int, summary["silhouettes"])]
    colours = [ACCENT if count == len(titles) else GREY for count in counts]
    widths = bars(counts, [*summary["silhouettes"].values()], colours)
    charts = {
        "cluster-scores": Chart(
            "Clusters on the first modes", {"data": traces, "layout": plane}, click_hint()
        ),
        "cluster-tree": Chart(
            "Ward's tree", _tree(result.linkage), "Long stems mark distinct clusters."
        ),
        "cluster-silhouettes": Chart(
            "How many clusters",
            {
                "data": [widths],
                "layout": axes("Clusters", "Mean silhouette", xaxis=whole_ticks(len(counts))),
            },
            "A silhouette of 0 means no separation, and 1 complete separation.",
        ),
    }
    if summary.get("groups"):
        column = summary["settings"]["by"]
        figure = count_table(summary["contingency"], titles, summary["groups"], column, "")
        caption = (
            f"Adjusted Rand index {summary['adjusted_rand']:.2f}: 0 is chance, 1 full agreement."
        )
        charts["cluster-groups"] = Chart("Clusters and groups", figure, caption)
    return charts


def _tree(linkage: np.ndarray) -> Figure:
    from scipy.cluster.hierarchy import dendrogram

    drawn = dendrogram(linkage, MOST_LEAVES, "lastp", no_plot=True)
    x, y = (
        np.pad(drawn[key], [(0, 0), (0, 1)], constant_values=np.nan).ravel()
        for key in ("icoord", "dcoord")
    )
    stems = line(
        x, y, MUTED, line={"color": MUTED, "width": 1}, hoverinfo="skip", hovertemplate=None
    )
    bare = {"showticklabels": False, "showgrid": False}
    return {"data": [stems], "layout": axes("Subjects", "Distance at which they join", xaxis=bare)}


def _atypical(result: AtypicalityResult, view: View) -> Component:
    first = np.argsort(-result.scores)[:MOST_LISTED]
    rows = [
        (name, f"{result.scores[row]:.1f}", "Atypical" if result.flagged[row] else "Typical")
        for row, name in zip(first, names_of(result.subjects[first]), strict=True)
    ]
    listing = card("The highest scores", table(["Subject", "Score", "Verdict"], rows))
    charts = chart_cards(_atypicality_charts(result, view), listing)
    return stack(finding(result.conclusion, *result.notes), charts)


def _atypicality_charts(result: AtypicalityResult, _view: View) -> Charts:
    ranks = np.argsort(np.argsort(-result.scores)) + 1
    dots = Dots(ranks, result.scores, names_of(result.subjects), result.subjects)
    flagged, threshold = result.flagged, result.summary["threshold"]
    data = [
        dots.trace({"color": ACCENT}, ~flagged),
        dots.trace({"color": SUBJECT, "symbol": "diamond"}, flagged),
    ]
    room = {"autorangeoptions": {"include": [1.2 * threshold]}}
    layout = axes(
        "Subjects, from the most atypical", "Score", xaxis=whole_ticks(len(ranks)), yaxis=room
    )
    layout["shapes"] = [rule("y", threshold, MUTED, "Atypical above this line", "dot")]
    caption = f"A robust z-score of each subject's distance from the others. {click_hint()}"
    return {"atypicality-scores": Chart("Atypicality", {"data": data, "layout": layout}, caption)}


FORM = Form(
    "clusters",
    ["cluster", "atypicality"],
    [optional_groups("Known groups"), Field("clusters", "Clusters", lambda _: COUNTS), RELATED],
)
CLUSTER = Question("cluster", ClusterResult, FORM, _clusters, _cluster_charts)
ATYPICALITY = Question("atypicality", AtypicalityResult, FORM, _atypical, _atypicality_charts)
STAGE = Stage("clusters", ["cluster", PICKED], _morph)
PAGE = Page(
    "Clusters and outliers",
    ATLASES,
    layout,
    connect,
    [*FORM.controls, *STAGE.controls],
    [CLUSTER, ATYPICALITY],
    shape=STAGE.shape,
    offered=FORM.offered,
)
