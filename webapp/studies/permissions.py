"""Who sees what. Every service starts from `studies_of`; what it leaves out does not exist."""

from typing import Any, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import F, Model, QuerySet
from django.shortcuts import get_object_or_404

from webapp.accounts.models import User
from webapp.studies.models import Role, Study

Part = TypeVar("Part", bound=Model)


def studies_of(user: User, role: Role = Role.VIEWER) -> QuerySet[Study]:
    """The studies in which `user` has at least `role`."""
    allowed = Study.objects.filter(members__user=user, members__role__gte=role)
    return allowed.annotate(role=F("members__role"))


def study_for(user: User, study_id: UUID, role: Role = Role.VIEWER) -> Study:
    """Inside a transaction, changes to one study take turns."""
    if connection.in_atomic_block:
        lock_study(study_id)
    return get_object_or_404(studies_of(user, role), pk=study_id)


def part_for(user: User, parts: QuerySet[Part], key: Any, role: Role = Role.VIEWER) -> Part:
    """One of a study's runs, uploads, subjects, members or links."""
    study_id: Any = get_object_or_404(parts.values_list("study_id", flat=True), pk=key)
    study = study_for(user, study_id, role)
    part: Any = get_object_or_404(parts, pk=key)
    part.study = study
    return part


def lock_study(study_id: UUID) -> None:
    list(Study.objects.select_for_update(no_key=True).filter(pk=study_id).values("pk"))
