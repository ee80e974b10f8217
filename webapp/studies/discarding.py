"""Deleting stored folders and files, even if the storage is down or the server stops halfway."""

from django.core.files.storage import default_storage
from django.db import transaction

from webapp.storage import delete_folder, names_under
from webapp.studies.models import Discarded


def discard(key: str) -> None:
    """Call it in the transaction that deletes the folder's rows."""
    Discarded.objects.create(key=key)
    transaction.on_commit(delete_discarded, robust=True)


def delete_discarded() -> None:
    for folder in Discarded.objects.all():
        delete_folder(folder.key)
        if not any(names_under(folder.key)):
            default_storage.delete(folder.key)  # It may be a single file.
            folder.delete()
