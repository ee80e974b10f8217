from django.urls import include, path, re_path

from frontend.app import BUNDLES_PREFIX
from webapp.api.root import api
from webapp.runs import result_pages, starting
from webapp.runs import views as runs
from webapp.sharing import views as sharing
from webapp.studies import views as studies

of_a_study = [
    path("", studies.show, name="study"),
    path("files/", studies.files, name="files"),
    path("files/remove/", studies.remove_files, name="remove-files"),
    path("files/read/", studies.read_again, name="read-again"),
    path("settings/", studies.manage, name="manage-study"),
    path("members/", studies.people, name="members"),
    path("leave/", studies.leave, name="leave"),
    path("delete/", studies.delete, name="delete-study"),
    path("columns/", studies.add_column, name="add-column"),
    path("table/", studies.join_table, name="join-table"),
    path("runs/", runs.index, name="runs"),
    path("compare/", runs.compare, name="compare"),
    path("preparation/", starting.prepare, name="preparation"),
    path("new/<slug:name>/", starting.new_run, name="new-run"),
    path("new/<slug:name>/plan/", starting.plan, name="plan"),
]
of_a_run = [
    path("", runs.show, name="run"),
    path("progress/", runs.progress, name="progress"),
    path("cancel/", runs.cancel, name="cancel"),
    path("delete/", runs.delete, name="delete-run"),
    path("share/", sharing.share, name="share"),
    path("new/<slug:name>/", starting.new_child, name="new-child"),
]
of_a_link = [
    path("", sharing.shared, name="shared"),
    path("enter", sharing.enter, name="enter"),
    path("result.zip", sharing.archive, name="shared-archive"),
    path("page/", sharing.page, name="shared-result"),
    path("page/<str:part>", sharing.page),
]
urlpatterns = [
    path("", studies.index, name="studies"),
    path("accounts/", include("webapp.accounts.urls")),
    path("studies/new/", studies.create, name="create-study"),
    path("studies/<uuid:study_id>/", include(of_a_study)),
    path("subjects/<int:subject_id>/include/", studies.include_subject, name="include-subject"),
    path("subjects/<int:subject_id>/value/", studies.edit_subject, name="edit-subject"),
    path("runs/<uuid:run_id>/", include(of_a_run)),
    path("r/<uuid:run_id>/", result_pages.page, name="result"),
    path("r/<uuid:run_id>/<str:part>", result_pages.page),
    path("links/<uuid:link_id>/revoke/", sharing.revoke, name="revoke-link"),
    path("s/<uuid:link_id>/", include(of_a_link)),
    re_path(
        rf"^{BUNDLES_PREFIX[1:]}(?P<name>(?:_dash-component-suites|assets)/.+)$",
        result_pages.bundle,
    ),
    path("healthz", runs.health),
    path("api/", api.urls),
]
