"""Who sees what. Every service starts from `studies_of`; what it leaves out does not exist."""

from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404

from webapp.accounts.models import User
from webapp.studies.models import Role, Study

Part = TypeVar("Part", bound=Model)


def studies_of(user: User, role: Role = Role.VIEWER) -> QuerySet[Study]:
    """The studies in which `user` has at least `role`."""
    return Study.objects.filter(members__user=user, members__role__gte=role)


def study_for(user: User, study_id: UUID, role: Role = Role.VIEWER) -> Study:
    return get_object_or_404(studies_of(user, role), pk=study_id)


def part_for(user: User, parts: QuerySet[Part], key: Any, role: Role = Role.VIEWER) -> Part:
    """One of a study's runs, uploads or subjects."""
    allowed = parts.filter(study__in=studies_of(user, role)).select_related("study")
    return get_object_or_404(allowed, pk=key)
