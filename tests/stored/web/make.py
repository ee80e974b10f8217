"""Store a small server's data folder, of synthetic data: `python -m tests.stored.web.make`.

Run it once for each release. The archives of earlier versions stay, and the tests open them all.
"""

import io
import os
import tarfile
import tempfile
from pathlib import Path

import django

from compute import __version__
from tests.stored.make_results import impersonal
from tests.webapp.cohorts import NAME, landmark_files, named_cohort

ARCHIVES = Path(__file__).parent
DATABASE = "database/anatlas.sqlite3"
PASSWORD, TOKEN, LINK = "a jaw to draw", "stored-token", "stored-link"
BRIEF = {"max_iterations": 5}


def send(user, study, files):
    from webapp.studies import uploads

    announced = [uploads.Announced(path, len(content)) for path, content in files.items()]
    upload = uploads.begin_upload(user, study.pk, announced)
    for file in upload.files.all():
        uploads.receive_file(user, upload.pk, file.pk, io.BytesIO(files[file.path]), file.size)
    return upload.pk


def work():
    from webapp.runs.work import drain

    for queue in ("short", "long", "short"):
        drain(queue, "worker")


def begin_study():
    from webapp.accounts.models import Token, User
    from webapp.accounts.secrets import digest_of
    from webapp.accounts.services import invite
    from webapp.studies import members, services, subjects, uploads

    owner = User.objects.create_user("owner", password=PASSWORD, is_staff=True)
    Token.objects.create(user=owner, name="script", digest=digest_of(TOKEN))
    invite(owner, "a colleague")
    study = services.create_study(owner, "Synthetic study")
    members.set_role(owner, study.pk, User.objects.create_user("viewer").username, "viewer")
    uploads.finish_upload(owner, send(owner, study, named_cohort(10)))
    work()
    subjects.edit_subject(owner, study.subjects.get(name=f"{NAME}0").pk, {"age": "45"})
    subjects.set_excluded(owner, study.subjects.get(name=f"{NAME}9").pk, True)
    return owner, study


def analyse(owner, study):
    """Leaves runs that are done, failed and waiting, and two links."""
    from frontend.access import EVERYTHING, Disclosure
    from webapp.runs.children import ask
    from webapp.runs.services import start_run
    from webapp.sharing.models import Link
    from webapp.sharing.services import create_link

    atlas = start_run(owner, study.pk, "atlas", BRIEF).pk
    start_run(owner, study.pk, "register", {"source": "absent", "target": f"{NAME}0"})
    work()
    ask(owner, atlas, "classify", {"by": "group", "permutations": 19})
    ask(owner, atlas, "regress", {"on": "age", "permutations": 19})
    ask(owner, atlas, "place", {}, upload_id=send(owner, study, landmark_files(["new"], seed=1)))
    work()
    for disclosure in (Disclosure(), EVERYTHING):
        create_link(owner, atlas, disclosure, view="modes")
    Link.objects.update(secret=LINK)
    start_run(owner, study.pk, "atlas", BRIEF)


def fill(folder):
    os.environ.update(ANATLAS_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="webapp.settings")
    django.setup()
    from django.core.management import call_command
    from django.db import connection

    call_command("migrate", verbosity=0)
    call_command("createcachetable")
    analyse(*begin_study())
    connection.cursor().execute("VACUUM INTO %s", [str(folder / "whole.sqlite3")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(data := Path(scratch))
        with tarfile.open(ARCHIVES / f"{__version__}.tar.xz", "w:xz") as archive:
            archive.add(data / "whole.sqlite3", DATABASE, filter=impersonal)
            archive.add(data / "studies", "studies", filter=impersonal)
