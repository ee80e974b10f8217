"""A whole server as one zip, which does not depend on the database or the storage it came from."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from compute import __version__
from compute.analyses.results import SUMMARY
from compute.errors import InputError
from webapp.accounts.models import User
from webapp.runs.models import READ, Run, State
from webapp.storage import names_under
from webapp.studies.models import Study, StudyFile

APPS = ("accounts", "account", "studies", "runs", "sharing")
PASSING = ("runs.Worker", "runs.Part", "studies.Discarded")
ROWS, HEADER, FILES = "database.jsonl", "backup.json", "files/"


def back_up(file: Path) -> int:
    """Stored files never change, so those that one snapshot of the database names belong to it."""
    if file.exists():
        raise InputError(f"{file} exists. Name a new file for the backup.")
    with TemporaryDirectory(dir=file.parent) as scratch:
        rows, unfinished = Path(scratch, ROWS), Path(scratch, "backup.zip")
        with _snapshot():
            call_command("dumpdata", *APPS, exclude=PASSING, format="jsonl", output=rows, all=True)
            keys = list(StudyFile.objects.exclude(content="").values_list("content", flat=True))
            results = list(Run.objects.exclude(result="").values_list("result", "analysis"))
        keys += [key for result in results for key in _files_of(*result)]
        with zipfile.ZipFile(unfinished, "w") as archive:
            archive.writestr(HEADER, json.dumps({"version": __version__, "schema": _schema()}))
            archive.write(rows, ROWS, zipfile.ZIP_DEFLATED)
            for key in keys:
                copy = archive.open(FILES + key, "w", force_zip64=True)
                with copy, default_storage.open(key) as stored:
                    shutil.copyfileobj(stored, copy)
        unfinished.chmod(0o600)
        unfinished.rename(file)
    return len(keys)


def restore(file: Path) -> int:
    call_command("migrate", verbosity=0, skip_checks=True)
    if User.objects.exists() or Study.objects.exists():
        raise InputError("This server is not empty. Restore into a new data folder and database.")
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(HEADER))
            if header["schema"] != _schema():
                raise InputError(
                    f"{file} is from Anatlas {header['version']}. Restore it with that version, "
                    "then upgrade."
                )
            keys = [name for name in archive.namelist() if name.startswith(FILES)]
            for name in keys:
                default_storage.delete(key := name.removeprefix(FILES))
                with archive.open(name) as content:
                    default_storage.save(key, File(content))
            _load(archive)
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{file} is damaged or is no backup of Anatlas. Try another.") from None
    return len(keys)


@contextmanager
def _snapshot() -> Iterator[None]:
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _files_of(result: str, analysis: str) -> list[str]:
    names = list(names_under(result))
    if not names or (analysis != READ and SUMMARY not in names):
        raise InputError("A result was deleted while the backup was being made. Make it again.")
    return [f"{result}/{name}" for name in names]


def _schema() -> list[str]:
    applied = MigrationRecorder(connection).applied_migrations()
    return sorted(f"{app}.{name}" for app, name in applied if app in APPS)


@transaction.atomic
def _load(archive: zipfile.ZipFile) -> None:
    """Runs that were under way begin again."""
    with TemporaryDirectory() as scratch:
        call_command("loaddata", archive.extract(ROWS, scratch), verbosity=0)
    Run.objects.filter(state=State.RUNNING).update(state=State.QUEUED)
    Run.objects.update(checkpoints={}, published=None)
