"""Where django-allauth asks who may make an account."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest

from webapp.accounts import services
from webapp.accounts.models import User

INVITATION = "invitation"
"""The session's entry for the secret that its visitor came with."""


class Adapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return services.may_join(request.session.get(INVITATION, ""))

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)
        services.admit(user, request.session.pop(INVITATION, ""))
        return user

    def add_message(self, request: HttpRequest, level: int, *details: Any, **more: Any) -> None:
        """Signing in or out is plain enough without a notice."""
        if "logged_" not in str(details[:1]):
            super().add_message(request, level, *details, **more)
