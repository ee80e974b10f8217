"""The demo study. It is begun before anyone has an account, so that its atlas is ready early."""

from django.db import transaction

from webapp.accounts.models import User
from webapp.runs.pipeline import queue_reading
from webapp.studies.models import Role, Study


@transaction.atomic
def begin_demo() -> None:
    if not User.objects.exists() and not Study.objects.exists():
        queue_reading(Study.objects.create(name="Demo study", demo=True))


def adopt_demo(user: User) -> None:
    for study in Study.objects.filter(demo=True, members=None):
        study.members.create(user=user, role=Role.OWNER)
