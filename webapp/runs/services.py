"""What members do with runs."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from zipstream import ZipStream

from compute.analyses.check import CheckResult
from compute.errors import InputError
from compute.preparation.settings import FitSettings
from webapp.accounts.models import User
from webapp.runs import pipeline, protocol
from webapp.runs.catalogue import analysis_named
from webapp.runs.models import READ, Run, State
from webapp.studies.models import Role, Study
from webapp.studies.permissions import part_for, study_for


@dataclass(frozen=True)
class Forecast:
    """The settings that an atlas would use, with every suggestion filled in, and their cost."""

    settings: dict[str, Any]
    control_points: int
    seconds: float
    megabytes: float


def run_for(user: User, run_id: UUID, role: Role = Role.VIEWER) -> Run:
    return part_for(user, Run.objects.all(), run_id, role)


def result_for(user: User, run_id: UUID) -> Run:
    """A run that has a result folder."""
    return part_for(user, Run.objects.filter(state=State.DONE).exclude(analysis=READ), run_id)


def reading_of(study: Study) -> Run:
    """The finished reading that a new run would start from."""
    reading = pipeline.standing_of(study).reading
    if reading and reading.active:
        raise InputError("The study's files are still being read. Try again when that is done.")
    if not reading or not reading.done or not reading.outcome["subjects"]:
        raise InputError("The study has no readable subjects yet. Add their files first.")
    return reading


@transaction.atomic
def start_run(user: User, study_id: UUID, name: str, values: dict[str, Any]) -> Run:
    study = study_for(user, study_id, Role.EDITOR)
    given = analysis_named(name).settings.parse(values).model_dump(mode="json", exclude_unset=True)
    return pipeline.queue_analysis(reading_of(study), user, name, given)


def cancel_run(user: User, run_id: UUID) -> Run:
    run = run_for(user, run_id, Role.EDITOR)
    protocol.cancel(Run.objects.filter(pk=run.pk))
    run.refresh_from_db()
    return run


def forecast_atlas(user: User, study_id: UUID, values: dict[str, Any]) -> Forecast:
    check = pipeline.standing_of(study_for(user, study_id)).checked
    if check is None:
        raise InputError("Suggestions appear once the cohort has been checked.")
    return _forecast(check.folder, FitSettings.parse(values).model_dump_json())


@lru_cache(maxsize=64)
def _forecast(check: Path, settings: str) -> Forecast:
    plan = CheckResult(check).plan(FitSettings.model_validate_json(settings))
    resolved = plan.settings.model_dump(mode="json")
    return Forecast(resolved, len(plan.control_points), plan.seconds, plan.megabytes)


def download(user: User, run_id: UUID) -> StreamingHttpResponse:
    """The result folder as a zip, which is made while it is sent."""
    run = result_for(user, run_id)
    name = slugify(f"{run.study.name} {run.title}", allow_unicode=True)
    archive = ZipStream.from_path(run.folder, arcname=name)
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{name}.zip"),
        "Content-Length": len(archive),
    }
    return StreamingHttpResponse(archive, content_type="application/zip", headers=headers)
