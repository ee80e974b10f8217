from typing import Any
from uuid import UUID

from ninja import Router, Status

from webapp.accounts.models import SignedInRequest
from webapp.api.schemas import RunOut, UploadIn, UploadOut
from webapp.studies import uploads

BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = Router()


@router.post("/studies/{uuid:study_id}/uploads", response={201: UploadOut})
def begin_upload(request: SignedInRequest, study_id: UUID, upload: UploadIn) -> Any:
    """Announce files. Then send each, and finish the upload."""
    files = [uploads.Announced(file.path, file.size) for file in upload.files]
    begun = uploads.begin_upload(request.user, study_id, files)
    return Status(201, {"id": begun.pk, "files": begun.files.order_by("pk")})


@router.put(
    "/uploads/{uuid:upload_id}/files/{int:file_id}",
    response={204: None},
    openapi_extra={"requestBody": {"content": BYTES}},
)
def send_file(request: SignedInRequest, upload_id: UUID, file_id: int) -> Any:
    size = int(request.headers.get("Content-Length") or 0)
    uploads.receive_file(request.user, upload_id, file_id, request, size)
    return Status(204, None)


@router.post("/uploads/{uuid:upload_id}/finish", response={202: RunOut})
def finish_upload(request: SignedInRequest, upload_id: UUID, labels: bool | None = None) -> Any:
    """Add the files to the study, and queue their reading.

    From now on, `labels` says whether volumes are segmentations. By default their values tell.
    """
    return Status(202, uploads.finish_upload(request.user, upload_id, labels))
