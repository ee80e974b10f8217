"""Analyses that start from a finished result, such as the statistics of an atlas.

A child answers one question: its settings, with the values that its columns had. Asking again finds
the same child. Once those values are edited it answers nothing that can be asked, and is not shown.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from compute.analyses.catalogue import open_result
from compute.analyses.columns import related_column
from compute.analyses.fit_result import FitResult
from compute.analyses.texture import textured_objects
from compute.errors import InputError
from compute.preparation.settings import Settings
from compute.shapes.cohort import Table
from webapp.accounts.models import User
from webapp.accounts.quotas import require_room
from webapp.runs import protocol
from webapp.runs.catalogue import (
    NEW_SPECIMENS,
    analysis_named,
    children_for,
    given_settings,
    picked,
    takes,
)
from webapp.runs.models import Run, State
from webapp.storage import local_folder
from webapp.studies.models import Role
from webapp.studies.permissions import part_for
from webapp.studies.table import table_for
from webapp.studies.uploads import close_upload

GROUPING = "by"
UNASKED = ("modes", "texture")
"""Children that follow their parent by themselves, so that viewers and links have them."""


def table_today(parent: Run) -> Table:
    """The study's table, in the order of the result's subjects."""
    return table_for(parent.study, _subjects_of(parent.result))


@lru_cache(maxsize=32)
def _subjects_of(result: str) -> Sequence[str]:
    opened = open_result(local_folder(result))
    return opened.cohort.names if isinstance(opened, FitResult) else []


def children_of(parent: Run) -> list[Run]:
    """Those that today's table has not outdated, the one last asked for first."""
    table = table_today(parent)
    children = parent.children.exclude(state=State.CANCELLED).order_by("-asked")
    return [each for each in children if _is_current(each, table)]


def _is_current(child: Run, table: Table) -> bool:
    return child.question == _question(child.analysis, child.settings, table)


def settings_of(child: Run) -> Settings:
    return analysis_named(child.analysis).settings.parse(child.settings)


def latest_grouping(children: Sequence[Run]) -> str | None:
    """The column of the groups that were last looked at."""
    columns = (
        getattr(settings_of(each), GROUPING, None) for each in children if not each.upload_id
    )
    return next(filter(None, columns), None)


def ask(
    user: User,
    parent_id: UUID,
    name: str,
    values: dict[str, Any],
    again: bool = False,
    upload_id: UUID | None = None,
) -> Run:
    """The child that answers this, queued if there is none. `again` replaces one that failed."""
    parent = parent_for(user, parent_id, name)
    settings, table = given_settings(analysis_named(name), values), table_today(parent)
    if takes(analysis_named(name), NEW_SPECIMENS) != bool(upload_id):
        raise InputError(f"The analysis {name} {'takes no' if upload_id else 'needs an'} upload.")
    useless = [State.CANCELLED, State.FAILED] if again else [State.CANCELLED]
    same = parent.children.filter(question=_question(name, settings, table), upload=upload_id)
    known = same.exclude(state__in=useless).order_by("-created")
    if child := known.first():
        _bring_forward(child)
        return child
    with transaction.atomic():
        parent = parent_for(user, parent_id, name)
        if child := known.first():
            return child
        require_room(user, runs=1)
        same.update(state=State.CANCELLED)
        upload = close_upload(user, upload_id, aside=True) if upload_id else None
        if upload and upload.study_id != parent.study_id:
            raise InputError("That upload belongs to another study. Send the files to this one.")
        return _queue(parent, user, name, settings, table, upload=upload)


@transaction.atomic
def place_again(user: User, parent_id: UUID) -> None:
    """Queue each upload of new specimens whose every answer the table has outdated."""
    parent = part_for(user, Run.objects.all(), parent_id, Role.EDITOR)
    placed = parent.children.exclude(upload=None).exclude(state=State.CANCELLED).order_by("created")
    table = table_today(parent)
    current = {each.upload_id for each in placed if _is_current(each, table)}
    for old in {each.upload_id: each for each in placed if each.upload_id not in current}.values():
        require_room(user, runs=1)
        _queue(parent, user, old.analysis, old.settings, table, upload=old.upload, asked=old.asked)


def follow(parent: Run) -> None:
    if parent.kind in ("atlas", "longitudinal") and parent.outcome["subjects"] > 2:
        textured = textured_objects(FitResult(parent.folder))
        for name in UNASKED if textured else UNASKED[:1]:
            _queue(parent, parent.started_by, name, {}, table_today(parent))


def parent_for(user: User, parent_id: UUID, name: str) -> Run:
    parent = part_for(user, Run.objects.all(), parent_id, Role.EDITOR)
    if not parent.done or name not in children_for(parent.kind):
        raise InputError(f"The analysis {name} cannot start from {parent} as it stands.")
    return parent


def _question(name: str, settings: dict[str, Any], table: Table) -> str:
    whole = analysis_named(name).settings.parse(settings)
    named = {column.strip().casefold() for column in picked(whole, "column")}
    automatic = getattr(whole, "related", "") is None
    if automatic and (related := related_column(table, None, getattr(whole, GROUPING, None))):
        named.add(related.casefold())
    used = {column: values for column, values in table.items() if column.casefold() in named}
    # Without the defaults, so that a setting which a later version adds outdates no answer.
    chosen = whole.model_dump(mode="json", exclude_defaults=True)
    asked = json.dumps([name, chosen, used], sort_keys=True)
    return hashlib.sha256(asked.encode()).hexdigest()


def _bring_forward(child: Run) -> None:
    rivals = Run.objects.filter(parent=child.parent_id, analysis=child.analysis)
    if rivals.filter(asked__gt=child.asked).exists():
        rivals.filter(pk=child.pk).update(asked=timezone.now())


def _queue(
    parent: Run, user: User | None, name: str, settings: dict[str, Any], table: Table, **fields: Any
) -> Run:
    fields |= {
        "title": analysis_named(name).title,
        "question": _question(name, settings, table),
        "inputs": {"table": list(table.items())},
    }
    return protocol.enqueue(parent.study, user, name, settings, parent=parent, **fields)
