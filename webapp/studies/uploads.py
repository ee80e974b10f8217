"""Uploads. Files are announced first, so that a limit refuses them before a byte is sent."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from io import BufferedReader, RawIOBase
from typing import Any, NamedTuple
from uuid import UUID

from django.core.files import File
from django.db import transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from compute.errors import InputError
from compute.files.limits import Limits
from webapp.accounts.models import User
from webapp.accounts.quotas import LEAST_BYTES, require_room
from webapp.runs.models import Run
from webapp.runs.pipeline import queue_reading
from webapp.storage import store_file
from webapp.studies.discarding import discard
from webapp.studies.models import Role, Study, StudyFile, Upload
from webapp.studies.permissions import part_for, study_for
from webapp.wording import bytes_in_words

FILES_AN_UPLOAD = 100_000
FOLDER_DEPTH = 20
ABANDONED_AFTER = timedelta(days=1)


class Announced(NamedTuple):
    path: str
    size: int


def safe_path(path: str) -> str:
    """A relative path with forward slashes that cannot leave the folder it is put in."""
    parts = path.replace("\\", "/").split("/")
    if {"", ".", ".."} & set(parts) or parts[0][1:2] == ":" or "\0" in path:
        raise InputError(f"{path!r} is not a path inside the upload. Rename the file.")
    lengths = [len(part.encode(errors="surrogatepass")) for part in parts]
    if len(parts) > FOLDER_DEPTH or max(lengths) > 255 or sum(lengths) > 1000:
        raise InputError(f"The path {path[:60]}… is too long or too deep. Shorten it.")
    return "/".join(parts)


def files_of(study: Study) -> QuerySet[StudyFile]:
    """The study's files, oldest first."""
    arrived = StudyFile.objects.filter(upload__study=study, upload__finished__isnull=False)
    return arrived.filter(upload__aside=False).order_by("upload__finished", "pk")


@transaction.atomic
def begin_upload(user: User, study_id: UUID, files: Sequence[Announced]) -> Upload:
    study = study_for(user, study_id, Role.EDITOR)
    _require_within_limits(files)
    require_room(user, size=sum(max(file.size, LEAST_BYTES) for file in files))
    paths = [safe_path(file.path) for file in files]
    path, count = Counter(paths).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} is in the upload twice. Rename one, or drop their folders.")
    upload = Upload.objects.create(study=study, sender=user)
    StudyFile.objects.bulk_create(
        StudyFile(upload=upload, path=path, size=file.size)
        for path, file in zip(paths, files, strict=True)
    )
    return upload


def _require_within_limits(files: Sequence[Announced]) -> None:
    if not 0 < len(files) <= FILES_AN_UPLOAD:
        raise InputError(
            f"An upload holds 1 to {FILES_AN_UPLOAD:,} files, and this one has {len(files):,}. "
            "Choose the folder that holds the shapes."
        )
    size, limit = sum(file.size for file in files), Limits.from_environment().upload_bytes
    if size > limit:
        raise InputError(
            f"These files hold {bytes_in_words(size)}, and the limit of an upload is "
            f"{bytes_in_words(limit)}. Send fewer or smaller files, or start the server with a "
            "larger ANATLAS_MAX_UPLOAD_BYTES."
        )


def receive_file(user: User, upload_id: UUID, file_id: int, body: Any, size: int) -> None:
    """Store one announced file from `body`, which needs only a `read` method."""
    upload = part_for(user, Upload.objects.filter(finished=None), upload_id, Role.EDITOR)
    file = get_object_or_404(upload.files.all(), pk=file_id)
    if size != file.size:
        raise InputError(f"{file} has {size} bytes, not the {file.size} announced. Send it again.")
    if file.content:
        raise InputError(f"{file} has arrived already. To replace it, begin another upload.")
    try:
        store_file(stored := f"{upload.key}/{uuid.uuid4()}", File(BufferedReader(_Stream(body))))
    except OSError as error:
        raise InputError(f"The server could not store {file}: {error.strerror}.") from None
    if not upload.files.filter(pk=file_id, content="").update(content=stored):
        discard(stored)  # The study was deleted, or the file came twice at once.


class _Stream(RawIOBase):
    """A request's body with the methods that storages expect of a file."""

    def __init__(self, body: Any) -> None:
        self.body = body

    def readinto(self, buffer: Any) -> int:
        chunk = self.body.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def readable(self) -> bool:
        return True


@transaction.atomic
def finish_upload(user: User, upload_id: UUID, labels: bool | None = None) -> Run:
    study = close_upload(user, upload_id, aside=False).study
    if study.demo:
        raise InputError("A demo study takes no files. Create a study of your own for them.")
    if labels is not None:
        set_labels(user, study.pk, labels)
    return read_again(user, study.pk)


def close_upload(user: User, upload_id: UUID, *, aside: bool) -> Upload:
    upload = part_for(user, Upload.objects.filter(finished=None), upload_id, Role.EDITOR)
    if missing := upload.files.filter(content="").first():
        raise InputError(f"{missing} has not arrived. Send it, then finish the upload.")
    upload.finished, upload.aside = timezone.now(), aside
    upload.save(update_fields=["finished", "aside"])
    return upload


@transaction.atomic
def set_labels(user: User, study_id: UUID, labels: bool | None) -> None:
    """Whether later readings take volumes as labels, as grey levels, or each as it looks."""
    study = study_for(user, study_id, Role.EDITOR)
    study.labels = labels
    study.save(update_fields=["labels"])


@transaction.atomic
def read_again(user: User, study_id: UUID) -> Run:
    return queue_reading(study_for(user, study_id, Role.EDITOR), user)


@transaction.atomic
def remove_files(user: User, study_id: UUID, file_ids: Sequence[int]) -> None:
    study = study_for(user, study_id, Role.EDITOR)
    files = files_of(study).filter(pk__in=file_ids)
    if not files:
        raise InputError("Tick the files to remove first.")
    for file in files:
        discard(str(file.content))
    files.delete()
    queue_reading(study, user)


def discard_abandoned_uploads() -> None:
    """Those that were never finished, and those whose run has been deleted."""
    stalled = Q(finished=None, created__lt=timezone.now() - ABANDONED_AFTER)
    abandoned = Upload.objects.filter(stalled | Q(aside=True, run=None))
    for upload in abandoned:
        with transaction.atomic():
            if abandoned.filter(pk=upload.pk).delete()[0]:
                discard(upload.key)
