"""When each shape was observed, and whose it is, from the subject table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compute.analyses import columns
from compute.errors import InputError
from compute.files.names import folded, listed
from compute.preparation.layout import counted
from compute.preparation.settings import FitSettings, setting
from compute.shapes.cohort import Cohort, Table
from compute.shapes.findings import Finding

Times = NDArray[np.float64]

_TIME = re.compile(r"(?<![a-z])(age|time|day|week|month|year)s?(?![a-z])")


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


def among(cohort: Cohort, column: str, values: Sequence[str]) -> Cohort:
    cells = columns.cells_of(cohort.table, column)
    wanted, held = [folded(each) for each in columns.categories(values)], [*map(folded, cells)]
    if absent := [value for value, key in zip(values, wanted, strict=True) if key not in held]:
        offered = listed(columns.coded([*filter(None, cells)])[0])
        raise InputError(f"Column '{column}' has no value '{absent[0]}'. It has: {offered}.")
    return cohort.select([s for s, cell in enumerate(held) if cell in wanted])


def values_of(cohort: Cohort, column: str, logarithm: bool) -> Times:
    values = columns.numbers(column, columns.cells_of(cohort.table, column))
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


def left_out(fault: str) -> Finding:
    return Finding("warning", "left-out", "", fault, "Left out.")
