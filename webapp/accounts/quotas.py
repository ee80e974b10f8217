"""How much one person may store and queue."""

from django.conf import settings
from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Greatest

from compute.errors import InputError
from webapp.accounts.models import User
from webapp.runs.models import ACTIVE, PREPARING, Run
from webapp.studies.models import Membership, Role, StudyFile
from webapp.studies.permissions import studies_of
from webapp.wording import bytes_in_words

LEAST_BYTES = 4096
"""What a file is charged, however small: it takes a row and a block of the disk."""


def stored_bytes(user: User) -> int:
    """The files, announced or sent, and the results that are charged to them."""
    files = _charged(user, StudyFile.objects.all(), "upload__study", "upload__sender")
    runs = _charged(user, Run.objects.all(), "study", "started_by")
    sizes = (files, Greatest("size", LEAST_BYTES, output_field=BigIntegerField())), (runs, "size")
    return sum(rows.aggregate(all=Sum(size, default=0))["all"] for rows, size in sizes)


def _charged(user: User, rows: QuerySet, study: str, author: str) -> QuerySet:
    """A row is its author's while they can delete it, and then its study's owners'."""
    editing = Membership.objects.filter(
        study=OuterRef(study), user=OuterRef(author), role__gte=Role.EDITOR, user__is_active=True
    )
    edited, owned = (
        Q(**{f"{study}__in": studies_of(user, role)}) for role in (Role.EDITOR, Role.OWNER)
    )
    return rows.filter(edited & Q(**{author: user}) | owned & ~Exists(editing))


def require_room(user: User, size: int = 0, runs: int = 0) -> None:
    """Refuse `size` more bytes or `runs` more runs. The transaction keeps the room for them."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if (stored := stored_bytes(user)) + size > settings.USER_BYTES:
        raise InputError(
            f"You store {bytes_in_words(stored)}, and this would pass your quota of "
            f"{bytes_in_words(settings.USER_BYTES)}. Delete runs or studies, or ask the operator "
            "to raise ANATLAS_MAX_USER_BYTES."
        )
    active = Run.objects.filter(started_by=user, state__in=ACTIVE).exclude(analysis__in=PREPARING)
    if runs and active.count() + runs > settings.USER_RUNS:
        raise InputError(
            f"You may have {settings.USER_RUNS} runs waiting or running, and have "
            f"{active.count()}. Let some finish, or cancel them."
        )
