from typing import Any

from allauth.account.forms import SignupForm
from django.conf import settings


class AccountForm(SignupForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email"].help_text = "Used only to reset a forgotten password."
        if not settings.EMAIL_HOST:
            del self.fields["email"]
