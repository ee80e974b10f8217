"""The subject table's columns, read as categories or as numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from compute.errors import InputError
from compute.files.columns import tidied_column
from compute.files.contents import naming
from compute.files.dates import dates_in, in_years, is_date
from compute.files.names import column_key, folded, in_natural_order, listed
from compute.files.text import is_missing, is_number
from compute.shapes.cohort import Table
from compute.statistics.space import Array, Indices

SIZE = "size"
"""Stands for the log of each subject's size, unless the table has a column of this name."""
MOST_GROUPS = 50
INDIVIDUAL = re.compile(
    r"(individual|animal|mouse|rat|patient|participant|person|donor)[\W_]?(id)?"
)
"""The name of a column that says whose each shape is."""
UNRELATED = "none"
_WITH_UNIT = re.compile(r"(.*[0-9]) ?([^\W\d_]{1,8}|%)\.?")


def find_column(table: Table, name: str) -> str | None:
    alike = [column for column in table if column_key(column) == column_key(name)]
    return name if name in table else alike[0] if len(alike) == 1 else None


def cells_of(table: Table, name: str) -> list[str]:
    column = find_column(table, name)
    if column is None:
        others = f"It has: {listed(list(table), 20)}." if table else "Add a subject table."
        raise InputError(f"The subject table has no column '{name}'. {others}")
    cells = categories(table[column], column)
    if not any(cells):
        raise InputError(f"Column '{column}' is empty. Fill it in, or choose another.")
    return cells


def categories(cells: Sequence[str], name: str = "") -> list[str]:
    """Missing values empty, and the others in one spelling: `Control` is `control`, 1.0 is 1."""
    tidied = tidied_column(name, [" ".join(cell.split()) for cell in cells])
    return [re.sub(r"^([+-]?[0-9]+)\.0*$", r"\1", cell) for cell in tidied]


def identity(cell: str) -> str:
    """`Rat 01`, `rat_1` and `RAT1` are one animal. A lone mark, such as `-`, is none."""
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", folded(cell)))


def related_column(table: Table, given: str | None, by: str | None = None) -> str | None:
    """By default the column that names individuals, if some of them have several shapes.

    It is not the one that the subjects are grouped `by`, where `animal` may mean the species.
    """
    if given:
        return None if given.strip().casefold() == UNRELATED else given
    for name in filter(lambda name: INDIVIDUAL.fullmatch(name.strip().casefold()), table):
        named = [*filter(None, map(identity, filterfalse(is_missing, table[name])))]
        if 2 < len(set(named)) < len(named) and name != find_column(table, by or ""):
            return name
    return None


def coded(cells: Sequence[str]) -> tuple[list[str], Indices]:
    """The distinct values in natural order, and each cell's place among them."""
    values = in_natural_order(set(cells))
    places = {value: place for place, value in enumerate(values)}
    return values, np.array([places[cell] for cell in cells], np.intp)


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most values are numbers. A few that are not are then mistakes."""
    given = [cell for cell in cells if cell]
    return 2 * sum(map(is_number, given)) > len(given)


def are_dates(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_date, cells)) > sum(map(bool, cells))


def is_measured(cells: Sequence[str]) -> bool:
    """Whether most values are numbers, with or without a unit, or dates."""
    return are_dates(cells) or is_numeric([_split_unit(cell)[0] for cell in cells])


def _split_unit(cell: str) -> tuple[str, str]:
    """`12` and `week` from `12 Weeks`."""
    if (parts := _WITH_UNIT.fullmatch(cell)) and is_number(parts[1]):
        return parts[1], re.sub(r"(?<=..)s$", "", parts[2].casefold())
    return cell, ""


def numbers(name: str, cells: Sequence[str]) -> Array:
    """Dates are counted in years. A unit that every cell has is left off."""
    if are_dates(cells):
        with naming(f"Column '{name}'"):
            days = dates_in(cells)
        return np.array([in_years(days[cell]) for cell in cells])
    parts = [_split_unit(cell) for cell in cells]
    if len(units := {unit for _, unit in parts}) == 1 and any(units):
        cells = tidied_column(name, [number for number, _ in parts])
    if wrong := [cell for cell in cells if not is_number(cell) or abs(float(cell)) > 1e30]:
        cure = (
            "Correct or empty those cells" if is_measured(cells) else "Compare its groups instead"
        )
        raise InputError(
            f"Column '{name}' should hold numbers, but has {listed(sorted(set(wrong)), 3)}. {cure}."
        )
    return np.array(cells, float)


def grouping_columns(table: Table) -> list[str]:
    """Those that put most of the subjects they describe into a few groups, `group` first."""

    def groups_well(cells: Sequence[str]) -> bool:
        sizes = np.array(list(Counter(filter(None, categories(cells))).values()))
        shared, lone = int((sizes > 1).sum()), int((sizes == 1).sum())
        return 2 <= shared <= MOST_GROUPS and 2 * lone <= int(sizes.sum())

    return sorted((name for name in table if groups_well(table[name])), key="group".__ne__)


def numeric_columns(table: Table) -> list[str]:
    return [
        name for name, cells in table.items() if is_measured(cells) and len({*cells} - {""}) > 1
    ]
