"""The first account, which is made through an address that works until it exists."""

from django.db import transaction
from django.utils.crypto import salted_hmac

from compute.errors import InputError
from webapp.accounts.models import User
from webapp.studies.demo import adopt_demo


def first_account_token() -> str | None:
    """The secret part of the address, or None once there is an account."""
    if User.objects.exists():
        return None
    return salted_hmac("anatlas.first-account", "", algorithm="sha256").hexdigest()[:40]


@transaction.atomic
def create_first_account(username: str, password: str) -> User:
    if User.objects.exists():
        raise InputError("The first account exists already. Sign in with it.")
    user = User.objects.create_superuser(username, password=password)
    adopt_demo(user)
    return user
