"""The owner's form, and the visitor's way in: the secret is posted once, then kept in a cookie."""

from dataclasses import fields
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from frontend.access import Access, Disclosure
from webapp.accounts.models import SignedInRequest
from webapp.runs import result_pages
from webapp.runs.children import GROUPING, settings_of
from webapp.runs.forms import settings_in_words
from webapp.runs.models import ACTIVE, Run, State
from webapp.runs.services import archive_of
from webapp.sharing import services
from webapp.sharing.models import Link

COOKIE = "anatlas_link"
OPT_INS = {
    "names": "Subjects’ names",
    "covariates": "Every column of the subject table",
    "shapes": "Individual shapes",
    "downloads": "Downloads",
}
LIFETIMES = [("", "Never"), (7, "In a week"), (30, "In 30 days"), (365, "In a year")]


class LinkForm(forms.Form):
    view = forms.CharField(required=False, widget=forms.HiddenInput)
    allowed = forms.MultipleChoiceField(
        choices=OPT_INS, required=False, widget=forms.CheckboxSelectMultiple
    )
    children = forms.TypedMultipleChoiceField(
        coerce=UUID, required=False, widget=forms.CheckboxSelectMultiple
    )
    days = forms.TypedChoiceField(
        label="Expires", choices=LIFETIMES, coerce=int, empty_value=None, required=False
    )


def share(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """The panel on a run's page."""
    run = services.shareable(request.user, run_id)
    offered = services.offered_children(run)
    initial = {"children": [child.pk for child in services.usual_children(offered)]}
    form = LinkForm(request.POST if request.method == "POST" else None, initial=initial)
    form.fields["children"].choices = [(each.pk, _described(each)) for each in offered]  # type: ignore[attr-defined]
    individuals = services.is_of_individuals(run)
    if form.is_valid():
        typed = form.cleaned_data
        allowed = typed.pop("allowed")
        disclosure = Disclosure(**{each.name: each.name in allowed for each in fields(Disclosure)})
        services.create_link(request.user, run_id, disclosure, **typed)
    links = services.links_of(request.user, run.study_id).filter(run=run)
    context = {"run": run, "form": form, "links": links, "individuals": individuals}
    context["local"] = settings.PUBLIC_HOST in ("localhost", "127.0.0.1", "::1")
    return render(request, "sharing/panel.html", context)


def _described(child: Run) -> str:
    whole = settings_of(child)
    given = settings_in_words(type(whole), whole.model_dump(include={*child.settings, GROUPING}))
    return ", ".join(
        [child.title, *(f"{title.lower()}: {words}" for title, words in given.items())]
    )


@require_POST
def revoke(request: SignedInRequest, link_id: UUID) -> HttpResponse:
    services.revoke_link(request.user, link_id)
    return HttpResponse()


@login_not_required
@require_safe
def shared(request: HttpRequest, link_id: UUID) -> HttpResponse:
    link = services.opened_by(link_id, request.COOKIES.get(COOKIE, ""))
    response = render(request, "sharing/shared.html", {"link": link})
    response["X-Robots-Tag"] = "noindex"
    return response


@login_not_required
@csrf_exempt  # Whoever knows the secret gains nothing by having a victim send it.
@require_POST
def enter(request: HttpRequest, link_id: UUID) -> HttpResponse:
    link = services.opened_by(link_id, request.POST.get("secret", ""))
    if link is None:
        raise Http404
    response, path = HttpResponse(status=204), reverse("shared", args=[link_id])
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(
        COOKIE, link.secret, path=path, secure=secure, httponly=True, samesite="Lax"
    )
    return response


@login_not_required
@xframe_options_sameorigin
def page(request: HttpRequest, link_id: UUID, part: str = "") -> HttpResponse:
    link = _held(request, link_id)
    # Why one failed is for members: the reason may quote the table.
    shown = link.children.filter(state__in=(*ACTIVE, State.DONE)).order_by("-asked")
    access = Access(
        link.run.folder,
        reverse("shared-result", args=[link_id]),
        link.disclosure,
        children=lambda: [result_pages.as_child(each) for each in shown],
        table=lambda: dict(link.table),
        archive_url=reverse("shared-archive", args=[link_id]) if link.gives_archive else "",
    )
    return result_pages.answer(request, part, access)


@login_not_required
@require_safe
def archive(request: HttpRequest, link_id: UUID) -> HttpResponseBase:
    link = _held(request, link_id)
    if not link.gives_archive:
        raise Http404
    return archive_of(link.run, link.children.order_by("-asked"))


def _held(request: HttpRequest, link_id: UUID) -> Link:
    if link := services.opened_by(link_id, request.COOKIES.get(COOKIE, "")):
        return link
    raise Http404
