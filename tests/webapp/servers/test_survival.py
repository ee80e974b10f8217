"""What a run survives, with real workers: on the embedded broker, and on Redis with PostgreSQL."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from tests.webapp.running import Site, stop, until

BRIEF = {"max_iterations": 2, "threads": 1}
LONG = {
    "max_iterations": 60,
    "tolerance": 1e-12,
    "threads": 1,
    "steps": 30,
    "precision": "float64",
}
ENDLESS = LONG | {"max_iterations": 100_000}


@contextmanager
def small_disk(folder):
    """What to put before a command for it to find 64 MB at `folder`, and our own way there."""
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo ready && exec cat'
    command = ["env", "unshare", "--mount", "--map-root-user", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            yield (), folder
            return
        entering = ["nsenter", f"--target={holder.pid}", "--mount", "--user", f"--wd={Path.cwd()}"]
        yield [*entering, "--preserve-credentials"], Path(f"/proc/{holder.pid}/root{folder}")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module", params=["embedded", "redis-postgresql"])
def site(request, tmp_path_factory, surfaces):
    folder, environment = tmp_path_factory.mktemp("site"), {"ANATLAS_CHECKPOINT_SECONDS": "0.1"}
    redis = None if request.param == "embedded" else request.getfixturevalue("redis")
    if redis:
        database = request.getfixturevalue("new_database")()
        environment |= {"ANATLAS_DATABASE_URL": database, "ANATLAS_BROKER_URL": redis.url}
    (folder / "data").mkdir()
    with small_disk(folder / "data") as (prefix, disk), Site(folder, environment, prefix) as site:
        site.serve("--no-demo")
        site.sign_up()
        site.redis, site.disk, site.study = redis, disk, site.study_of(surfaces)
        yield site


@pytest.fixture(scope="module")
def undisturbed(site):
    return site.finished(site.start(site.study, **LONG))


def test_a_killed_worker_resumes_to_the_same_bits(site, undisturbed):
    run = site.start(site.study, **LONG)
    until(lambda: site.iteration(run) >= 15)
    site.worker("long").kill()
    run = site.finished(run)
    assert run["attempt"] == 2
    assert run["progress"]["trace"][0][0] > 5, "It began again."
    resumed, whole = site.result(run), site.result(undisturbed)
    for name in ("momenta.npy", "control_points.npy", "vtk/template.vtk"):
        assert resumed[name] == whole[name]
    until(lambda: not list(site.disk.glob("studies/*/runs/*/work")))


def test_duplicate_messages_run_once(site):
    embedded = f"sqla+sqlite:///{site.data}/database/broker.sqlite3"
    sending = (
        "import celery, sys; app = celery.Celery(broker=sys.argv[1]);"
        "[app.send_task('anatlas.wake', queue='long') for _ in range(5)]"
    )
    run = site.start(site.study, **BRIEF)
    broker = site.redis.url if site.redis else embedded
    subprocess.run([*site.prefix, sys.executable, "-c", sending, broker], check=True)
    first = site.finished(run)
    site.finished(site.start(site.study, **BRIEF))  # Its message comes after the duplicates.
    assert (site.now(run)["attempt"], site.now(run)["finished"]) == (1, first["finished"])


def test_a_cancel_frees_the_worker_within_two_seconds(site):
    run, following = site.start(site.study, **ENDLESS), site.start(site.study, **BRIEF)
    until(lambda: site.iteration(run))
    cancelled = site.api("post", f"/runs/{run['id']}/cancel")["finished"]
    started = site.finished(following)["started"]
    assert (datetime.fromisoformat(started) - datetime.fromisoformat(cancelled)).total_seconds() < 2
    assert site.now(run)["state"] == "cancelled"


def test_a_cancel_ends_even_a_step_that_would_take_minutes(site):
    run = site.start(site.study, **ENDLESS | {"steps": 1000, "deformation_width": 1.5})
    until(lambda: site.now(run)["progress"]["stage"] == "Fitting")
    site.api("post", f"/runs/{run['id']}/cancel")
    until(lambda: "no longer wanted" in site.logged(), seconds=2)
    site.finished(site.start(site.study, **BRIEF))


def test_a_broker_that_restarts_empty_loses_no_run(site):
    worker = site.worker("long")
    worker.suspend()
    runs = [site.start(site.study, **BRIEF)]
    if site.redis:
        stop(site.redis.process)
        runs.append(site.start(site.study, **BRIEF))
        worker.resume()
        site.redis.start()
    else:
        orphan = site.worker("short")
        site.server.kill()
        worker.kill()
        site.server.wait()
        until(lambda: has_ended(orphan))
        (site.disk / "database/broker.sqlite3").unlink()
        site.serve("--no-demo")
    assert [site.finished(run)["attempt"] for run in runs] == [1] * len(runs)


def test_a_full_disk_fails_the_run_and_leaves_earlier_results_whole(site, undisturbed):
    if not site.prefix:
        pytest.skip("This system lets no process mount a small disk of its own")
    last_short_run = site.api("post", f"/runs/{undisturbed['id']}/modes", {"seed": 1})
    site.finished(last_short_run)  # Or it might be the one that meets the full disk.
    earlier, run = site.result(undisturbed), site.start(site.study, **LONG | {"max_iterations": 30})
    until(lambda: site.now(run)["state"] == "running")
    with (site.disk / "filler").open("wb", buffering=0) as filler:
        while site.now(run)["state"] == "running":
            if site.redis or (site.disk / "database/reserve").exists():
                with suppress(OSError):
                    filler.write(bytes(2**26))
            time.sleep(0.05)
    assert "disk is full" in site.finished(run, "failed")["error"]
    assert site.result(undisturbed).items() >= earlier.items()
    (site.disk / "filler").unlink()
    site.finished(site.start(site.study, **BRIEF))
    assert not list(site.disk.glob(f"studies/*/runs/{run['id']}/*"))
