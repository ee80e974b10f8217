from statistics import fmean
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from compute.analyses.results import Result
from compute.errors import AnatlasError
from webapp.accounts.models import SignedInRequest
from webapp.runs import pipeline, protocol, services
from webapp.runs.catalogue import analysis_named
from webapp.runs.chart import chart_of
from webapp.runs.forms import SettingsForm, settings_in_words
from webapp.runs.models import CHECK, Run
from webapp.studies.models import Role, Study
from webapp.studies.permissions import study_for

STOP_POLLING = 286


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    absent = sorted(protocol.unattended_queues())
    return JsonResponse({"queues_without_worker": absent}, status=503 if absent else 200)


@require_safe
def index(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id)
    runs = list(pipeline.analyses_of(study))
    status = 200 if any(run.active for run in runs) else STOP_POLLING
    return render(request, "runs/list.html", {"runs": runs}, status=status)


def prepare(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id, Role.EDITOR)
    model, given = analysis_named(CHECK).settings, pipeline.preparation_of(study)
    form = SettingsForm(model, request.POST or None, given=given)
    if not form.is_valid():
        return render(request, "runs/preparation.html", {"study": study, "form": form})
    services.start_run(request.user, study_id, CHECK, form.given)
    return redirect(study)


def new_atlas(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id, Role.EDITOR)
    form = _atlas_form(request, study)
    if not form.is_valid():
        return render(request, "runs/new.html", {"study": study, "form": form})
    name = "preview" if "preview" in request.POST else "atlas"
    return redirect(services.start_run(request.user, study_id, name, form.given))


@require_POST
def plan(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    """What the form as it stands would lead to: its faults, or its suggestions and cost."""
    study = study_for(request.user, study_id, Role.EDITOR)
    standing = pipeline.standing_of(study)
    context: dict[str, Any] = {"study": study, "standing": standing}
    try:
        form = context["form"] = _atlas_form(request, study)
        if form.is_valid():
            plan = context["plan"] = services.forecast_atlas(request.user, study_id, form.given)
            context["suggestions"] = form.suggestions(plan.settings)
    except AnatlasError as error:
        context["obstacle"] = error
    if standing.checked:
        context["errors"] = standing.checked.findings.filter(severity="error").count()
    return render(request, "runs/plan.html", context)


def _atlas_form(request: SignedInRequest, study: Study) -> SettingsForm:
    """It starts from the study's preparation, or from the run that `?like=` names."""
    runs = {str(run.pk): run for run in pipeline.analyses_of(study)} if request.GET else {}
    like = runs.get(request.GET.get("like", ""))
    return SettingsForm(
        analysis_named("atlas").settings,
        request.POST or None,
        given=like.settings if like else pipeline.preparation_of(study),
        objects=list(services.reading_of(study).outcome["objects"]),
    )


@require_safe
def show(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = services.run_for(request.user, run_id)
    if run.analysis in pipeline.PREPARING:
        return redirect(run.study)
    context = {"study": run.study, "run": run} | _live(run)
    values = run.settings
    if run.done:
        summary = context["summary"] = Result(run.folder).summary
        values = summary["settings"]
        context["distances"] = {when: fmean(each) for when, each in summary["distances"].items()}
    context["settings"] = settings_in_words(analysis_named(run.analysis).settings, values)
    return render(request, "runs/run.html", context)


@require_safe
def progress(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """Polled while a run is active. Its end is an event, on which the page fetches what is new."""
    run = services.run_for(request.user, run_id)
    if not run.active:
        return trigger_client_event(HttpResponse(status=204), f"{run.analysis}-ended")
    return render(request, "runs/progress.html", {"run": run} | _live(run))


def _live(run: Run) -> dict[str, Any]:
    return {"chart": chart_of(run.progress.get("trace", [])), "ahead": protocol.runs_ahead(run)}


@require_POST
def cancel(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    return redirect(services.cancel_run(request.user, run_id))
