"""A data folder as each release wrote it. Every later version must migrate it and open it all."""

import io
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client

from compute import __version__
from frontend.tabs import UNEXPECTED
from tests.stored.web.make import ARCHIVES, DATABASE, LINK, PASSWORD, TOKEN
from tests.webapp.cohorts import NAME
from tests.webapp.visiting import all_shown, enter
from webapp.runs.models import Run
from webapp.sharing.models import Link
from webapp.studies.models import Study
from webapp.studies.uploads import files_of

each_archive = pytest.mark.parametrize(
    "archive", sorted(ARCHIVES.glob("*.tar.xz")), ids=lambda path: path.name
)


@pytest.fixture
def study(archive, tmp_path, settings):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    settings.MEDIA_ROOT = tmp_path / "studies"
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    with closing(sqlite3.connect(tmp_path / DATABASE)) as database:
        database.backup(connection.connection)
    call_command("migrate", verbosity=0)
    return Study.objects.get()


def test_this_version_is_stored():
    assert (ARCHIVES / f"{__version__}.tar.xz").stat().st_size < 300_000


@each_archive
def test_it_holds_no_key_and_no_path(archive):
    with tarfile.open(archive) as stored:
        files = {each.name: stored.extractfile(each).read() for each in stored if each.isfile()}
    assert [name for name in files if not name.startswith("studies/")] == [DATABASE]
    for content in files.values():
        assert not any(root in content for root in (b"/tmp/", b"/home/", b"/Users/"))


@each_archive
def test_its_owner_signs_in_and_opens_every_page_and_result(study, client):
    client.post("/accounts/login/", {"login": "owner", "password": PASSWORD})
    pages = [f"/studies/{study.pk}/{page}" for page in ("", "files/", "members/", "compare/")]
    pages += [run.get_absolute_url() for run in Run.objects.all()]
    for page in ["/", "/accounts/", "/accounts/people/", *pages]:
        assert "owner" in (answer := client.get(page, follow=True)).text
        assert answer.status_code == 200
    for run in Run.objects.filter(state="done").exclude(analysis="read"):
        zipped = client.get(f"/api/runs/{run.pk}/result.zip").getvalue()
        assert zipfile.ZipFile(io.BytesIO(zipped)).testzip() is None
    assert [file.content.size == file.size for file in files_of(study)] == [True] * 11


@each_archive
def test_its_token_finds_the_same_answers_and_its_waiting_run_ends(study, work):
    script = Client(headers={"Authorization": f"Bearer {TOKEN}"})
    first, waiting = Run.objects.filter(analysis="atlas").order_by("created")
    children = script.get(f"/api/runs/{first.pk}/children").json()
    assert [each["analysis"] for each in children] == ["place", "regress", "classify", "modes"]
    assert script.get(f"/api/studies/{study.pk}/subjects").json()[0]["values"]["age"] == "45"
    work()
    assert script.get(f"/api/runs/{waiting.pk}/summary").json()["subjects"] == 9


@each_archive
def test_its_links_show_what_they_did(study):
    assert Link.objects.count() == 2
    for link in Link.objects.all():
        shown = all_shown(enter({"url": f"/s/{link.pk}/#{LINK}"}), f"/s/{link.pk}/page/")
        assert "mutant" in shown
        assert (NAME in shown) == link.names
        assert UNEXPECTED not in shown
        assert "cannot be read" not in shown
