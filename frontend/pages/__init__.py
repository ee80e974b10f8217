"""One module per tab. Each defines a `PAGE`, and `frontend.tabs.NAMES` lists them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dash import Dash
from dash.development.base_component import Component

from compute.analyses.results import Result


@dataclass(frozen=True)
class Page:
    title: str
    shows: type[Result]
    """The tab appears for results of this class."""
    layout: Callable[[Any], Component]
    """Given such a result."""
    connect: Callable[[Dash], None]
    """Registers the callbacks. They take the result from `current_result` and nowhere else."""
