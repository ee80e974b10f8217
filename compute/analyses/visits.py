"""When each shape was observed, and whose it is, from the subject table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compute.analyses import columns
from compute.errors import InputError
from compute.files.names import NameIndex, column_key, listed
from compute.files.text import is_number
from compute.preparation.layout import counted
from compute.preparation.settings import FitSettings, setting
from compute.shapes.cohort import Cohort, Table
from compute.shapes.findings import Finding

Times = NDArray[np.float64]

_TIME = re.compile(r"(?<![a-z])(age|time|day|week|month|year)s?(?![a-z])")
_TRAITS = ("group", "sex", "genotype", "strain", "species", "treatment", "diagnosis", "side")
"""Columns in which the shapes of one individual at one time cannot differ."""


class TimedSettings(FitSettings):
    on: str | None = setting(
        None,
        "Time",
        "A column of numbers, such as age; by default the one that is named as an age or a time.",
        picks="column",
    )
    logarithm: bool = setting(
        False, "Logarithm of time", "Suits growth that is fast at first and then slows."
    )


def fit_settings(settings: FitSettings) -> FitSettings:
    """Without the fields of a subclass, which may name subjects."""
    return FitSettings(**settings.model_dump(include=set(FitSettings.model_fields)))


def require_dense(settings: FitSettings) -> None:
    if settings.sparsity:
        raise InputError("Sparsity applies to atlases and registrations only. Leave it out.")


def time_column(table: Table, given: str | None) -> str:
    numeric = columns.numeric_columns(table)
    named = [name for name in numeric if _TIME.search(name.casefold())]
    return _column(table, given, named, numeric, "time, with the setting 'on'")


def individual_column(table: Table, given: str | None) -> str:
    named = [name for name in table if columns.INDIVIDUAL.fullmatch(name.casefold())]
    return _column(table, given, named, list(table), "individual, with the setting 'individual'")


def _column(table: Table, given: str | None, named: list[str], fit: list[str], role: str) -> str:
    if given:
        columns.cells_of(table, given)
        return str(columns.find_column(table, given))
    if len(named) != 1:
        cure = f"There are: {listed(fit, 20)}." if fit else "Add one to the subject table."
        raise InputError(f"Choose the column that gives each shape's {role}. {cure}")
    return named[0]


def having(cohort: Cohort, names: Sequence[str]) -> Cohort:
    """Without the shapes that lack a value in one of these columns."""
    for name in names:
        kept = [s for s, cell in enumerate(columns.cells_of(cohort.table, name)) if cell]
        if lacking := len(cohort) - len(kept):
            fault = f"There is no value in '{name}' for {counted(lacking, 'shape')}."
            cohort = cohort.select(kept).with_findings([left_out(fault)])
    return cohort


def find_value(values: Sequence[str], typed: str) -> int | None:
    """Its place among distinct names or values, with a number or a date in any spelling."""
    index = NameIndex([[value] for value in values])
    if (place := index.find(typed.strip())) is not None:
        return place
    [plain] = columns.categories([typed])
    if not is_number(plain):
        return index.find(plain)
    equal = [
        p for p, value in enumerate(values) if is_number(value) and float(value) == float(plain)
    ]
    return equal[0] if len(equal) == 1 else None


def among(cohort: Cohort, column: str, values: Sequence[str]) -> Cohort:
    cells = columns.cells_of(cohort.table, column)
    held, wanted = columns.coded([*filter(None, cells)])[0], set[str]()
    for value in values:
        if (place := find_value(held, value)) is None:
            raise InputError(f"Column '{column}' has no value '{value}'. It has: {listed(held)}.")
        wanted.add(held[place])
    return cohort.select([s for s, cell in enumerate(cells) if cell in wanted])


def values_of(cohort: Cohort, column: str, logarithm: bool) -> Times:
    cells = columns.cells_of(cohort.table, column)
    values = columns.numbers(column, cells)
    if logarithm and columns.are_dates(cells):
        raise InputError(
            f"Column '{column}' holds dates, which have no logarithm. Give ages instead, or do "
            "without the logarithm."
        )
    if logarithm and values.min() <= 0:
        raise InputError(
            f"Column '{column}' has the value {values.min():g}, which has no logarithm. Count "
            "time from an earlier event, such as conception, or do without the logarithm."
        )
    if not np.ptp(values):
        raise InputError(f"Every shape has the same '{column}'. Give shapes of two times or more.")
    return values


def as_time(values: Any, logarithm: bool) -> Any:
    return np.log(values) if logarithm else values


def followed(cohort: Cohort, individual: str, values: Times) -> tuple[list[list[int]], int]:
    """The visits of each individual with two times or more, and how many others there are."""
    visits = defaultdict(list)
    for number, cell in enumerate(columns.cells_of(cohort.table, individual)):
        visits[cell].append(number)
    series = [each for each in visits.values() if np.ptp(values[each])]
    return series, len(visits) - len(series)


def repeats(
    cohort: Cohort, individual: str, series: list[list[int]], times: Times
) -> list[Finding]:
    """Two shapes at one time are a repeated scan, or else two individuals with one number."""
    pairs = [(a, b) for own in series for a, b in pairwise(own) if times[a] == times[b]]
    if not pairs:
        return []

    def both(pair: tuple[int, int]) -> str:
        names = " and ".join(cohort.names[visit] for visit in pair)
        return f"{names} have the same '{individual}' and time"

    for trait in (name for name in cohort.table if column_key(name) in _TRAITS):
        cells = columns.categories(cohort.table[trait], trait)
        if apart := [(a, b) for a, b in pairs if len({cells[a], cells[b]} - {""}) > 1]:
            raise InputError(
                f"{both(apart[0])}, but another '{trait}'. Give each individual, or each side, a "
                f"value of its own in '{individual}'."
            )
    cure = "They count as repeated measurements. If they are not, number the individuals apart."
    return [Finding("warning", "repeated-visit", "", f"{both(pairs[0])}.", cure)]


def filled(table: Table, series: list[list[int]]) -> Table:
    """What is written for only some of an individual's visits, such as its group, goes for all.

    That is, in the columns in which no individual has two values.
    """
    whole = dict(table)
    for name, written in table.items():
        cells = columns.categories(written, name)
        known = [{cells[visit] for visit in own} - {""} for own in series]
        if all(len(values) < 2 for values in known):
            own_value = {v: min(k) for own, k in zip(series, known, strict=True) if k for v in own}
            whole[name] = [own_value.get(visit, cell) for visit, cell in enumerate(written)]
    return whole


def left_out(fault: str) -> Finding:
    return Finding("warning", "left-out", "", fault, "Left out.")
