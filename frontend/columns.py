"""The table's columns as fields of a question, and as colours of a chart."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from compute.analyses.columns import (
    SIZE,
    UNRELATED,
    categories,
    cells_of,
    coded,
    grouping_columns,
    is_numeric,
    numeric_columns,
)
from compute.errors import InputError
from compute.files.text import is_number
from frontend.charts import MOST_TRACES, Dots
from frontend.questions import Field
from frontend.subjects import covariates
from frontend.theme import ACCENT, Trace
from frontend.view import View
from frontend.widgets import Options

NONE = {"": "None"}
FEWEST_ON_A_SCALE = 7
"""Numbers with fewer distinct values than this are coloured as groups."""


def grouping_options(_view: View) -> Options:
    return {column: column for column in _sorted_out()[0]}


def numeric_options(_view: View) -> Options:
    return {column: column for column in _sorted_out()[1]} | {SIZE: "Size"}


def _sorted_out() -> tuple[list[str], list[str]]:
    return _kinds(tuple((column, tuple(cells)) for column, cells in covariates().items()))


@lru_cache(maxsize=8)
def _kinds(table: tuple[tuple[str, tuple[str, ...]], ...]) -> tuple[list[str], list[str]]:
    """The columns of groups and those of numbers. Every menu asks, and it reads every cell."""
    return grouping_columns(dict(table)), numeric_columns(dict(table))


def _optional_groups(view: View) -> Options:
    return {**NONE, **grouping_options(view)}


def _repeating(_view: View) -> Options:
    given = {column: [*filter(None, values)] for column, values in covariates().items()}
    return {"": "Automatic", UNRELATED: "None"} | {
        column: column for column, cells in given.items() if 1 < len(set(cells)) < len(cells)
    }


RELATED = Field("related", "Related by", _repeating)
ADJUST = Field(
    "adjust",
    "Adjust the means for",
    lambda view: {**numeric_options(view), **grouping_options(view)},
    many="Nothing",
)
PERMUTATIONS = Field("permutations", "Permutations", lambda _: {"": "1,000", 10_000: "10,000"})


def optional_groups(title: str) -> Field:
    return Field("by", title, _optional_groups)


def colour_options(view: View) -> Options:
    """The likeliest grouping comes first."""
    return {**grouping_options(view), "": "Nothing", **{column: column for column in covariates()}}


def groups_in(cells: Sequence[str]) -> list[str]:
    return coded([cell for cell in categories(cells) if cell])[0]


def coloured(dots: Dots, column: str) -> list[Trace]:
    table = covariates()
    if column not in table:
        return [dots.trace({"color": ACCENT})]
    cells = [table[column][subject] for subject in dots.numbers]
    if is_numeric(cells) and len(set(cells)) >= FEWEST_ON_A_SCALE:
        with suppress(InputError):  # Its numbers are spelled in several ways.
            values = [
                cell if is_number(cell) else "nan" for cell in cells_of({column: cells}, column)
            ]
            return dots.by_value(np.array(values, float), column)
    cells = categories(cells)
    places = {group: place for place, group in enumerate(groups_in(cells))}
    labels = np.array([places.get(cell, -1) for cell in cells])
    if len(places) <= MOST_TRACES:
        return dots.by_group(labels, list(places))
    return dots.by_many(labels, cells)
