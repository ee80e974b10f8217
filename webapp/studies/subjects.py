"""What members do to the subject table. None of it touches a finished result."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from compute.errors import InputError
from compute.shapes.cohort import Table
from compute.shapes.findings import Finding
from webapp.accounts.models import User
from webapp.runs.models import RunFinding
from webapp.runs.pipeline import queue_check, standing_of, table_changed
from webapp.studies.models import Role, Study, Subject
from webapp.studies.permissions import part_for, study_for
from webapp.studies.services import tidy_name
from webapp.studies.table import in_spelling_of, present_subjects, same_column
from webapp.studies.uploads import safe_path

VALUE_LENGTH = 1000
TABLE_MEGABYTES = 20


@dataclass(frozen=True)
class Joined:
    columns: list[str]
    subjects: int
    findings: list[Finding]


def findings_of(user: User, study_id: UUID) -> QuerySet[RunFinding]:
    reporter = standing_of(study_for(user, study_id)).reporter
    if reporter is None:
        raise InputError("There are findings only once the study's files are read and checked.")
    return reporter.findings.all()


@transaction.atomic
def set_excluded(user: User, subject_id: int, excluded: bool) -> Subject:
    subject = part_for(user, Subject.objects.all(), subject_id, Role.EDITOR)
    if subject.excluded != excluded:
        subject.excluded = excluded
        subject.save(update_fields=["excluded"])
        queue_check(subject.study, user)
    return subject


@transaction.atomic
def edit_subject(user: User, subject_id: int, values: dict[str, str]) -> Subject:
    subject = part_for(user, Subject.objects.all(), subject_id, Role.EDITOR)
    for column, value in values.items():
        if column not in subject.study.columns:
            raise InputError(f"The study has no column {column}. Add the column first.")
        if len(value) > VALUE_LENGTH:
            raise InputError(f"A value may have {VALUE_LENGTH} characters at most. Shorten it.")
        subject.edits[column] = value.strip()
    subject.save(update_fields=["edits"])
    _keep_columns(subject.study, list(values))
    table_changed(subject.study, user)
    return subject


@transaction.atomic
def add_column(user: User, study_id: UUID, name: str) -> None:
    study = study_for(user, study_id, Role.EDITOR)
    column = same_column(study, tidy_name(name, "column"))
    if column in study.columns:
        raise InputError(f"The study has a column {column} already. Edit it in the table.")
    _keep_columns(study, [column])


def join_uploaded_table(user: User, study_id: UUID, file: UploadedFile | None) -> Joined:
    """Add a table's columns and overwrite cells with its values. A blank cell erases nothing."""
    from compute.files.subject_table import join_table

    study = study_for(user, study_id, Role.EDITOR)
    if file is None or (file.size or 0) > TABLE_MEGABYTES * 10**6:
        raise InputError(f"Choose a CSV or xlsx table of {TABLE_MEGABYTES} MB at most.")
    names = list(present_subjects(study).values_list("name", flat=True))
    with TemporaryDirectory() as scratch:
        path = Path(scratch, safe_path(file.name or ""))
        path.write_bytes(file.read())
        table, findings = join_table(path, names)
    return Joined(list(table), _write_table(user, study_id, names, table), findings)


@transaction.atomic
def _write_table(user: User, study_id: UUID, names: list[str], table: Table) -> int:
    study = study_for(user, study_id, Role.EDITOR)
    table = in_spelling_of(study, table)
    subjects = {subject.name: subject for subject in study.subjects.all()}
    changed = []
    for row, name in enumerate(names):
        if given := {column: values[row] for column, values in table.items() if values[row]}:
            subjects[name].edits |= given
            changed.append(subjects[name])
    Subject.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["id"], update_fields=["edits"]
    )
    _keep_columns(study, list(table))
    table_changed(study, user)
    return len(changed)


def _keep_columns(study: Study, columns: list[str]) -> None:
    """These columns stay in the table whatever later files hold."""
    study.added_columns = list(dict.fromkeys([*study.added_columns, *columns]))
    study.save(update_fields=["added_columns"])
