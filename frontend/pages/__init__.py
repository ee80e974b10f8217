"""One module per tab. Each defines a `PAGE`, and `NAMES` lists them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from dash import Dash
from dash.development.base_component import Component

from compute.analyses.results import Result
from frontend.access import Access, current_access, current_result
from frontend.charts import Charts
from frontend.questions import Question
from frontend.saving import Shape
from frontend.view import View

NAMES = (
    "alignment",
    "trajectory",
    "rates",
    "shots",
    "images",
    "template",
    "noise",
    "modes",
    "groups",
    "regression",
    "clusters",
    "placed",
    "growth",
    "matching",
    "sparsity",
    "export",
)
"""In the order of their tabs."""

ATLASES = ("atlas", "preview", "longitudinal")


@dataclass(frozen=True)
class Page:
    title: str
    analyses: Sequence[str]
    """The tab appears for their results."""
    layout: Callable[[Any, View], Component]
    """Given such a result."""
    connect: Callable[[Dash], None]
    """Registers the callbacks. They take results from the request's `Access` and nowhere else."""
    controls: Sequence[str] = ()
    """The ids of those whose values the address keeps."""
    questions: Sequence[Question] = ()
    charts: Callable[[Any, View], Charts] = lambda _result, _view: {}
    """Those of the result itself. Its questions have their own."""
    shape: Callable[[View, float], Shape] | None = None
    """What its stage shows, with the player at this time."""
    offered: Callable[[Access], bool] = lambda _: True


@cache
def all_pages() -> dict[str, Page]:
    return {name: import_module(f"{__name__}.{name}").PAGE for name in NAMES}


def offered_pages() -> dict[str, Page]:
    """Those that have something for this request's reader."""
    analysis, access = current_result(Result).analysis, current_access()
    return {
        name: page
        for name, page in all_pages().items()
        if analysis in page.analyses and page.offered(access)
    }
