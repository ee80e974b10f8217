"""A run's checkpoints, in the storage so that any worker can go on from them."""

import logging
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import close_old_connections
from django.db.models import Q, QuerySet

from compute import __version__
from compute.checkpoints import checkpointing
from webapp.runs.models import ACTIVE, Part, Run
from webapp.storage import delete_folder, read_bytes, store_bytes

log = logging.getLogger(__name__)


@dataclass
class Checkpoints:
    """Each is a new file, which counts only once the database names it."""

    run: Run
    keys: dict[str, str]
    note: Callable[[dict[str, str]], object]
    """Writes the keys to the database, if this worker still may."""

    def in_use(self) -> AbstractContextManager[None]:
        return checkpointing(self, settings.CHECKPOINT_SECONDS)

    def read(self, name: str) -> bytes | None:
        key = self.keys.get(f"{__version__}/{name}")
        return read_bytes(key) if key and default_storage.exists(key) else None

    def write(self, name: str, content: bytes) -> None:
        name, key = f"{__version__}/{name}", f"{self.run.work_key}/{uuid.uuid4()}"
        try:
            store_bytes(key, content)
            if self.note(self.keys | {name: key}):
                self.keys[name], key = key, self.keys.get(name, "")
        except Exception as error:  # Each storage and database raises its own kinds.
            log.warning("The run goes on without a checkpoint: %s", error)
            close_old_connections()
        if key:
            with suppress(Exception):  # It goes with the rest when the run ends.
                default_storage.delete(key)


def discard_work(runs: QuerySet[Run]) -> None:
    """Delete the checkpoints and parts of those runs that have ended."""
    ended = runs.exclude(state__in=ACTIVE).filter(~Q(checkpoints={}) | Q(part__isnull=False))
    for run in ended.distinct():
        delete_folder(run.work_key)
        Part.objects.filter(run=run).delete()
        Run.objects.filter(pk=run.pk).update(checkpoints={})
