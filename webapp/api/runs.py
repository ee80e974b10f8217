from typing import Any
from uuid import UUID

from ninja import Router, Status

from compute.analyses.catalogue import ANALYSES
from compute.analyses.results import Analysis, Result
from compute.preparation.settings import FitSettings
from webapp.accounts.models import SignedInRequest
from webapp.api.schemas import RunOut, SweepIn
from webapp.runs import children, services
from webapp.runs.catalogue import NEW_SPECIMENS, OF_A_STUDY, about, takes
from webapp.runs.forecast import Forecast, forecast
from webapp.runs.pipeline import analyses_of
from webapp.studies.models import Role
from webapp.studies.permissions import study_for

router = Router()


def _add_start(analysis: Analysis) -> None:
    """The route that starts one analysis. Its body is that analysis's settings model."""
    name = analysis.name
    model: Any = analysis.settings

    def start(request: SignedInRequest, study_id: UUID, settings: model) -> Any:
        given = settings.model_dump(exclude_unset=True)
        given = services.as_prepared(request.user, study_id, name, given)
        return Status(202, services.start_run(request.user, study_id, name, given))

    def ask(request: SignedInRequest, run_id: UUID, settings: model) -> Any:
        given = settings.model_dump(exclude_unset=True)
        return Status(202, children.ask(request.user, run_id, name, given, again=True))

    def ask_of_upload(request: SignedInRequest, run_id: UUID, upload: UUID, settings: model) -> Any:
        given = settings.model_dump(exclude_unset=True)
        return Status(202, children.ask(request.user, run_id, name, given, True, upload))

    on_study = analysis.source in OF_A_STUDY
    router.post(
        f"/studies/{{uuid:study_id}}/runs/{name}" if on_study else f"/runs/{{uuid:run_id}}/{name}",
        response={202: RunOut},
        operation_id=f"start_{name}",
        url_name=f"start_{name}",
        summary=analysis.title,
        description=about(analysis),
    )(start if on_study else ask_of_upload if takes(analysis, NEW_SPECIMENS) else ask)


for _analysis in ANALYSES.values():
    _add_start(_analysis)


@router.post("/studies/{uuid:study_id}/sweeps", response={202: list[RunOut]})
def start_sweep(request: SignedInRequest, study_id: UUID, sweep: SweepIn) -> Any:
    """One run for each value of a setting. Idle workers take them side by side."""
    settings = services.as_prepared(request.user, study_id, sweep.analysis, sweep.settings)
    what = sweep.analysis, settings, sweep.vary, sweep.values
    return Status(202, services.start_sweep(request.user, study_id, *what))


@router.post("/studies/{uuid:study_id}/plan", response=Forecast)
def plan_atlas(request: SignedInRequest, study_id: UUID, settings: FitSettings) -> Any:
    """The suggested settings of an atlas, with its predicted time and memory."""
    return forecast(study_for(request.user, study_id, Role.EDITOR), settings.model_dump())


@router.get("/studies/{uuid:study_id}/runs", response=list[RunOut])
def list_runs(request: SignedInRequest, study_id: UUID) -> Any:
    return analyses_of(study_for(request.user, study_id))


@router.get("/runs/{uuid:run_id}", response=RunOut)
def get_run(request: SignedInRequest, run_id: UUID) -> Any:
    return services.run_for(request.user, run_id)


@router.delete("/runs/{uuid:run_id}", response={204: None})
def delete_run(request: SignedInRequest, run_id: UUID) -> Any:
    """Its result, its children and its links go with it."""
    services.delete_run(request.user, run_id)
    return Status(204, None)


@router.get("/runs/{uuid:run_id}/children", response=list[RunOut])
def list_children(request: SignedInRequest, run_id: UUID) -> Any:
    """The analyses of this result, without those whose columns have been edited since."""
    return children.children_of(services.result_for(request.user, run_id))


@router.post("/runs/{uuid:run_id}/cancel", response=RunOut)
def cancel_run(request: SignedInRequest, run_id: UUID) -> Any:
    return services.cancel_run(request.user, run_id)


@router.get("/runs/{uuid:run_id}/summary", response=dict[str, Any])
def get_summary(request: SignedInRequest, run_id: UUID) -> Any:
    """The result's summary.json."""
    return Result(services.result_for(request.user, run_id).folder).summary


@router.get("/runs/{uuid:run_id}/result.zip", url_name="download")
def download_result(request: SignedInRequest, run_id: UUID) -> Any:
    """The result folder, as the command line writes it, with its children inside."""
    return services.download(request.user, run_id)
