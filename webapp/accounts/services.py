"""Joining the server, and what administrators do with accounts."""

from datetime import timedelta

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from compute.errors import InputError
from webapp.accounts.models import Invitation, User
from webapp.accounts.secrets import digest_of, new_secret
from webapp.studies.demo import adopt_demo
from webapp.studies.services import tidy_name

INVITATION_LASTS = timedelta(days=14)


def first_account_secret() -> str | None:
    """The secret of the address that makes the first account, until there is one."""
    if User.objects.exists():
        return None
    return salted_hmac("anatlas.first-account", "", algorithm="sha256").hexdigest()[:40]


def may_join(secret: str) -> bool:
    """Even open sign-up waits for the first account, which administers the others."""
    if first := first_account_secret():
        return constant_time_compare(secret, first)
    return settings.OPEN_SIGN_UP or _invitation(secret).exists()


@transaction.atomic
def admit(user: User, secret: str) -> None:
    """Save a new account, using up its invitation."""
    first = user.is_staff = constant_time_compare(secret, first_account_secret() or new_secret())
    if not (first or _invitation(secret).delete()[0] or may_join(secret)):
        raise InputError("This invitation has been used or has expired. Ask for another.")
    user.save()
    if first:
        adopt_demo(user)


def accounts_for(administrator: User) -> QuerySet[User]:
    if not administrator.is_staff:
        raise Http404
    return User.objects.order_by("username")


def invitations_for(administrator: User) -> QuerySet[Invitation]:
    accounts_for(administrator)
    return Invitation.objects.filter(expires__gt=timezone.now()).order_by("expires")


def invite(administrator: User, note: str) -> str:
    """The path at which one person can make an account."""
    invitations, secret = invitations_for(administrator), new_secret()
    expires = timezone.now() + INVITATION_LASTS
    invitations.create(digest=digest_of(secret), note=tidy_name(note, "person"), expires=expires)
    return reverse("join", args=[secret])


def withdraw_invitation(administrator: User, invitation_id: int) -> None:
    get_object_or_404(invitations_for(administrator), pk=invitation_id).delete()


def password_reset_path(administrator: User, user_id: int) -> str:
    """Where a person can choose a new password, for a server that sends no e-mail."""
    user = get_object_or_404(accounts_for(administrator), pk=user_id)
    key = [user_pk_to_url_str(user), default_token_generator.make_token(user)]
    return reverse("account_reset_password_from_key", args=key)


def change_account(administrator: User, user_id: int, *, active: bool, staff: bool) -> None:
    user = get_object_or_404(accounts_for(administrator), pk=user_id)
    if user == administrator:
        raise InputError("You cannot change your own standing. Ask another administrator.")
    user.is_active, user.is_staff = active, staff
    user.save(update_fields=["is_active", "is_staff"])


def _invitation(secret: str) -> QuerySet[Invitation]:
    return Invitation.objects.filter(digest=digest_of(secret), expires__gt=timezone.now())
