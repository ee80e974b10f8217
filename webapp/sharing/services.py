"""Making, revoking and opening links. Only owners do the first two."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from compute.analyses.results import Result
from compute.errors import InputError
from compute.shapes.cohort import Table
from frontend.access import Disclosure
from webapp.accounts.models import User
from webapp.runs.catalogue import picked
from webapp.runs.children import UNASKED, children_of, latest_grouping, settings_of, table_today
from webapp.runs.models import PREPARING, Run, State
from webapp.sharing.models import Link
from webapp.studies.models import Role
from webapp.studies.permissions import part_for, study_for

VIEW_LENGTH = 4000
MOST_DAYS = 3650


def shareable(user: User, run_id: UUID) -> Run:
    finished = Run.objects.filter(state=State.DONE, question="").exclude(analysis__in=PREPARING)
    return part_for(user, finished, run_id, Role.OWNER)


def is_of_individuals(run: Run) -> bool:
    """Whether there is nothing to see but the shapes of one or two subjects."""
    return Result(run.folder).summary.get("subjects", 0) <= 2


def offered_children(run: Run) -> list[Run]:
    """The finished ones, and the modes even before they are, since a link's list is fixed."""
    return [
        child
        for child in children_of(run)
        if child.done or (child.active and child.analysis in UNASKED)
    ]


def usual_children(offered: Sequence[Run]) -> list[Run]:
    """The latest of each kind that uses no column but the groups last looked at."""
    allowed, latest = {latest_grouping(offered)}, dict[str, Run]()
    for run in offered:
        settings = settings_of(run)
        numbered = getattr(settings, "related", None)  # A result keeps only who is related to whom.
        if not run.upload_id and set(picked(settings, "column")) <= allowed | {numbered}:
            latest.setdefault(run.analysis, run)
    return list(latest.values())


@transaction.atomic
def create_link(
    user: User,
    run_id: UUID,
    disclosure: Disclosure,
    days: int | None = None,
    view: str = "",
    children: Collection[UUID] | None = None,
) -> Link:
    run = shareable(user, run_id)
    if is_of_individuals(run) and not disclosure.shapes:
        raise InputError(f"{run} shows single subjects. To share it, allow individual shapes.")
    if days is not None and not 0 < days <= MOST_DAYS:
        raise InputError(f"A link lasts 1 to {MOST_DAYS} days, or until it is revoked.")
    if len(view) > VIEW_LENGTH:
        raise InputError(f"A link's view may have {VIEW_LENGTH} characters. Reset it, then share.")
    offered = offered_children(run)
    if children is None:
        children = [child.pk for child in usual_children(offered)]
    if not set(children) <= {child.pk for child in offered}:
        raise InputError(f"An analysis that you chose is no current result of {run}. Choose again.")
    expires = timezone.now() + timedelta(days=days) if days else None
    shown, table = [child for child in offered if child.pk in children], table_today(run)
    link = Link.objects.create(
        study=run.study,
        run=run,
        expires=expires,
        view=_without(view, set() if disclosure.covariates else _withheld(table, shown)),
        table=list(table.items()) if disclosure.covariates else [],
        **asdict(disclosure),
    )
    link.children.set(shown)
    return link


def _withheld(table: Table, shown: Sequence[Run]) -> set[str]:
    """The names and cells of the columns that no shown analysis uses."""
    used = {column.casefold() for each in shown for column in picked(settings_of(each), "column")}
    hidden, public = set[str](), set[str]()
    for column, cells in table.items():
        (public if column.casefold() in used else hidden).update([column, *cells])
    return {text for text in hidden - public if text and not text.isdecimal()}


def _without(view: str, withheld: set[str]) -> str:
    """A view, tab?control=JSON&..., remembers what its owner chose on every tab."""
    tab, _, query = view.removeprefix("#").partition("?")
    quoted = [json.dumps(text, ensure_ascii=False) for text in withheld]
    pairs = [pair for pair in parse_qsl(query) if not any(text in pair[1] for text in quoted)]
    return f"{tab}?{urlencode(pairs, safe=',')}" if pairs else tab


def links_of(user: User, study_id: UUID) -> QuerySet[Link]:
    study = study_for(user, study_id, Role.OWNER)
    return _links().filter(study=study).order_by("-created")


def revoke_link(user: User, link_id: UUID) -> None:
    part_for(user, Link.objects.all(), link_id, Role.OWNER).delete()


def opened_by(link_id: UUID, secret: str) -> Link | None:
    link = _links().filter(pk=link_id).first()
    valid = link and not link.expired and constant_time_compare(secret, link.secret)
    return link if valid else None


def _links() -> QuerySet[Link]:
    """Without the columns that grow with the cohort."""
    return Link.objects.select_related("run").defer("table", "run__inputs")
