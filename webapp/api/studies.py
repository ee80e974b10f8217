from typing import Any
from uuid import UUID

from django.db import transaction
from ninja import Router, Status

from webapp.accounts.models import SignedInRequest
from webapp.api.schemas import FindingOut, Name, StandingOut, StudyOut, SubjectChange, SubjectOut
from webapp.runs.pipeline import standing_of
from webapp.studies import services, subjects
from webapp.studies.permissions import studies_of, study_for
from webapp.studies.table import present_subjects

router = Router()


@router.get("/studies", response=list[StudyOut])
def list_studies(request: SignedInRequest) -> Any:
    return studies_of(request.user).order_by("-created")


@router.post("/studies", response={201: StudyOut})
def create_study(request: SignedInRequest, study: Name) -> Any:
    return Status(201, services.create_study(request.user, study.name))


@router.get("/studies/{uuid:study_id}", response=StudyOut)
def get_study(request: SignedInRequest, study_id: UUID) -> Any:
    return study_for(request.user, study_id)


@router.delete("/studies/{uuid:study_id}", response={204: None})
def delete_study(request: SignedInRequest, study_id: UUID, name: str) -> Any:
    """Its files and results go with it. `name` must be the study's, as a confirmation."""
    services.delete_study(request.user, study_id, name)
    return Status(204, None)


@router.get("/studies/{uuid:study_id}/standing", response=StandingOut)
def get_standing(request: SignedInRequest, study_id: UUID) -> Any:
    """How far the study's files have been read and checked."""
    return standing_of(study_for(request.user, study_id))


@router.get("/studies/{uuid:study_id}/findings", response=list[FindingOut])
def list_findings(request: SignedInRequest, study_id: UUID) -> Any:
    """Gravest first. Refused while the files are being read or checked."""
    return subjects.findings_of(request.user, study_id)


@router.get("/studies/{uuid:study_id}/subjects", response=list[SubjectOut])
def list_subjects(request: SignedInRequest, study_id: UUID) -> Any:
    return present_subjects(study_for(request.user, study_id))


@router.post("/studies/{uuid:study_id}/columns", response={201: StudyOut})
def add_column(request: SignedInRequest, study_id: UUID, column: Name) -> Any:
    subjects.add_column(request.user, study_id, column.name)
    return Status(201, study_for(request.user, study_id))


@router.patch("/subjects/{int:subject_id}", response=SubjectOut)
def change_subject(request: SignedInRequest, subject_id: int, change: SubjectChange) -> Any:
    with transaction.atomic():
        if change.excluded is not None:
            subjects.set_excluded(request.user, subject_id, change.excluded)
        return subjects.edit_subject(request.user, subject_id, change.values)
