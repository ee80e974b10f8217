from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from webapp.accounts import services
from webapp.accounts.models import User

PASSWORD_RULE = "At least 8 characters. Not a common password, your name, or only digits."


class AccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username",)
        help_texts = {"username": "Letters, digits and @ . + - _"}  # noqa: RUF012

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["password1"].help_text = PASSWORD_RULE
        self.fields["password2"].help_text = ""


@login_not_required
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    expected = services.first_account_token()
    if expected is None:
        return redirect("studies")
    if not constant_time_compare(token, expected):
        raise Http404
    form = AccountForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/first_account.html", {"form": form})
    typed = form.cleaned_data
    login(request, services.create_first_account(typed["username"], typed["password1"]))
    return redirect("studies")


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, accounts_exist=User.objects.exists())


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("studies")
    success_message = "Your password is changed."

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["new_password1"].help_text = PASSWORD_RULE
        form.fields["new_password2"].help_text = ""
        return form
