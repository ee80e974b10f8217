"""The Dash app behind Django. A request reaches only the result that it was authorised for here."""

import gzip
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from io import BytesIO
from typing import Any
from uuid import UUID

import werkzeug
from dash import Dash
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.cache import patch_vary_headers
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_safe

from frontend.access import EVERYTHING, Child
from frontend.app import ACCESS_KEY, Access, dash_app
from frontend.pages import all_pages
from webapp.accounts.models import SignedInRequest
from webapp.middleware import content_policy
from webapp.runs import children
from webapp.runs.catalogue import ATLAS, NEW_SPECIMENS, children_for, takes
from webapp.runs.models import Run, State
from webapp.runs.queues import position_of
from webapp.runs.services import result_for

PARTS = ("", "_dash-layout", "_dash-dependencies", "_dash-update-component")

Packer = Callable[[bytes], bytes]

_zip_reply: Packer = partial(gzip.compress, compresslevel=1)
_zip_bundle: Packer = cache(partial(gzip.compress, compresslevel=4))
_starting = threading.Lock()


@xframe_options_sameorigin
def page(request: SignedInRequest, run_id: UUID, part: str = "") -> HttpResponse:
    user, run = request.user, result_for(request.user, run_id)
    followers = children_for(run.kind)
    placing = [name for name, each in followers.items() if takes(each, NEW_SPECIMENS)]
    editor = run.study.editable

    def ask(analysis: str, settings: Mapping[str, Any], again: bool = False) -> Child:
        return as_child(children.ask(user, run_id, analysis, dict(settings), again))

    access = Access(
        run.folder,
        reverse("result", args=[run_id]),
        EVERYTHING,
        children=lambda: [as_child(each) for each in children.children_of(run)],
        ask=ask if editor else None,
        table=cache(partial(children.table_today, run)) if followers else None,
        atlas_url=f"{reverse('new-run', args=[run.study_id, ATLAS])}?like={run_id}" * editor,
        archive_url=reverse("api:download", args=[run_id]),
        place_again=partial(children.place_again, user, run_id) if editor else None,
        placing_url=reverse("new-child", args=[run_id, placing[0]]) if editor and placing else "",
    )
    return answer(request, part, access)


def as_child(run: Run) -> Child:
    known = str(run.pk), run.analysis, run.settings
    if run.done:
        return Child(*known, "done", run.folder)
    if run.state == State.QUEUED:
        ahead = (position_of(run) or 1) - 1
        return Child(*known, "working", message=f"Waiting behind {ahead}" if ahead else "Starting")
    if run.active:
        stage, fraction = run.progress.get("stage", "Starting"), run.progress.get("fraction")
        return Child(*known, "working", message=stage, fraction=fraction)
    return Child(*known, "failed", message=run.error or "It was cancelled.")


def tab_of(analysis: str) -> str:
    """The tab of its parent's page on which a child is shown."""
    asking = ((tab, each.analysis) for tab, page in all_pages().items() for each in page.questions)
    return next((tab for tab, name in asking if name == analysis), "")


def answer(request: HttpRequest, part: str, access: Access) -> HttpResponse:
    if part not in PARTS:
        raise Http404
    get_token(request)
    response = _forward(request, part, {ACCESS_KEY: access})
    response["Cache-Control"] = "private, no-store"
    response["Content-Security-Policy"] = content_policy(_script_hashes(), inline_styles=True)
    return _zipped(request, response, _zip_reply)


@cache
def _script_hashes() -> Sequence[str]:
    return _app().csp_hashes()


@login_not_required
@require_safe
def bundle(request: HttpRequest, name: str) -> HttpResponse:
    response = _forward(request, name, {})
    response.setdefault("Cache-Control", "public, no-cache")  # Kept, and checked by its ETag.
    return _zipped(request, response, _zip_bundle)


def _zipped(request: HttpRequest, response: HttpResponse, pack: Packer) -> HttpResponse:
    """Django's middleware would pack the same 5 MB for each browser, and replies too slowly."""
    patch_vary_headers(response, ["Accept-Encoding"])
    if response.status_code == 200 and "gzip" in request.headers.get("Accept-Encoding", ""):
        response.content = pack(response.content)
        response["Content-Encoding"], response["Content-Length"] = "gzip", len(response.content)
    return response


def _forward(request: HttpRequest, path: str, granted: dict[str, Any]) -> HttpResponse:
    place = {"SCRIPT_NAME": "", "PATH_INFO": f"/{path}", "wsgi.input": BytesIO(request.body)}
    with werkzeug.Response.from_app(_app().server, request.META | place | granted) as made:
        return HttpResponse(made.get_data(), status=made.status_code, headers=made.headers)


def _app() -> Dash:
    with _starting:
        return _started_app()


@cache
def _started_app() -> Dash:
    """Dash sets itself up during its first request, which must not race with a second."""
    app = dash_app()
    app.server.test_client().get("/assets/")
    return app
