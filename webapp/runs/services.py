"""What members do with runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from zipstream import ZipStream

from compute.analyses.growth_settings import GrowthSettings
from compute.errors import InputError
from compute.shapes.cohort import Cohort
from webapp.accounts.models import User
from webapp.accounts.quotas import require_room
from webapp.runs import pipeline, protocol
from webapp.runs.catalogue import FILES, GROWTH, OF_A_STUDY, analysis_named, given_settings
from webapp.runs.children import children_of
from webapp.runs.forecast import require_memory
from webapp.runs.models import CHECK, PREPARING, READ, Run, State
from webapp.sharing.models import Link
from webapp.studies.discarding import discard
from webapp.studies.models import Role, Study
from webapp.studies.permissions import part_for, study_for
from webapp.studies.projects import STAND_INS
from webapp.studies.table import included_names, table_for
from webapp.studies.uploads import discard_abandoned_uploads, files_of


def run_for(user: User, run_id: UUID, role: Role = Role.VIEWER) -> Run:
    return part_for(user, Run.objects.all(), run_id, role)


def result_for(user: User, run_id: UUID) -> Run:
    """A run that has a result folder."""
    return part_for(user, Run.objects.filter(state=State.DONE).exclude(analysis=READ), run_id)


def reading_of(study: Study) -> Run:
    """The finished reading that a new run would start from."""
    standing = pipeline.standing_of(study)
    if standing.reading and standing.reading.active:
        raise InputError("The study's files are still being read. Try again when that is done.")
    if standing.stand_ins:
        raise InputError(f"{STAND_INS.fault} {STAND_INS.repair}")
    if not (standing.read and standing.fittable):
        raise InputError("The study has no readable subjects yet. Add their files first.")
    return standing.read


def as_prepared(user: User, study_id: UUID, name: str, values: dict[str, Any]) -> dict[str, Any]:
    """These settings on top of the study's preparation, from which the forms start too."""
    preparation = pipeline.preparation_of(study_for(user, study_id, Role.EDITOR))
    analysis = analysis_named(name)
    known = () if analysis.source == FILES else analysis.settings.model_fields
    return {key: value for key, value in preparation.items() if key in known} | values


def start_run(user: User, study_id: UUID, name: str, values: dict[str, Any]) -> Run:
    return start_runs(user, study_id, name, [values])[0]


def start_sweep(
    user: User, study_id: UUID, name: str, values: dict[str, Any], key: str, tried: Sequence[Any]
) -> list[Run]:
    """One run for each value of the setting `key`. Idle workers take them side by side."""
    return start_runs(user, study_id, name, [values | {key: each} for each in dict.fromkeys(tried)])


def start_runs(user: User, study_id: UUID, name: str, each: list[dict[str, Any]]) -> list[Run]:
    """All are queued, or none."""
    study, analysis = study_for(user, study_id, Role.EDITOR), analysis_named(name)
    if analysis.source not in OF_A_STUDY:
        raise InputError(f"The analysis {name} starts from a finished {analysis.source}.")
    counted = 0 if name == CHECK else len(each)  # A check replaces the last.
    with transaction.atomic():
        require_room(user, runs=counted)
    given = [given_settings(analysis, values) for values in each]
    for settings in given:  # Slow, so outside the transaction that queues them.
        require_memory(study, name, settings)
    with transaction.atomic():
        study = study_for(user, study_id, Role.EDITOR)
        require_room(user, runs=counted)
        if analysis.source == FILES:
            return [_queue_on_files(study, user, name, settings) for settings in given]
        reading = reading_of(study)
        if name == GROWTH:
            _require_ends(study, given)
        return [pipeline.queue_analysis(reading, user, name, settings) for settings in given]


def _require_ends(study: Study, given: list[dict[str, Any]]) -> None:
    """The table alone shows whether growth has a start and an end, so no worker need find out."""
    from compute.analyses.growth_pairs import choose

    names = included_names(study)
    cohort = Cohort(names, [{} for _ in names], table_for(study, names))
    for settings in given:
        choose(cohort, GrowthSettings.parse(settings))


def _queue_on_files(study: Study, user: User, name: str, settings: dict[str, Any]) -> Run:
    inputs = {"files": list(files_of(study).values_list("pk", flat=True))}
    if not inputs["files"]:
        raise InputError("The study has no files yet. Add them first.")
    title = pipeline.next_title(study, name)
    return protocol.enqueue(study, user, name, settings, title=title, inputs=inputs)


def cancel_run(user: User, run_id: UUID) -> Run:
    run = run_for(user, run_id, Role.EDITOR)
    protocol.cancel(Run.objects.filter(pk=run.pk))
    return run_for(user, run_id)


@transaction.atomic
def delete_run(user: User, run_id: UUID) -> Study:
    """Delete a run with its result, its children and its links."""
    run = part_for(user, Run.objects.exclude(analysis__in=PREPARING), run_id, Role.EDITOR)
    if not run.study.owned and run.started_by != user:
        raise InputError("Only an owner of the study, or whoever started a run, may delete it.")
    placed_again = Q(upload=run.upload_id) if run.upload_id else Q()
    going = Run.objects.filter(Q(pk=run.pk) | Q(parent=run) | placed_again)
    if not run.study.owned and Link.objects.filter(Q(run=run) | Q(children__in=going)).exists():
        raise InputError(f"A link shows {run}. Ask an owner of the study to delete it.")
    for each in going:
        discard(each.key)
        each.delete()
    transaction.on_commit(discard_abandoned_uploads)
    return run.study


def download(user: User, run_id: UUID) -> StreamingHttpResponse:
    run = result_for(user, run_id)
    return archive_of(run, children_of(run))


def archive_of(run: Run, children: Iterable[Run]) -> StreamingHttpResponse:
    """The result folder, with its children's inside, as a zip that is made while it is sent."""
    name = slugify(f"{run.study.name} {run.title}", allow_unicode=True)
    archive, numbers = ZipStream.from_path(run.folder, arcname=name), Counter[str]()
    for child in (each for each in children if each.done):
        numbers[child.analysis] += 1
        archive.add_path(child.folder, f"{name}/{child.analysis}-{numbers[child.analysis]}")
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{name}.zip"),
        "Content-Length": len(archive),
    }
    return StreamingHttpResponse(archive, content_type="application/zip", headers=headers)
