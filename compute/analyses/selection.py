"""Which of an atlas's subjects an analysis can use, and what their table says of them.

Notes count the subjects that are left out and never name them, since a link may withhold names.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from compute.analyses import columns
from compute.errors import InputError
from compute.files.columns import column_findings
from compute.files.names import folded, listed
from compute.preparation.layout import counted
from compute.shapes.cohort import Table
from compute.statistics.linear import indicators
from compute.statistics.permutations import renumbered
from compute.statistics.space import Array, Indices

FEWEST_SUBJECTS = 3
_FEWEST_ARRANGEMENTS = 40
_MOST_CODES = 10


@dataclass(frozen=True, eq=False)
class Selection:
    source: Table
    """The whole table, with a row for each subject of the atlas."""
    subjects: Indices
    used: Table = field(default_factory=dict)
    """The columns that have been read, tidied, again for each subject of the atlas."""
    relations: Indices | None = None
    related: str | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def blocks(self) -> Indices:
        if self.relations is None:
            return np.arange(len(self))
        return renumbered(self.relations[self.subjects])

    @property
    def snapshot(self) -> Table:
        """Blocks are given by number, as they are often named after a subject."""
        blocks = {self.related: [str(block + 1) for block in self.blocks]} if self.related else {}
        return blocks | {name: self.cells(name) for name in self.used}

    def cells(self, name: str) -> list[str]:
        return [self.used[name][subject] for subject in self.subjects]

    def noting(self, note: str) -> "Selection":
        return replace(self, notes=(*self.notes, note))

    def in_blocks(self, given: str | None, by: str | None = None) -> "Selection":
        if not (name := columns.related_column(self.source, given, by)):
            return self
        # One animal spelled in two ways would be trained on and tested at once.
        cells = np.array([*map(columns.identity, columns.cells_of(self.source, name))])
        alone = cells == ""
        relations = np.where(alone, len(cells) + np.arange(len(cells)), renumbered(cells))
        chosen = replace(self, relations=relations, related=name)
        if (count := chosen.blocks.max() + 1) < FEWEST_SUBJECTS:
            raise InputError(
                f"Column '{name}' puts all subjects in {counted(count, 'set')} of relatives, and "
                "at least three are needed. Choose the column that names each animal or family."
            )
        if not given:
            chosen = chosen.noting(f"Specimens with the same '{name}' counted as related.")
        note = f"{counted(alone.sum(), 'subject')} with no '{name}' counted as related to no other."
        return chosen.noting(note) if alone.any() else chosen

    def permuted_as(self, arrangements: np.ndarray) -> "Selection":
        """With a note if these (permutation, subject, ...) values are too few to reject."""
        distinct = len({each.tobytes() for each in arrangements})
        if distinct >= min(_FEWEST_ARRANGEMENTS, len(arrangements) // 2):
            return self
        return self.noting(
            f"These subjects allow only {counted(distinct, 'different permutation')}, so even a "
            "real effect can hardly reach significance."
        )

    def reading(self, name: str) -> "Selection":
        cells = columns.cells_of(self.source, name)
        chosen = replace(self, used={**self.used, name: cells})
        for finding in column_findings({f"'{name}'": cells}):
            if finding.code == "spelling":
                chosen = chosen.noting(f"{finding.fault} {finding.repair}")
        return chosen

    def having(self, *names: str) -> "Selection":
        """Without the subjects that lack a value in one of these columns."""
        chosen = self
        for name in names:
            chosen = chosen.reading(name)
            given = np.array(chosen.cells(name)) != ""
            chosen = chosen._keeping(given, f"with no value in '{name}'")
        return chosen

    def in_groups(self, name: str, only: Sequence[str] = ()) -> "Selection":
        """In two or more groups that each have subjects who are not all related."""
        chosen = self.having(name)
        if only:
            wanted = [chosen.group_named(name, each) for each in only]
            chosen = replace(chosen, subjects=chosen.subjects[np.isin(chosen.cells(name), wanted)])
        cells = chosen.cells(name)
        sizes = Counter(group for group, _ in set(zip(cells, chosen.blocks, strict=True)))
        lone = sorted(group for group, size in sizes.items() if size == 1)
        kept = np.isin(cells, lone, invert=True)
        unit = f"'{self.related}'" if self.related else "subject"
        if len(sizes) == 1:
            raise InputError(
                f"Every subject is in one group of '{name}' ({cells[0]}), so there is nothing to "
                "compare. Choose a column with two or more groups."
            )
        if self.related and len(lone) == len(sizes):
            raise InputError(
                f"Each group of '{name}' holds a single {unit}, so a difference between groups "
                "cannot be told from one between individuals. Choose other groups or, if the "
                f"specimens are independent, set the related specimens to '{columns.UNRELATED}'."
            )
        if len(sizes) - len(lone) > columns.MOST_GROUPS or 2 * kept.sum() < len(kept):
            raise InputError(
                f"Column '{name}' has {len(sizes):,} different values, too many to be groups. "
                "Choose another column or, if it is a measurement, regress on it."
            )
        if len(sizes) - len(lone) < 2:
            raise InputError(
                f"In '{name}', group {listed(lone, 3)} has only one {unit}, which shows nothing of "
                "how a group varies. Two groups of at least two are needed."
            )
        return chosen._keeping(kept, f"whose group in '{name}' has only one {unit}")

    def groups(self, name: str) -> tuple[list[str], Indices]:
        return columns.coded(self.cells(name))

    def group_named(self, column: str, name: str) -> str:
        groups = self.groups(column)[0]
        alike = [group for group in groups if folded(group) == folded(name.strip())]
        if name not in groups and len(alike) != 1:
            raise InputError(f"Column '{column}' has no group '{name}'. It has: {listed(groups)}.")
        return name if name in groups else alike[0]

    def numbers(self, name: str) -> Array:
        return columns.numbers(name, self.cells(name))

    def covariates(self, names: Sequence[str], categorical: Sequence[str]) -> Array:
        """(subject, column): numbers as they are, and categories as indicators."""
        scales = self.scales(names, categorical)
        parts = [self.numbers(n) if n in scales else indicators(self.groups(n)[1]) for n in names]
        return np.column_stack([np.empty((len(self), 0)), *parts])

    def scales(self, names: Sequence[str], categorical: Sequence[str]) -> list[str]:
        """Those of the columns that are adjusted for linearly."""
        as_groups = {columns.find_column(self.source, name) for name in categorical}
        return [
            name
            for name in names
            if _is_a_scale(self.cells(name))
            and columns.find_column(self.source, name) not in as_groups
        ]

    def _keeping(self, kept: np.ndarray, who: str) -> "Selection":
        if kept.all():
            return self
        left_out = f"{counted(len(kept) - kept.sum(), 'subject')} {who}"
        if kept.sum() < FEWEST_SUBJECTS:
            raise InputError(f"Too few subjects remain without the {left_out}. Fill in the table.")
        return replace(self, subjects=self.subjects[kept]).noting(f"Left out: {left_out}.")


def _is_a_scale(cells: Sequence[str]) -> bool:
    """Dates, numbers with a unit and a few whole numbers are categories where many share each.

    Those may be batches or sites. If they are a scale, categories take out its trend as well.
    """
    values = set(cells)
    if columns.is_numeric(cells) and (len(values) > _MOST_CODES or not "".join(values).isdigit()):
        return True
    return columns.is_measured(cells) and 3 * len(values) > len(cells)
