"""The pages that start runs. One form serves every analysis."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from compute.analyses.columns import grouping_columns
from compute.analyses.results import Analysis
from compute.errors import AnatlasError, InputError
from compute.files.limits import Limits
from webapp.accounts.models import SignedInRequest
from webapp.runs import children, pipeline, services
from webapp.runs.catalogue import (
    ATLAS,
    FILES,
    NEW_SPECIMENS,
    PREVIEW,
    about,
    analysis_named,
    of_a_study,
    takes,
)
from webapp.runs.forecast import forecast, is_forecast, require_memory
from webapp.runs.forms import PER_OBJECT, Offer, SettingsForm, SweepForm
from webapp.runs.models import CHECK
from webapp.studies.models import Role, Study
from webapp.studies.permissions import study_for
from webapp.studies.table import included_names, table_for


def prepare(request: SignedInRequest, study_id: UUID) -> HttpResponse:
    study = study_for(request.user, study_id, Role.EDITOR)
    model, given = analysis_named(CHECK).settings, pipeline.preparation_of(study)
    objects = pipeline.standing_of(study).kinds
    form = SettingsForm(model, request.POST or None, given=given, objects=objects)
    if not form.is_valid():
        return render(request, "runs/preparation.html", {"study": study, "form": form})
    services.start_run(request.user, study_id, CHECK, form.given)
    return redirect(study)


def new_run(request: SignedInRequest, study_id: UUID, name: str) -> HttpResponse:
    study, analysis = study_for(request.user, study_id, Role.EDITOR), _offered(name)
    form = _form(request, study, analysis)
    sweep = SweepForm(form, request.POST or None)
    if form.is_valid() and sweep.is_valid():
        try:
            return _start(request, study, name, form.given, **sweep.cleaned_data)
        except AnatlasError as error:
            form.add_error(None, str(error))
    context = {"study": study, "analysis": analysis, "about": about(analysis), "sweep": sweep}
    return render(request, "runs/new.html", context | {"form": form, "atlas": name == ATLAS})


def _start(
    request: SignedInRequest,
    study: Study,
    name: str,
    given: dict[str, Any],
    setting: str,
    values: list[str],
) -> HttpResponse:
    name = PREVIEW if name == ATLAS and PREVIEW in request.POST else name
    if not setting:
        return redirect(services.start_run(request.user, study.pk, name, given))
    runs = services.start_sweep(request.user, study.pk, name, given, setting, values)
    query = urlencode([("run", run.pk) for run in runs])
    return redirect(f"{reverse('compare', args=[study.pk])}?{query}")


@require_POST
def plan(request: SignedInRequest, study_id: UUID, name: str) -> HttpResponse:
    """What the form as it stands would lead to: its faults, or its suggestions and cost."""
    study, analysis = study_for(request.user, study_id, Role.EDITOR), _offered(name)
    standing, foreseen = pipeline.standing_of(study), name == ATLAS
    context: dict[str, Any] = {"study": study, "standing": standing, "foreseen": foreseen}
    try:
        form = context["form"] = _form(request, study, analysis)
        if form.is_valid() and foreseen:
            plan = context["plan"] = forecast(study, form.given)
            context["suggestions"] = form.suggestions(plan.settings)
            require_memory(study, name, form.given)
    except AnatlasError as error:
        context["obstacle"] = error
    if standing.checked and is_forecast(name):
        context["errors"] = standing.checked.findings.filter(severity="error").count()
    return render(request, "runs/plan.html", context)


def _offered(name: str) -> Analysis:
    if name not in [each.name for each in of_a_study()]:
        raise Http404
    return analysis_named(name)


def _form(request: SignedInRequest, study: Study, analysis: Analysis) -> SettingsForm:
    """It starts from the study's preparation, or the run that `?like=` names, and the query."""
    runs = {str(run.pk): run for run in pipeline.analyses_of(study)} if request.GET else {}
    like = runs.get(request.GET.get("like", ""))
    asked = {key: value for key, value in request.GET.items() if key != PER_OBJECT}
    names, of_cohort = included_names(study), analysis.source != FILES
    if of_cohort:
        services.reading_of(study)
    prepared = services.as_prepared(request.user, study.pk, analysis.name, {})
    return SettingsForm(
        analysis.settings,
        request.POST or None,
        given=(like.settings if like else prepared) | asked,
        objects=pipeline.standing_of(study).kinds if of_cohort else None,
        offer=Offer(names, table_for(study, names)),
    )


def new_child(request: SignedInRequest, run_id: UUID, name: str) -> HttpResponse:
    parent, analysis = children.parent_for(request.user, run_id, name), analysis_named(name)
    offer = Offer(table=children.table_today(parent))
    likeliest = next(iter(grouping_columns(offer.table)), None)
    given = {children.GROUPING: children.latest_grouping(children.children_of(parent)) or likeliest}
    form = SettingsForm(analysis.settings, request.POST or None, given=given, offer=offer)
    if form.is_valid():
        try:
            upload = _uuid(request.POST.get("upload", ""))
            return redirect(children.ask(request.user, run_id, name, form.given, True, upload))
        except AnatlasError as error:
            form.add_error(None, str(error))
    context = {"study": parent.study, "parent": parent, "analysis": analysis, "form": form}
    context |= {"about": about(analysis), "limits": Limits.from_environment()}
    return render(request, "runs/child.html", context | {"files": takes(analysis, NEW_SPECIMENS)})


def _uuid(typed: str) -> UUID | None:
    try:
        return UUID(typed) if typed else None
    except ValueError:
        raise InputError("The upload is unknown. Send the files again.") from None
