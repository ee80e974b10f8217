"""Stored folders. The database holds only keys, so the data folder can be moved or restored."""

import shutil
from pathlib import Path

from django.core.files.storage import default_storage


def folder_at(key: str) -> Path:
    return Path(default_storage.path(key))


def delete_folder(key: str) -> None:
    shutil.rmtree(folder_at(key), ignore_errors=True)
