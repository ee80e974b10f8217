"""Settings from the environment, and backups."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection

from compute.errors import InputError
from tests.webapp.cohorts import NAME
from tests.webapp.running import environment_with
from webapp import environment
from webapp.backups import back_up, restore
from webapp.runs.models import Run
from webapp.storage import delete_folder


def test_production_settings_pass_the_deployment_check(tmp_path):
    production = {"ANATLAS_URL": "https://atlas.example.org", "ANATLAS_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    printed = subprocess.check_output(command, env=environment_with(production), text=True)
    assert "no issues (0 silenced)" in printed
    assert (tmp_path / "database/secret-key").stat().st_mode & 0o077 == 0


def test_a_server_whose_workers_are_starting_logs_no_error(client, caplog):
    assert client.get("/healthz").status_code == 503
    assert not caplog.records


def test_the_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "mysql://me:hidden@host/db", lambda: environment.database(None)),
        ("BROKER_URL", "localhost:6379", lambda: environment.broker(None)),
        ("STORAGE", "bucket", environment.storage),
        ("EMAIL_URL", "smtp://me:hidden@host:port", environment.mail_server),
        ("MAX_USER_RUNS", "many", lambda: environment.number("MAX_USER_RUNS", 1)),
        ("SIGN_UP", "yes", lambda: environment.choice("SIGN_UP", "invitation", "open")),
    ],
)
def test_a_bad_variable_is_named_without_its_password(monkeypatch, name, value, read):
    monkeypatch.setenv(f"ANATLAS_{name}", value)
    with pytest.raises(InputError, match=f"ANATLAS_{name}") as refusal:
        read()
    assert "hidden" not in str(refusal.value)


def test_a_restore_needs_an_empty_server_and_a_whole_backup(owner, atlas, work, tmp_path):
    waiting = owner.start(max_iterations=1)["id"]
    Run.objects.filter(pk=waiting).update(state="running")
    back_up(backup := tmp_path / "backup.zip")
    with pytest.raises(InputError, match="exists"):
        back_up(backup)
    with pytest.raises(InputError, match="not empty"):
        restore(backup)
    call_command("flush", interactive=False)
    delete_folder(owner.study)
    (cut := tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    with zipfile.ZipFile(older := tmp_path / "older.zip", "w") as archive:
        archive.writestr("backup.json", '{"version": "0.0.1", "schema": []}')
    for file, cause in [(cut, "damaged"), (older, "from Anatlas 0.0.1")]:
        with pytest.raises(InputError, match=cause):
            restore(file)
    restore(backup)
    work()
    assert Run.objects.get(pk=waiting).done


def test_a_deleted_study_leaves_no_name_in_the_databases_file(owner, atlas):
    def holds_a_name():
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return NAME.encode() in Path(connection.settings_dict["NAME"]).read_bytes()

    assert holds_a_name()
    owner.api("delete", f"/studies/{owner.study}?name=Study of owner")
    assert not holds_a_name()
