from django.contrib.auth.views import LogoutView
from django.urls import path, re_path

from frontend.app import BUNDLES_PREFIX
from webapp.accounts import views as accounts
from webapp.api.root import api
from webapp.runs import result_pages
from webapp.runs import views as runs
from webapp.studies import views as studies

urlpatterns = [
    path("accounts/first/<str:token>/", accounts.first_account, name="first-account"),
    path("accounts/sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("accounts/sign-out/", LogoutView.as_view(), name="sign-out"),
    path("accounts/password/", accounts.ChangePassword.as_view(), name="password"),
    path("", studies.index, name="studies"),
    path("studies/new/", studies.create, name="create-study"),
    path("studies/<uuid:study_id>/", studies.show, name="study"),
    path("studies/<uuid:study_id>/files/", studies.files, name="files"),
    path("studies/<uuid:study_id>/files/remove/", studies.remove_files, name="remove-files"),
    path("studies/<uuid:study_id>/files/read/", studies.read_again, name="read-again"),
    path("studies/<uuid:study_id>/settings/", studies.manage, name="manage-study"),
    path("studies/<uuid:study_id>/delete/", studies.delete, name="delete-study"),
    path("studies/<uuid:study_id>/columns/", studies.add_column, name="add-column"),
    path("studies/<uuid:study_id>/table/", studies.join_table, name="join-table"),
    path("subjects/<int:subject_id>/include/", studies.include_subject, name="include-subject"),
    path("subjects/<int:subject_id>/value/", studies.edit_subject, name="edit-subject"),
    path("studies/<uuid:study_id>/runs/", runs.index, name="runs"),
    path("studies/<uuid:study_id>/preparation/", runs.prepare, name="preparation"),
    path("studies/<uuid:study_id>/atlas/", runs.new_atlas, name="new-atlas"),
    path("studies/<uuid:study_id>/atlas/plan/", runs.plan, name="plan"),
    path("runs/<uuid:run_id>/", runs.show, name="run"),
    path("runs/<uuid:run_id>/progress/", runs.progress, name="progress"),
    path("runs/<uuid:run_id>/cancel/", runs.cancel, name="cancel"),
    path("r/<uuid:run_id>/", result_pages.page, name="result"),
    path("r/<uuid:run_id>/<str:part>", result_pages.page),
    re_path(
        rf"^{BUNDLES_PREFIX[1:]}(?P<name>(?:_dash-component-suites|assets)/.+)$",
        result_pages.bundle,
    ),
    path("healthz", runs.health),
    path("api/", api.urls),
]
