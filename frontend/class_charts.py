"""The charts of a classification. Every number in them comes from subjects that were held out."""

import numpy as np

from compute.analyses.classify import ClassifyResult
from frontend.charts import (
    Chart,
    Charts,
    Figure,
    axes,
    count_table,
    line,
    named_ticks,
    permutation_chart,
    rule,
    strip,
    with_legend,
)
from frontend.subjects import names_of
from frontend.theme import GREY, group_colour
from frontend.view import View


def classification_charts(result: ClassifyResult, _view: View) -> Charts:
    summary, groups = result.summary, result.groups
    twice = summary["scheme"] == "leave-2-out"
    return {
        "classify-scores": _scores(result),
        "classify-confusion": Chart(
            "Confusion matrix",
            count_table(result.confusion, groups, groups, "Predicted group", "True group"),
            "Right answers lie on the diagonal."
            + " A subject counts once for each of its folds." * twice,
        ),
        "classify-roc": Chart(
            "ROC", _roc(result), "Each group against the rest. The dotted line is chance."
        ),
        "classify-null": permutation_chart(
            "The accuracy against chance",
            result,
            summary["tested_accuracy"],
            "Balanced accuracy",
            ".0%",
        ),
    }


def _scores(result: ClassifyResult) -> Chart:
    groups, labels = result.groups, result.labels
    if len(groups) == 2:
        scores, title = result.scores[:, 1], f"Log odds: ← {groups[0]}, {groups[1]} →"
    else:
        scores = result.scores[np.arange(len(labels)), labels]
        title = "Log odds of the true group"
    dots = strip(scores, labels, names_of(result.subjects), result.subjects)
    rows = named_ticks(groups) | {"range": [len(groups) - 0.5, -0.5]}
    layout = axes(title, "", yaxis=rows) | {"shapes": [rule("x", 0, dash="dot")]}
    return Chart(
        "Cross-validated scores",
        {"data": dots.by_group(labels, groups), "layout": layout},
        "Each subject is scored by a classifier that never saw it.",
    )


def _roc(result: ClassifyResult) -> Figure:
    numbers = [1] if len(result.groups) == 2 else range(len(result.groups))
    curves = []
    for number in numbers:
        group = result.groups[number]
        name = f"{group} (area {result.summary['auc'][group]:.2f})"
        curves.append(line(*result.roc(number), group_colour(number), name))
    chance = line([0, 1], [0, 1], GREY, line={"color": GREY, "width": 1, "dash": "dot"})
    share = {"range": [-0.02, 1.02], "tickformat": ".0%"}
    layout = axes("False positives", "True positives", xaxis=share, yaxis=share)
    return {"data": [chance, *curves], "layout": with_legend(layout, len(curves))}
