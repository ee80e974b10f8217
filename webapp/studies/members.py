"""Who belongs to a study, and as what."""

from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from compute.errors import InputError
from webapp.accounts.models import User
from webapp.accounts.quotas import stored_bytes
from webapp.studies.models import Membership, Role, Study
from webapp.studies.permissions import study_for


def members_of(user: User, study_id: UUID) -> QuerySet[Membership]:
    members = study_for(user, study_id).members.select_related("user")
    return members.order_by("-role", "user__username")


@transaction.atomic
def set_role(user: User, study_id: UUID, username: str, role: str | None) -> None:
    """Add a member, change their role, or with no role remove them."""
    study = study_for(user, study_id, Role.OWNER)
    person = User.objects.filter(username__iexact=username.strip()).first()
    if person is None:
        raise InputError(
            f"Nobody has the username {username}. Check it, or have an administrator invite them."
        )
    charged = stored_bytes(user)
    if role is None:
        study.members.filter(user=person).delete()
    elif role.upper() in Role.names:
        study.members.update_or_create(user=person, defaults={"role": Role[role.upper()]})
    else:
        raise InputError(f"There is no role {role}. Choose viewer, editor or owner.")
    _require_an_owner(study)
    _require_room_for_what_passed(study, user, charged)


@transaction.atomic
def leave(user: User, study_id: UUID) -> None:
    study, charged = study_for(user, study_id), stored_bytes(user)
    study.members.filter(user=user).delete()
    _require_an_owner(study)
    _require_room_for_what_passed(study, user, charged)


def _require_room_for_what_passed(study: Study, user: User, charged: int) -> None:
    """Otherwise anyone could store without limit, by making others the owners of full studies."""
    mine = study.members.filter(user=user, role__gte=Role.EDITOR)
    if mine.exists() or stored_bytes(user) >= charged:
        return
    for owner in study.members.filter(role=Role.OWNER).select_related("user"):
        if stored_bytes(owner.user) > settings.USER_BYTES:
            raise InputError(
                f"What you store in this study would pass to {owner.user.username}, who has no "
                "room for it. Delete some of it, or ask an owner to remove you."
            )


def _require_an_owner(study: Study) -> None:
    if not study.members.filter(role=Role.OWNER, user__is_active=True).exists():
        raise InputError(
            "A study needs an owner. Make someone else one first, or delete the study."
        )
