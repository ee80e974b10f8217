"""The names, table and child results that this reader may see. Pages read them nowhere else."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from compute.analyses.child import ChildResult
from compute.analyses.columns import SIZE, is_numeric
from compute.analyses.fit_result import FitResult
from compute.analyses.results import Result
from compute.shapes.cohort import Table
from frontend.access import Child, current_access, current_result, opened

ABOUT_GROUPS = ("compare", "classify")


def subject_names() -> list[str]:
    return shown_names(current_result(FitResult).cohort.names)


def names_of(subjects: Iterable[int]) -> list[str]:
    names = subject_names()
    return [names[subject] for subject in subjects]


def shown_names(names: Sequence[str], stand_in: str = "Subject") -> list[str]:
    if current_access().disclosure.names:
        return list(names)
    return [f"{stand_in} {number}" for number in range(1, len(names) + 1)]


def visible_children() -> list[Child]:
    """Newest first. A child shows the column that it is about, so it may have to be withheld."""
    access = current_access()
    children = list(access.children())
    if not access.disclosure.names:
        children = [child for child in children if not _names_subjects(child)]
    if not access.disclosure.covariates:
        shared = {_main_column(child) for child in children if child.analysis in ABOUT_GROUPS}
        children = [child for child in children if _main_column(child) in {"", SIZE, *shared}]
    return [child for child in children if child.folder or access.disclosure.names]


def covariates() -> Table:
    """A text for each of the atlas's subjects, in every column that has any."""
    access, cohort = current_access(), current_result(FitResult).cohort
    if not access.disclosure.covariates:
        return _grouping_table(len(cohort))
    table = access.table() if access.table else cohort.table
    return {
        column: values
        for column, values in table.items()
        if any(values)
        and (access.disclosure.names or not _identifies(tuple(values), tuple(cohort.names)))
    }


def _grouping_table(subjects: int) -> Table:
    table = {}
    for child in reversed(visible_children()):
        if child.folder and child.analysis in ABOUT_GROUPS:
            result, column = opened(child.folder, ChildResult), _main_column(child)
            known = dict(zip(result.subjects.tolist(), result.table[column], strict=True))
            table[column] = [known.get(subject, "") for subject in range(subjects)]
    return table


def _main_column(child: Child) -> str:
    settings = opened(child.folder, Result).summary["settings"] if child.folder else child.settings
    return settings.get("by") or settings.get("on") or ""


def _names_subjects(child: Child) -> bool:
    column = _main_column(child)
    if not (child.folder and column):
        return False
    result = opened(child.folder, ChildResult)
    names = current_result(FitResult).cohort.names
    described = [names[subject] for subject in result.arrays.get("trained", result.subjects)]
    return column in result.table and _identifies(tuple(result.table[column]), tuple(described))


@lru_cache(maxsize=256)
def _identifies(values: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Whether a column repeats the names, or labels single subjects as file names do."""
    given = [(value, name) for value, name in zip(values, names, strict=True) if value]
    if is_numeric(values):
        return 2 * sum(value == name for value, name in given) > len(given)
    named = any(_words(name) in _words(value) for value, name in given)
    return named or 2 * len({value for value, _ in given}) > len(given)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {text.casefold()} ")
