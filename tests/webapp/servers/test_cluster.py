"""The processes of docker/compose.yaml: a server and three workers that share no folder."""

import json
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from tests.webapp.cohorts import surface_files
from tests.webapp.running import Site, until

SLOW = {"max_iterations": 50, "tolerance": 1e-12, "threads": 1, "steps": 30, "precision": "float64"}
DOCS = Path(__file__).parents[3] / "docs"


def documented(start):
    """The arguments of the manual's command that begins so."""
    manual = (DOCS / "deployment.md").read_text()
    return re.search(rf"^ +anatlas ({start}[^#\n]*)", manual, re.MULTILINE)[1].split()


@pytest.fixture(scope="module")
def site(tmp_path_factory, new_database, redis, bucket, surfaces):
    environment = bucket[1] | {
        "ANATLAS_DATABASE_URL": new_database(),
        "ANATLAS_BROKER_URL": redis.url,
        "ANATLAS_STORAGE": "s3://studies/lab",
        "ANATLAS_CHECKPOINT_SECONDS": "0.2",
    }
    with Site(folder := tmp_path_factory.mktemp("cluster"), environment) as site:
        queues = {"reader": "short", "one": "long", "two": "long"}
        site.workers = {
            name: site.launch(*documented(f"worker {queue}"), data=folder / name)
            for name, queue in queues.items()
        }
        site.serve(*documented("serve --no-workers")[1:], "--no-demo")
        site.sign_up()
        site.folder, site.study = folder, site.study_of(surfaces)
        until(lambda: len(workers(site)) == 3)
        yield site


def rows(site, query):
    import psycopg

    with psycopg.connect(site.environment["ANATLAS_DATABASE_URL"]) as connection:
        return {row[0] for row in connection.execute(query)}


def workers(site):
    return rows(site, "SELECT name FROM runs_worker")


@pytest.fixture(scope="module")
def sweep(site):
    body = {
        "vary": "deformation_width",
        "values": [6, 7, 8],
        "settings": SLOW | {"max_iterations": 12},
    }
    return [site.finished(run) for run in site.api("post", f"/studies/{site.study}/sweeps", body)]


def test_two_workers_finish_a_sweep_together(site, sweep):
    assert site.healthy()
    assert len(rows(site, "SELECT worker FROM runs_run WHERE analysis = 'atlas'")) == 2
    summaries = [json.loads(site.result(run)["summary.json"]) for run in sweep]
    assert [each["settings"]["deformation_width"] for each in summaries] == [6, 7, 8]
    assert site.session.get(f"{site.url}/r/{sweep[0]['id']}/").ok
    assert not list(site.folder.glob("*/studies/*"))


def busy_worker(site):
    until(lambda: list(site.folder.glob("*/anatlas-scratch/long-1/*/result")))
    scratch = next(site.folder.glob("*/anatlas-scratch/long-1/*/result"))
    return psutil.Process(site.workers[scratch.parents[3].name].pid)


def test_new_specimens_fan_out_over_both_workers(site, sweep, surfaces):
    files = {f"{copy}{name}": each for name, each in surfaces.items() for copy in "ab"}
    upload = site.send(site.study, {name: each for name, each in files.items() if "vtk" in name})
    run = site.api("post", f"/runs/{sweep[0]['id']}/place?upload={upload}", {"threads": 1})
    first, takers = busy_worker(site), "SELECT worker FROM runs_part WHERE worker != ''"
    until(lambda: rows(site, takers))
    first.suspend()  # Or it might finish before the other has joined in.
    try:
        until(lambda: len(rows(site, takers)) == 2)
    finally:
        first.resume()
    assert json.loads(site.result(site.finished(run))["summary.json"])["subjects"] == 12


def test_the_script_of_the_manual_does_a_whole_study(site, tmp_path):
    manual = (DOCS / "rest.md").read_text()
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    surface_files(tmp_path / "cohort")
    command = [sys.executable, "-c", script, site.url, "cohort"]
    environment = site.environment | {"ANATLAS_TOKEN": site.token, "no_proxy": "127.0.0.1"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert re.fullmatch(rf"\d of 6 right, p = \S+\n{site.url}/s/\S+#\S+\n", printed)
    assert b"classify-1/summary.json" in (tmp_path / "result.zip").read_bytes()


def test_only_an_announced_file_may_be_large(site):
    study, content = site.api("post", "/studies", {"name": "Large"})["id"], bytes(33 * 2**20)
    upload = site.send(study, {"large.ply": content})
    with closing(HTTPConnection("127.0.0.1", site.port)) as connection:
        headers = {"Content-Length": len(content)}
        connection.request("PUT", f"/api/uploads/{upload}/files/0", headers=headers)
        assert connection.getresponse().status == 413
    site.api("delete", f"/studies/{study}?name=Large")


def test_a_stopped_worker_hands_its_run_to_another_machine(site):
    run = site.start(site.study, **SLOW)
    until(lambda: site.iteration(run) >= 15)
    busy_worker(site).terminate()
    run = site.finished(run)
    assert run["attempt"] == 2
    assert run["progress"]["trace"][0][0] > 1, "It began again."


def test_a_backup_restores_onto_one_machine_and_a_deleted_study_leaves_nothing(
    site, sweep, bucket, tmp_path
):
    link = site.api("post", f"/runs/{sweep[0]['id']}/links", {})
    site.manage(*documented("manage backup")[1:-1], backup := tmp_path / "backup.zip")
    result = site.result(sweep[0])
    assert list(bucket[0].objects.filter(Prefix=f"lab/{site.study}"))
    site.api("delete", f"/studies/{site.study}?name=Study")
    assert not list(bucket[0].objects.filter(Prefix=f"lab/{site.study}"))
    assert not list(site.data.glob(f"anatlas-cache/{site.study}*"))

    with Site(tmp_path) as restored:
        restored.manage(*documented("manage restore")[1:-1], backup)
        restored.serve("--no-workers")
        restored.session.headers = site.session.headers
        assert restored.result(sweep[0]) == result
        (same,) = restored.api("get", f"/studies/{site.study}/links")
        assert same["url"] == link["url"].replace(site.url, restored.url)
        assert restored.api("post", "/studies", {"name": "Another"})
