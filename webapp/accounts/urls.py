"""Only those pages of django-allauth that Anatlas uses are served."""

from allauth.account.urls import urlpatterns as allauth_pages
from django.urls import path

from webapp.accounts import views

USED = {
    f"account_{name}"
    for name in (
        *(
            "signup",
            "logout",
            "inactive",
            "change_password",
            "set_password",
            "email",
            "confirm_email",
        ),
        *("email_verification_sent", "reset_password_done", "reset_password_from_key"),
        "reset_password_from_key_done",
    )
}

urlpatterns = [
    path("", views.account, name="account"),
    path("join/<str:secret>/", views.join, name="join"),
    path("login/", views.SignIn.as_view(), name="account_login"),
    path("password/reset/", views.reset_password, name="account_reset_password"),
    path("tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke-token"),
    path("people/", views.people, name="people"),
    path("people/<int:user_id>/", views.change_account, name="change-account"),
    path("people/<int:user_id>/reset/", views.issue_reset, name="issue-reset"),
    path("invitations/<int:invitation_id>/withdraw/", views.withdraw_invitation, name="withdraw"),
    *(page for page in allauth_pages if page.name in USED),
]
