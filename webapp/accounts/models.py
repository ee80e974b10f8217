from django.contrib.auth.models import AbstractUser
from django.db import models
from django.http import HttpRequest


class User(AbstractUser):
    """A person with an account. Staff administer accounts, but see only their own studies."""


class SignedInRequest(HttpRequest):
    """The type of a request that has passed authentication."""

    user: User


class Invitation(models.Model):
    """The right to make one account."""

    digest = models.CharField(max_length=64, unique=True, help_text="Of its secret.")
    note = models.CharField(max_length=200, help_text="Whom it is for.")
    expires = models.DateTimeField()

    def __str__(self) -> str:
        return self.note


class Token(models.Model):
    """Lets a script act as its user in the API."""

    digest = models.CharField(max_length=64, unique=True, help_text="Of its secret.")
    user = models.ForeignKey(User, models.CASCADE)
    name = models.CharField(max_length=200)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
