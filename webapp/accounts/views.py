from typing import Any

from allauth.account import views as allauth
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from webapp.accounts import quotas, services, tokens
from webapp.accounts.adapter import INVITATION
from webapp.accounts.models import SignedInRequest, User
from webapp.wording import public_address


@login_not_required
@require_safe
def join(request: HttpRequest, secret: str) -> HttpResponse:
    if services.may_join(secret):
        request.session[INVITATION] = secret
    return redirect("account_signup")


class SignIn(allauth.LoginView):
    def get_context_data(self, **context: Any) -> dict[str, Any]:
        facts = {"accounts_exist": User.objects.exists(), "open": settings.OPEN_SIGN_UP}
        return super().get_context_data(**context) | facts


@login_not_required
def reset_password(request: HttpRequest) -> HttpResponse:
    if settings.EMAIL_HOST:
        return allauth.password_reset(request)
    return render(request, "accounts/no_mail.html")


def account(request: SignedInRequest) -> HttpResponse:
    name = request.POST.get("name", "")
    context = {
        "secret": request.method == "POST" and tokens.create_token(request.user, name),
        "tokens": tokens.tokens_of(request.user),
        "stored": quotas.stored_bytes(request.user),
        "quota": settings.USER_BYTES,
        "mail": bool(settings.EMAIL_HOST),
    }
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    tokens.revoke_token(request.user, token_id)
    return redirect("account")


def people(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _people(request)
    path = services.invite(request.user, request.POST.get("note", ""))
    return _people(request, path, "It makes one account, within 14 days.")


@require_POST
def withdraw_invitation(request: SignedInRequest, invitation_id: int) -> HttpResponse:
    services.withdraw_invitation(request.user, invitation_id)
    return redirect("people")


@require_POST
def change_account(request: SignedInRequest, user_id: int) -> HttpResponse:
    standing = {name: name in request.POST for name in ("active", "staff")}
    services.change_account(request.user, user_id, **standing)
    return redirect("people")


@require_POST
def issue_reset(request: SignedInRequest, user_id: int) -> HttpResponse:
    path = services.password_reset_path(request.user, user_id)
    return _people(request, path, "It sets a new password once, within 3 days.")


def _people(request: SignedInRequest, path: str = "", purpose: str = "") -> HttpResponse:
    context = {
        "accounts": services.accounts_for(request.user),
        "invitations": services.invitations_for(request.user),
        "secret": path and public_address(request, path),
        "purpose": purpose,
    }
    return render(request, "accounts/people.html", context)
