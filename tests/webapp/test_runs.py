import io
import json
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from compute.analyses import atlas
from compute.progress import Progress
from webapp.runs import heartbeat, pipeline, protocol
from webapp.runs.models import Run
from webapp.runs.work import drain
from webapp.storage import local_folder


@pytest.fixture
def run(checked):
    return Run.objects.get(pk=checked.start(max_iterations=3)["id"])


@pytest.fixture
def fit_with(monkeypatch):
    """Puts another function in the place of the atlas's."""
    return lambda run: monkeypatch.setattr(atlas, "ANALYSIS", replace(atlas.ANALYSIS, run=run))


def now(run):
    return Run.objects.get(pk=run.pk)


def test_the_zip_is_the_result_folder(checked, run, work):
    assert checked.api("get", f"/runs/{run.pk}/result.zip").status_code == 404
    work()
    summary = checked.api("get", f"/runs/{run.pk}/summary").json()
    response = checked.api("get", f"/runs/{run.pk}/result.zip")
    archive = zipfile.ZipFile(io.BytesIO(content := response.getvalue()))
    assert int(response["Content-Length"]) == len(content)
    assert json.loads(archive.read("study-of-owner-atlas-1/summary.json")) == summary
    assert "study-of-owner-atlas-1/momenta.npy" in archive.namelist()
    assert "study-of-owner-atlas-1/modes-1/summary.json" in archive.namelist()
    assert "Not converged" in checked.client.get(run.get_absolute_url()).text


def test_a_silent_worker_loses_its_run_and_can_write_no_more(run, work):
    stale = protocol.claim_next("long", "silent")
    protocol.sweep()
    assert now(run).state == "running"
    Run.objects.filter(pk=run.pk).update(heartbeat=timezone.now() - timedelta(hours=1))
    protocol.sweep()
    fresh = protocol.claim_next("long", "fresh")
    assert not any([stale.beat({}), stale.fail("late"), stale.succeed({}, 0)])
    assert fresh.beat({})


def test_a_run_that_keeps_killing_its_worker_fails(run):
    for _ in range(protocol.MOST_LOSSES):
        assert protocol.claim_next("long", "doomed")
        protocol.retire("doomed", died=True)
    assert (now(run).state, now(run).error) == ("failed", protocol.LOST)


def test_a_lost_message_is_sent_again(run, monkeypatch):
    sent = []
    monkeypatch.setattr(protocol.broker, "wake_workers", lambda *message: sent.append(message))
    protocol.report_alive("idle", "long", 1e6)
    protocol.sweep()
    assert not sent
    Run.objects.update(published=timezone.now() - timedelta(minutes=1))
    protocol.sweep()
    assert sent == [("long", 1)]


def test_a_cancel_reaches_running_work_and_leaves_no_files(checked, run, work, fit_with):
    def endless(cohort, out, settings, observe):
        out.mkdir(parents=True)
        checked.api("post", f"/runs/{run.pk}/cancel")
        deadline = timezone.now() + timedelta(seconds=30)
        while timezone.now() < deadline:
            observe(Progress("Fitting"))
        pytest.fail("The cancel did not arrive.")

    fit_with(endless)
    work()
    assert now(run).state == "cancelled"
    assert not local_folder(run.key).exists()


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (OSError(28, "No space left on device", "/secret"), "disk is full"),
        (OSError(13, "Permission denied", "/secret"), "Permission denied"),
        (MemoryError(), "ran out of memory"),
        (KeyError("/secret"), "fault of its own (KeyError)"),
    ],
)
def test_a_failed_run_shows_why_and_no_paths(checked, run, work, fit_with, error, shown):
    def fail(*_):
        raise error

    fit_with(fail)
    work()
    page = checked.client.get(run.get_absolute_url()).text
    assert shown in page
    assert "/secret" not in page


def test_superseded_readings_go_once_no_run_needs_them(checked, run, files, work):
    checked.upload(files)
    drain("short", "test")
    pipeline.discard_superseded()
    work()
    assert now(run).done
    pipeline.discard_superseded()
    assert sorted(each.analysis for each in Run.objects.all()) == [
        "atlas",
        "check",
        "modes",
        "read",
    ]
    assert len(list(local_folder(f"{checked.study}/runs").iterdir())) == 4


def test_a_long_trace_is_thinned_but_keeps_its_ends():
    watch = heartbeat.Watch()
    for iteration in range(1, 5001):
        watch.observe(Progress("Fitting", iteration=iteration, objective=1 / iteration))
    trace = watch.snapshot()["trace"]
    assert len(trace) <= heartbeat.TRACE_POINTS + 1
    assert (trace[0][0], trace[-1][0]) == (1, 5000)


def test_a_scripts_runs_start_from_the_studys_preparation(checked):
    checked.start("check", align="similarity")
    sweep = checked.api(
        "post", f"/studies/{checked.study}/sweeps", {"vary": "noise", "values": [1]}
    )
    runs = [checked.start(), *sweep.json(), checked.start(align="rigid")]
    runs.append(checked.start("growth", source="a", target="b"))
    assert [run["settings"].get("align") for run in runs] == [*["similarity"] * 2, "rigid", None]


def test_a_comparison_shows_a_setting_that_only_one_run_has(checked, work):
    for settings in ({}, {"mirror": "group=mutant"}):
        checked.start(max_iterations=1, **settings)
    work()
    rows = checked.client.get(f"/studies/{checked.study}/compare/").context["settings"]
    assert (["", "group=mutant"], True) in [row[1:] for row in rows]
