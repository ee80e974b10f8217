from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from webapp.accounts.models import SignedInRequest
from webapp.runs import pipeline, queues, services
from webapp.runs.catalogue import ATLAS, PREVIEW
from webapp.runs.chart import chart_of
from webapp.runs.facts import describe, side_by_side
from webapp.runs.models import PREPARING, Run
from webapp.runs.result_pages import tab_of
from webapp.studies.permissions import study_for

STOP_POLLING = 286
SCENES_AT_ONCE = 4
"""A browser gives a page only a few WebGL contexts."""


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    absent = sorted(queues.unattended_queues())
    return JsonResponse({"queues_without_worker": absent}, status=503 if absent else 200)


@require_safe
def index(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id)
    runs = list(pipeline.analyses_of(study))
    status = 200 if any(run.active for run in runs) else STOP_POLLING
    return render(request, "runs/list.html", {"study": study, "runs": runs}, status=status)


@require_safe
def show(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = services.run_for(request.user, run_id)
    if run.analysis in PREPARING:
        return redirect(run.study)
    if run.question:
        return redirect(f"{reverse('run', args=[run.parent_id])}#{tab_of(run.analysis)}")
    context = {"study": run.study, "run": run, "described": describe(run)} | _live(run)
    context["again"] = ATLAS if run.analysis == PREVIEW else run.analysis
    return render(request, "runs/run.html", context)


@require_safe
def compare(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id)
    every = list(pipeline.analyses_of(study))[::-1]
    runs = [run for run in every if str(run.pk) in request.GET.getlist("run")] or every[-2:]
    described = [describe(run) for run in runs]
    context = {
        "study": study,
        "every": every,
        "runs": runs,
        "active": any(run.active for run in runs),
        "scenes": [run for run in runs if run.done][:SCENES_AT_ONCE],
        "facts": side_by_side(runs, [each.facts for each in described]),
        "settings": side_by_side(runs, [each.settings for each in described]),
    }
    return render(request, "runs/compare.html", context)


@require_safe
def progress(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """Polled while a run is active. Its end is an event, on which the page fetches what is new."""
    run = services.run_for(request.user, run_id)
    if not run.active:
        return trigger_client_event(HttpResponse(status=204), f"{run.analysis}-ended")
    return render(request, "runs/progress.html", {"run": run} | _live(run))


def _live(run: Run) -> dict[str, Any]:
    position = queues.position_of(run)
    return {
        "chart": chart_of(run.progress.get("trace", [])),
        "position": position,
        "unattended": position and run.queue in queues.unattended_queues(),
    }


@require_POST
def cancel(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    return redirect(services.cancel_run(request.user, run_id))


@require_POST
def delete(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    study = services.delete_run(request.user, run_id)
    messages.success(request, "The run is deleted, with its result and its links.")
    return redirect(study)
