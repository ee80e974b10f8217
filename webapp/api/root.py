from typing import Any

from django.db import DataError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.parser import Parser
from ninja.security import HttpBearer, SessionAuth
from pydantic_core import from_json

from compute import __version__
from compute.errors import AnatlasError
from webapp.accounts.models import User
from webapp.accounts.tokens import holder_of
from webapp.api import runs, sharing, studies, uploads
from webapp.middleware import UNSTORABLE


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := holder_of(token):
            request.user = user
        return user


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        """A script with a bad token is told so, and not that it lacks a CSRF token."""
        return super().__call__(request) if request.user.is_authenticated else None


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """Python's own parser lets half a surrogate pair through, which no page could then show."""
        return from_json(request.body)


api = NinjaAPI(
    title="Anatlas",
    version=__version__,
    description="Upload a cohort, start runs, follow them, fetch their results and share them.",
    auth=[PersonalToken(), Session()],
    parser=StrictJson(),
    urls_namespace="api",
    docs=Swagger({"validatorUrl": None}),
)
api.add_router("", studies.router, tags=["studies"])
api.add_router("", uploads.router, tags=["uploads"])
api.add_router("", runs.router, tags=["runs"])
api.add_router("", sharing.router, tags=["sharing"])


def explain(request: HttpRequest, error: object) -> HttpResponse:
    detail = str(error) if isinstance(error, AnatlasError) else UNSTORABLE
    return api.create_response(request, {"detail": detail}, status=400)


api.add_exception_handler(AnatlasError, explain)
api.add_exception_handler(DataError, explain)
