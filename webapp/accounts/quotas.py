"""How much one person may store and queue."""

from django.conf import settings
from django.db.models import Sum

from compute.errors import InputError
from webapp.accounts.models import User
from webapp.runs.models import ACTIVE, PREPARING, Run
from webapp.studies.models import StudyFile
from webapp.wording import bytes_in_words


def stored_bytes(user: User) -> int:
    """The files that they have announced or sent, and the results of the runs they started."""
    owned = StudyFile.objects.filter(upload__sender=user), Run.objects.filter(started_by=user)
    return sum(each.aggregate(all=Sum("size", default=0))["all"] for each in owned)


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
