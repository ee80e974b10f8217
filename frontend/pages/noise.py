"""The noise that an atlas estimated for each object, and how the estimate settled."""

import numpy as np
from dash.development.base_component import Component

from compute.analyses.noise import noise_in_words
from compute.analyses.results import Result
from frontend.access import current_result
from frontend.charts import Chart, Charts, axes, line, whole_ticks, with_legend
from frontend.pages import Page
from frontend.theme import figures, object_colour
from frontend.view import View
from frontend.widgets import card, chart_cards, finding, hint, stack, table

HEADER = ["Object", "Noise", "Closeness of fit", "Degrees of freedom left"]
EXPLAINED = (
    "The deformations use up some of each subject's degrees of freedom, and the noise is estimated "
    "from those that are left. Another atlas with this closeness of fit weighs the objects alike."
)


def layout(result: Result, view: View) -> Component:
    settings = result.summary["settings"]["objects"]
    rows = [
        [
            name,
            f"{figures(each['level'])} {each['unit']}",
            figures(settings[name]["closeness"]),
            f"{each['numbers'] - each['spent']:,.0f} of {each['numbers']:,}",
        ]
        for name, each in result.summary["noise"]["objects"].items()
    ]
    levels = card("Each object", table(HEADER, rows), hint(EXPLAINED))
    return stack(
        finding(" ".join(noise_in_words(result.summary))), levels, chart_cards(charts(result, view))
    )


def charts(result: Result, _view: View) -> Charts:
    objects, traces = result.summary["noise"]["objects"], []
    for number, (name, each) in enumerate(objects.items()):
        rounds, shares = (
            np.arange(len(each["rounds"])) + 1,
            np.divide(each["rounds"], each["level"] or 1),
        )
        traces.append(line(rounds, shares, object_colour(number), name, mode="lines+markers"))
    frame = axes("Round", "Estimate over its last value", xaxis=whole_ticks(len(rounds)))
    figure = {"data": traces, "layout": with_legend(frame, len(traces))}
    caption = "Each round fits the atlas again, with the noise that the last one showed."
    return {"noise-rounds": Chart("How the estimate settled", figure, caption)}


PAGE = Page(
    "Noise",
    ["atlas", "register"],
    layout,
    lambda _app: None,
    charts=charts,
    offered=lambda _access: "noise" in current_result(Result).summary,
)
