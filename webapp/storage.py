"""Stored folders, in any Django storage. The database holds only their keys.

A stored folder never changes, so a machine that cannot read the storage as files keeps copies.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from compute.analyses.results import SUMMARY

AT_ONCE = 8
IN_USE_SECONDS = 86400
"""A copy that was asked for this recently may still be read by a run, whatever the cache's size."""


def is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def local_folder(key: str) -> Path:
    """The folder as files on this machine, to be read only."""
    if is_local():
        return Path(default_storage.path(key))
    copy = _cache() / quote(key, safe="")
    if not copy.exists():
        with TemporaryDirectory(prefix=".", dir=_cache()) as scratch:
            fetched = Path(scratch, "folder")
            _each(lambda name: fetch(f"{key}/{name}", fetched / name), list(names_under(key)))
            try:
                fetched.rename(copy)
            except OSError:
                if not copy.exists():  # Otherwise another thread was quicker.
                    raise
    os.utime(copy)
    return copy


def fetch(key: str, place: Path) -> None:
    """Put one stored file at `place`, to be read or deleted but not changed."""
    if is_local():
        return link(Path(default_storage.path(key)), place)
    place.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(key) as stored, place.open("wb") as copy:
        shutil.copyfileobj(stored, copy)


def link(file: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        place.hardlink_to(file)
    except FileExistsError:
        raise
    except OSError:  # Another file system, or one without links.
        shutil.copyfile(file, place)


def store_folder(folder: Path, key: str) -> int:
    """Store a finished folder, which may be moved for it, and return its size in bytes."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    size = _size(folder)

    def send(path: Path) -> None:
        with path.open("rb") as content:
            default_storage.save(f"{key}/{path.relative_to(folder).as_posix()}", File(content))

    if is_local():
        place = local_folder(key)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, place)
        _each(_flush, [place / path.relative_to(folder) for path in files])
    else:
        _each(send, [path for path in files if path.name != SUMMARY])
        _each(send, [path for path in files if path.name == SUMMARY])
    return size


def store_bytes(key: str, content: bytes) -> None:
    store_file(key, ContentFile(content))


def store_file(key: str, content: File) -> None:
    """All of it under this new key, or nothing: a part would keep a full disk full."""
    try:
        default_storage.save(key, content)
        if is_local():
            _flush(Path(default_storage.path(key)))
    except OSError:
        default_storage.delete(key)
        raise


def read_bytes(key: str) -> bytes:
    with default_storage.open(key) as stored:
        return stored.read()


def names_under(key: str) -> Iterator[str]:
    """The files of a stored folder, relative to it."""
    try:
        folders, files = default_storage.listdir(key)
    except (FileNotFoundError, NotADirectoryError):
        return
    yield from files
    for folder in folders:
        yield from (f"{folder}/{name}" for name in names_under(f"{key}/{folder}"))


def delete_folder(key: str) -> None:
    if is_local():
        shutil.rmtree(local_folder(key), ignore_errors=True)
    else:
        _each(default_storage.delete, [f"{key}/{name}" for name in names_under(key)])
        prune_copies(lambda keys: {each for each in keys if not f"{each}/".startswith(f"{key}/")})


def prune_copies(still_stored: Callable[[list[str]], Collection[str]]) -> None:
    """Delete this machine's copies of what is gone, then the oldest beyond the cache's size."""
    with suppress(FileNotFoundError):  # Another process of this machine is doing the same.
        copies = sorted(_cache().iterdir(), key=lambda copy: -copy.stat().st_mtime)
        stored, size = still_stored([unquote(copy.name) for copy in copies]), 0
        for copy in copies:
            idle = time.time() - copy.stat().st_mtime > IN_USE_SECONDS
            gone = idle if copy.name.startswith(".") else unquote(copy.name) not in stored
            size += 0 if gone else _size(copy)
            if gone or (idle and size > settings.CACHE_BYTES):
                shutil.rmtree(copy)


def _cache() -> Path:
    return settings.DATA.part("anatlas-cache")


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _flush(path: Path) -> None:
    """A power cut must not leave the database pointing at bytes that never reached the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _each(action: Callable[[Any], object], items: list[Any]) -> None:
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(action, items))
