from typing import Any
from uuid import UUID

from ninja import Router, Status

from compute.analyses.results import Result
from compute.preparation.settings import FitSettings
from webapp.accounts.models import SignedInRequest
from webapp.api.schemas import RunOut
from webapp.runs import services
from webapp.runs.catalogue import OFFERED, analysis_named
from webapp.runs.pipeline import analyses_of
from webapp.studies.permissions import study_for

router = Router()


def _add_start(name: str) -> None:
    """The route that starts one analysis. Its body is that analysis's settings model."""
    model: Any = analysis_named(name).settings

    @router.post(
        f"/studies/{{uuid:study_id}}/runs/{name}",
        response={202: RunOut},
        operation_id=f"start_{name}",
        url_name=f"start_{name}",
        summary=f"Start {name}",
    )
    def start(request: SignedInRequest, study_id: UUID, settings: model) -> Any:
        given = settings.model_dump(exclude_unset=True)
        return Status(202, services.start_run(request.user, study_id, name, given))


for _name in OFFERED:
    _add_start(_name)


@router.post("/studies/{uuid:study_id}/plan", response=services.Forecast)
def plan_atlas(request: SignedInRequest, study_id: UUID, settings: FitSettings) -> Any:
    """The suggested settings of an atlas, with its predicted time and memory."""
    return services.forecast_atlas(request.user, study_id, settings.model_dump())


@router.get("/studies/{uuid:study_id}/runs", response=list[RunOut])
def list_runs(request: SignedInRequest, study_id: UUID) -> Any:
    return analyses_of(study_for(request.user, study_id))


@router.get("/runs/{uuid:run_id}", response=RunOut)
def get_run(request: SignedInRequest, run_id: UUID) -> Any:
    return services.run_for(request.user, run_id)


@router.post("/runs/{uuid:run_id}/cancel", response=RunOut)
def cancel_run(request: SignedInRequest, run_id: UUID) -> Any:
    return services.cancel_run(request.user, run_id)


@router.get("/runs/{uuid:run_id}/summary", response=dict[str, Any])
def get_summary(request: SignedInRequest, run_id: UUID) -> Any:
    """The result's summary.json."""
    return Result(services.result_for(request.user, run_id).folder).summary


@router.get("/runs/{uuid:run_id}/result.zip", url_name="download")
def download_result(request: SignedInRequest, run_id: UUID) -> Any:
    """The result folder, as the command line writes it."""
    return services.download(request.user, run_id)
