from django.contrib.auth.models import AbstractUser
from django.http import HttpRequest


class User(AbstractUser):
    """A person with an account."""


class SignedInRequest(HttpRequest):
    """The type of a request that has passed authentication."""

    user: User
