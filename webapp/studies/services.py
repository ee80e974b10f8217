"""Making, renaming and deleting studies."""

from uuid import UUID

from django.db import transaction

from compute.errors import InputError
from webapp.accounts.models import User
from webapp.studies.discarding import discard
from webapp.studies.models import Role, Study
from webapp.studies.permissions import study_for

NAME_LENGTH = 200


def tidy_name(typed: str, of: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= NAME_LENGTH or not name.isprintable():
        raise InputError(f"Give the {of} a name of 1 to {NAME_LENGTH} printable characters.")
    return name


@transaction.atomic
def create_study(user: User, name: str) -> Study:
    study = Study.objects.create(name=tidy_name(name, "study"))
    study.members.create(user=user, role=Role.OWNER)
    return study


@transaction.atomic
def rename_study(user: User, study_id: UUID, name: str) -> None:
    study = study_for(user, study_id, Role.EDITOR)
    study.name = tidy_name(name, "study")
    study.save(update_fields=["name"])


@transaction.atomic
def delete_study(user: User, study_id: UUID, confirmation: str) -> None:
    """Delete a study with its files and results. `confirmation` must be its name."""
    study = study_for(user, study_id, Role.OWNER)
    if confirmation.split() != study.name.split():
        raise InputError(f"Nothing was deleted. To delete the study, type its name: {study.name}")
    discard(str(study.pk))
    study.delete()
