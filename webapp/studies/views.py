from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from compute.files.limits import Limits
from frontend.app import PLOTLY_JS
from webapp.accounts.models import SignedInRequest
from webapp.runs import pipeline
from webapp.runs.catalogue import ATLAS, FILES, GROWTH, OF_FILES, about, of_a_study
from webapp.runs.models import Run
from webapp.sharing.services import links_of
from webapp.studies import members, services, subjects, uploads
from webapp.studies.demo import DEMOS
from webapp.studies.models import Role, Study
from webapp.studies.permissions import studies_of, study_for
from webapp.studies.table import present_subjects

ROWS_A_PAGE = 50
FINDINGS_A_PAGE = 10


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    present = Count("subjects", filter=Q(subjects__position__isnull=False))
    studies = studies_of(request.user).annotate(size=present).order_by("demo", "-created")
    return render(request, "studies/index.html", {"studies": studies, "plotly": PLOTLY_JS})


@require_POST
def create(request: SignedInRequest) -> HttpResponse:
    return redirect(services.create_study(request.user, request.POST.get("name", "")))


@require_safe
def show(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id)
    standing = pipeline.standing_of(study)
    runs = list(pipeline.analyses_of(study))
    context = {
        "study": study,
        "standing": standing,
        "runs": runs,
        "runs_active": any(run.active for run in runs),
        "has_files": study.demo or uploads.files_of(study).exists(),
        "limits": Limits.from_environment(),
        "demo": DEMOS.get(study.demo),
        **_offers(study, standing),
        **_table(request, study),
    }
    if reporter := standing.reporter:
        context |= _findings(request, study, reporter)
    return render(request, "studies/study.html", context)


def _offers(study: Study, standing: pipeline.Standing) -> dict[str, Any]:
    """The analyses that an editor can start now, besides the atlas."""
    offered = [each for each in of_a_study() if each.name != ATLAS and study.editable]
    kinds = {kind for each in standing.kinds.values() for kind in each}
    if kinds and kinds <= {"surface", "image"}:
        offered = [each for each in offered if each.name != GROWTH]
    readable = standing.fittable
    seen = standing.reading.outcome if standing.reading else {}
    return {
        "analyses": [(each, about(each)) for each in offered if each.source != FILES and readable],
        "of_project": [each for each in offered if seen.get(OF_FILES.get(each.name))],
    }


def _table(request: SignedInRequest, study: Study) -> dict[str, Any]:
    everyone = present_subjects(study)
    found = everyone.filter(name__icontains=request.GET.get("find", "").strip())
    page = Paginator(found, ROWS_A_PAGE).get_page(request.GET.get("subjects"))
    rows = [
        (subject, [(column, subject.values.get(column, "")) for column in study.columns])
        for subject in page
    ]
    counts = everyone.aggregate(all=Count("pk"), excluded=Count("pk", filter=Q(excluded=True)))
    return {"subjects": page, "rows": rows, "counts": counts}


def _findings(request: SignedInRequest, study: Study, run: Run) -> dict[str, Any]:
    page = Paginator(run.findings.all(), FINDINGS_A_PAGE).get_page(request.GET.get("findings"))
    doubtful = [each.subject for each in page if each.severity in ("error", "warning")]
    included = present_subjects(study).filter(name__in=doubtful, excluded=False)
    keys = dict(included.values_list("name", "pk"))
    return {
        "findings": page,
        "excludable": [(finding, keys.get(finding.subject)) for finding in page],
        "errors": run.findings.filter(severity="error").count(),
    }


@require_safe
def files(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id)
    by_name = uploads.files_of(study).order_by("path", "upload__finished")
    page = Paginator(by_name, ROWS_A_PAGE).get_page(request.GET.get("files"))
    context = {"study": study, "files": page, "limits": Limits.from_environment()}
    return render(request, "studies/files.html", context)


@require_POST
def remove_files(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    ticked = [int(key) for key in request.POST.getlist("file") if key.isdecimal()]
    uploads.remove_files(request.user, study_id, ticked)
    return redirect("files", study_id)


@require_POST
def read_again(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    if "labels" in request.POST:
        labels = {"yes": True, "no": False}.get(request.POST.get("labels", ""))
        uploads.set_labels(request.user, study_id, labels)
    uploads.read_again(request.user, study_id)
    return redirect("study", study_id)


def manage(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    if request.method == "POST":
        services.rename_study(request.user, study_id, request.POST.get("name", ""))
        return redirect("study", study_id)
    study = study_for(request.user, study_id, Role.EDITOR)
    return render(request, "studies/manage.html", {"study": study})


def people(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    if request.method == "POST":
        role = None if "remove" in request.POST else request.POST.get("role", "")
        members.set_role(request.user, study_id, request.POST.get("username", ""), role)
        stays = studies_of(request.user).filter(pk=study_id).exists()
        return redirect("members", study_id) if stays else redirect("studies")
    study = study_for(request.user, study_id)
    context = {
        "study": study,
        "members": members.members_of(request.user, study_id),
        "roles": Role.labels,
        "links": links_of(request.user, study_id) if study.owned else (),
    }
    return render(request, "studies/members.html", context)


@require_POST
def leave(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    members.leave(request.user, study_id)
    return redirect("studies")


@require_POST
def delete(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    services.delete_study(request.user, study_id, request.POST.get("confirmation", ""))
    messages.success(request, "The study is deleted, with its files and results.")
    return redirect("studies")


@require_POST
def add_column(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    subjects.add_column(request.user, study_id, request.POST.get("name", ""))
    return trigger_client_event(HttpResponse(status=204), "table-changed")


@require_POST
def join_table(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    joined = subjects.join_uploaded_table(request.user, study_id, request.FILES.get("table"))
    if count := joined.subjects:
        columns = ", ".join(joined.columns)
        messages.success(request, f"Took {columns} for {count} subject{pluralize(count)}.")
    else:
        messages.warning(request, "The table has no values for this study's subjects.")
    if joined.findings:
        listed = [str(finding) for finding in joined.findings[:ROWS_A_PAGE]]
        more = len(joined.findings) - len(listed)
        messages.warning(request, "\n".join([*listed, f"And {more} more." if more else ""]))
    return redirect("study", study_id)


@require_POST
def include_subject(request: SignedInRequest, subject_id: int) -> HttpResponse:
    subjects.set_excluded(request.user, subject_id, excluded="included" not in request.POST)
    return trigger_client_event(HttpResponse(status=204), "cohort-changed")


@require_POST
def edit_subject(request: SignedInRequest, subject_id: int) -> HttpResponse:
    values = {request.POST.get("column", ""): request.POST.get("value", "")}
    subject = subjects.edit_subject(request.user, subject_id, values)
    saved = render(request, "studies/saved.html", {"subject": subject, "values": values})
    rechecking = pipeline.table_shapes_cohort(subject.study)
    return trigger_client_event(saved, "check-queued") if rechecking else saved
