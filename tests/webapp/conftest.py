"""Django on a temporary data folder. Queued runs wait until a test calls `work`."""

import atexit
import os
import shutil
import tempfile
from dataclasses import dataclass

import django
import pytest
from django.conf import settings as django_settings
from django.core.cache import cache
from django.test import Client

from tests.webapp.cohorts import landmark_files, named_cohort

DATA = os.environ["ANATLAS_DATA_DIR"] = tempfile.mkdtemp(prefix="anatlas-tests-")
atexit.register(shutil.rmtree, DATA, ignore_errors=True)
os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright leaves an event loop in this thread.
# In a file, because a run's heartbeat has a connection of its own.
django_settings.DATABASES["default"]["TEST"] = {"NAME": f"{DATA}/test.sqlite3"}
django_settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
django.setup()


@pytest.fixture(autouse=True)
def _database(transactional_db):
    cache.clear()


@pytest.fixture
def work():
    """Does every queued run in this process, and those that they queue."""
    from webapp.runs.models import Run
    from webapp.runs.work import drain

    def drain_all():
        while run := Run.objects.filter(state="queued").order_by("created").first():
            drain(run.queue, "test")

    return drain_all


@dataclass
class Member:
    """Someone who is signed in and has a study."""

    client: Client
    user: object
    study: str = ""

    def api(self, method, path, body=None):
        return getattr(self.client, method)(f"/api{path}", body, content_type="application/json")

    def get(self, part):
        return self.api("get", f"/studies/{self.study}/{part}").json()

    def page(self, part=""):
        return self.client.get(f"/studies/{self.study}/{part}").text

    def announce(self, sizes):
        files = [{"path": path, "size": size} for path, size in sizes.items()]
        return self.api("post", f"/studies/{self.study}/uploads", {"files": files})

    def send(self, files):
        upload = self.announce({path: len(content) for path, content in files.items()}).json()
        for file in upload["files"]:
            sent = self.client.put(
                f"/api/uploads/{upload['id']}/files/{file['id']}", files[file["path"]]
            )
            assert sent.status_code == 204
        return upload["id"]

    def upload(self, files):
        return self.api("post", f"/uploads/{self.send(files)}/finish").json()

    def ask(self, run, analysis, **settings):
        return self.api("post", f"/runs/{run}/{analysis}", settings).json()

    def change(self, name, **body):
        return self.api("patch", f"/subjects/{self.subjects()[name]['id']}", body)

    def start(self, analysis="atlas", **settings):
        return self.api("post", f"/studies/{self.study}/runs/{analysis}", settings).json()

    def subjects(self):
        return {subject["name"]: subject for subject in self.get("subjects")}


@pytest.fixture
def new_member(django_user_model):
    def make(name):
        member = Member(Client(), django_user_model.objects.create_user(name))
        member.client.force_login(member.user)
        member.study = member.api("post", "/studies", {"name": f"Study of {name}"}).json()["id"]
        return member

    return make


@pytest.fixture
def owner(new_member):
    return new_member("owner")


@pytest.fixture
def files():
    """Four synthetic subjects of six landmarks each, with their table."""
    rows = "a,a.vtk,wild\nb,b.vtk,wild\nc,c.vtk,mutant\nd,d.vtk,mutant\n"
    return landmark_files("abcd") | {"subjects.csv": f"subject,file,group\n{rows}".encode()}


@pytest.fixture
def checked(owner, files, work):
    """The owner, once the files are read and checked."""
    owner.upload(files)
    work()
    return owner


@pytest.fixture
def atlas(owner, work):
    """The id of the owner's finished atlas of `named_cohort`."""
    owner.upload(named_cohort())
    work()
    run = owner.start(max_iterations=5)["id"]
    work()
    return run
