"""The Dash app behind Django. A request reaches only the result that it was authorised for here."""

import threading
from functools import cache
from io import BytesIO
from typing import Any
from uuid import UUID

import werkzeug
from dash import Dash
from dash.exceptions import DependencyException
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from frontend.access import EVERYTHING
from frontend.app import ACCESS_KEY, Access, dash_app
from webapp.accounts.models import SignedInRequest
from webapp.middleware import content_policy
from webapp.runs.services import result_for

PARTS = ("", "_dash-layout", "_dash-dependencies", "_dash-update-component")

_starting = threading.Lock()


@ensure_csrf_cookie
def page(request: SignedInRequest, run_id: UUID, part: str = "") -> HttpResponse:
    if part not in PARTS:
        raise Http404
    folder = result_for(request.user, run_id).folder
    access = Access(folder, reverse("result", args=[run_id]), EVERYTHING)
    response = _forward(request, part, {ACCESS_KEY: access})
    response["Cache-Control"] = "private, no-store"
    response["Content-Security-Policy"] = content_policy(_app().csp_hashes(), inline_styles=True)
    return response


@login_not_required
@require_safe
def bundle(request: HttpRequest, name: str) -> HttpResponse:
    return _forward(request, name, {})


def _forward(request: HttpRequest, path: str, granted: dict[str, Any]) -> HttpResponse:
    place = {"SCRIPT_NAME": "", "PATH_INFO": f"/{path}", "wsgi.input": BytesIO(request.body)}
    with werkzeug.Response.from_app(_app().server, request.META | place | granted) as answer:
        return HttpResponse(answer.get_data(), status=answer.status_code, headers=answer.headers)


def _app() -> Dash:
    with _starting:
        return _started_app()


@cache
def _started_app() -> Dash:
    """Dash sets itself up during its first request, which must not race with a second."""
    app = dash_app()
    app.server.register_error_handler(DependencyException, lambda _: ("No such bundle.", 404))
    app.server.test_client().get("/assets/")
    return app
