"""Personal tokens for the API."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from webapp.accounts.models import Token, User
from webapp.accounts.secrets import digest_of, new_secret
from webapp.studies.services import tidy_name


def tokens_of(user: User) -> QuerySet[Token]:
    return Token.objects.filter(user=user).order_by("created")


def create_token(user: User, name: str) -> str:
    secret = f"anatlas_{new_secret()}"
    Token.objects.create(user=user, name=tidy_name(name, "token"), digest=digest_of(secret))
    return secret


def revoke_token(user: User, token_id: int) -> None:
    get_object_or_404(tokens_of(user), pk=token_id).delete()


def holder_of(secret: str) -> User | None:
    return User.objects.filter(token__digest=digest_of(secret), is_active=True).first()
