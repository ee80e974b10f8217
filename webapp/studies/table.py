"""A study's subject table, to and from the cohorts that `compute` works on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from compute.shapes.cohort import Cohort, Table
from webapp.studies.models import Study, Subject


def present_subjects(study: Study) -> QuerySet[Subject]:
    return study.subjects.filter(position__isnull=False).order_by("position")


def included_names(study: Study) -> list[str]:
    included = present_subjects(study).filter(readable=True, excluded=False)
    return list(included.values_list("name", flat=True))


def same_column(study: Study, name: str) -> str:
    """The study's spelling of a column's name, if it has that column in any letter case."""
    return next((known for known in study.columns if known.casefold() == name.casefold()), name)


def in_spelling_of(study: Study, table: Table) -> Table:
    spelled = {same_column(study, column): values for column, values in table.items()}
    return spelled if len(spelled) == len(table) else table


def record_cohort(study: Study, cohort: Cohort) -> None:
    """List the subjects that were just read, keeping their exclusions."""
    table = in_spelling_of(study, cohort.table)
    read = {
        name: {column: values[row] for column, values in table.items()}
        for row, name in enumerate(cohort.names)
    }
    faulty = [each.subject for each in cohort.findings if each.severity == "error"]
    unreadable = [name for name in dict.fromkeys(faulty) if name and name not in read]
    known = {subject.name: subject for subject in study.subjects.all()}
    subjects = [
        _as_read(known.get(name) or Subject(study=study, name=name), position, read.get(name))
        for position, name in enumerate([*unreadable, *read])
    ]
    study.subjects.update(position=None)
    Subject.objects.bulk_create(
        subjects,
        update_conflicts=True,
        unique_fields=["study", "name"],
        update_fields=["position", "readable", "from_files", "edits"],
    )
    study.file_columns = list(table)
    study.save(update_fields=["file_columns"])


def _as_read(known: Subject, position: int, cells: dict[str, str] | None) -> Subject:
    """A cell takes its latest value: an edit stands until a later file changes that cell.

    An unreadable subject has no `cells`. It keeps its last, which finished atlases still use.
    """
    now = known.from_files if cells is None else cells
    before = known.from_files if known.readable or known.from_files else now
    changed = {column for column, cell in now.items() if cell and cell != before.get(column)}
    return Subject(
        study_id=known.study_id,
        name=known.name,
        position=position,
        readable=cells is not None,
        from_files=now,
        edits={column: cell for column, cell in known.edits.items() if column not in changed},
    )


def snapshot(study: Study) -> dict[str, Any]:
    """The table and exclusions as they stand, which a run keeps so that edits cannot reach it."""
    subjects = list(present_subjects(study))
    return {
        "columns": study.columns,
        "rows": {subject.name: subject.values for subject in subjects},
        "excluded": [subject.name for subject in subjects if subject.excluded],
    }


def table_for(study: Study, names: Sequence[str]) -> Table:
    """Today's values for these subjects, whether or not their files are still there."""
    stored = study.subjects.values_list("name", "from_files", "edits")
    rows = {name: from_files | edits for name, from_files, edits in stored}
    return {
        column: [rows.get(name, {}).get(column, "") for name in names] for column in study.columns
    }


def as_in_snapshot(cohort: Cohort, taken: dict[str, Any]) -> Cohort:
    table = {
        column: [taken["rows"][name].get(column, "") for name in cohort.names]
        for column in taken["columns"]
    }
    return replace(cohort, table=table).without(set(taken["excluded"]))
