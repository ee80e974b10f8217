"""What holds for every page: who may ask, what the browser may do, and how errors are shown."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import DataError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from compute.errors import AnatlasError, InputError

Handler = Callable[[HttpRequest], HttpResponse]

UNSTORABLE = "A value is out of range or holds a character that cannot be stored. Correct it."


def content_policy(script_hashes: Iterable[str] = (), *, inline_styles: bool = False) -> str:
    """Nothing is loaded from, sent to or framed by another host."""
    sources = {
        "default-src": ["'self'"],
        "script-src": ["'self'", *script_hashes],
        "style-src": ["'self'", "'unsafe-inline'"] if inline_styles else ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'self'"],
    }
    return "; ".join(" ".join([directive, *allowed]) for directive, allowed in sources.items())


def private_by_default(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        match = request.resolver_match
        styled = bool(match and match.url_name == "openapi-view")  # Swagger UI styles inline.
        response.setdefault("Content-Security-Policy", content_policy(inline_styles=styled))
        response.setdefault("Cache-Control", "private, no-store")
        return response

    return respond


class SignInRequired(LoginRequiredMiddleware):
    """Send anonymous visitors to the sign-in page. The API authenticates for itself, with 401."""

    def process_view(self, request: HttpRequest, *view: Any) -> Any:
        if request.resolver_match and request.resolver_match.app_name == "ninja":
            return None
        refusal = super().process_view(request, *view)
        if refusal and _is_partial(request):
            return HttpResponseClientRefresh()
        if refusal and request.method == "POST":  # Signing in leads back to the form's page.
            return redirect_to_login(_form_page(request) or "/")
        return refusal


class ShowErrors(MiddlewareMixin):
    """Show an error that was written for the user, on the page whose form caused it."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError):
            error = InputError(UNSTORABLE)
        if not isinstance(error, AnatlasError):
            return None
        if _is_partial(request):
            messages.error(request, str(error))
            return HttpResponseClientRefresh()
        if request.method == "POST" and (page := _form_page(request)):
            messages.error(request, str(error))
            return redirect(page)
        return render(request, "400.html", {"reason": error}, status=400)


def _form_page(request: HttpRequest) -> str:
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else ""


def _is_partial(request: HttpRequest) -> bool:
    """Whether the answer would replace only a part of a page."""
    return "HX-Request" in request.headers
