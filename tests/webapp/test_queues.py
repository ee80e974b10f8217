"""Whose run comes next, on which worker, and how much one person may ask for."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from compute.errors import InputError
from webapp.accounts.quotas import stored_bytes
from webapp.runs import protocol
from webapp.runs.models import Run, Worker
from webapp.runs.work import drain
from webapp.studies.members import leave


def now(member, run):
    return member.api("get", f"/runs/{run['id']}").json()


def sweep(member, *values, **settings):
    body = {"vary": "deformation_width", "values": values, "settings": settings}
    return member.api("post", f"/studies/{member.study}/sweeps", body).json()


def test_people_take_turns_in_the_order_that_they_are_shown(checked, new_member):
    other = new_member("other")
    checked.api("put", f"/studies/{checked.study}/members/other", {"role": "editor"})
    other.study = checked.study
    first, second = sweep(checked, 1, 2, 3), sweep(other, 1, 2)
    turns = [first[0], second[0], first[1], second[1], first[2]]
    assert [now(checked, run)["position"] for run in turns] == [1, 2, 3, 4, 5]
    protocol.report_alive("worker", "long", 1e6)
    assert "number 2 in the queue" in checked.client.get(f"/runs/{second[0]['id']}/").text
    for run in turns:
        claim = protocol.claim_next("long", "worker")
        assert str(claim.run.pk) == run["id"]
        claim.fail("Enough.")


def test_the_demo_waits_for_people(checked):
    demo, own = checked.start(), checked.start()
    Run.objects.filter(pk=demo["id"]).update(started_by=None)
    assert [now(checked, run)["position"] for run in (own, demo)] == [1, 2]


def test_short_work_does_not_wait_behind_an_atlas(owner, atlas):
    long, short = owner.start(), owner.ask(atlas, "classify")
    drain("short", "test")
    assert [now(owner, run)["state"] for run in (long, short)] == ["queued", "done"]


def test_the_cpu_takes_a_run_once_no_gpu_worker_is_alive(checked):
    protocol.report_alive("card", "gpu", 1e6)
    runs = [checked.start(device=device, max_iterations=1) for device in ("gpu", "auto", "cpu")]
    protocol.sweep()
    assert [Run.objects.get(pk=run["id"]).queue for run in runs] == ["gpu", "gpu", "long"]
    Worker.objects.update(heartbeat=timezone.now() - timedelta(hours=1))
    protocol.sweep()
    drain("long", "test")
    assert [now(checked, run)["state"] for run in runs] == ["done"] * 3
    device = now(checked, runs[0])["device"]
    assert f"<dt>Device</dt><dd>{device}" in checked.client.get(f"/runs/{runs[0]['id']}/").text


def test_health_needs_a_worker_on_each_queue(client):
    protocol.report_alive("one", "short", 1e6)
    assert client.get("/healthz").status_code == 503
    protocol.report_alive("two", "long", 1e6)
    assert client.get("/healthz").status_code == 200


def test_a_run_too_large_for_every_worker_is_refused_with_advice(checked):
    protocol.report_alive("small", "long", 10)
    assert "Raise the deformation width" in checked.start()["detail"]
    protocol.report_alive("large", "long", 1e6)
    assert checked.start()["state"] == "queued"


def test_a_sweep_past_the_quota_queues_nothing(checked, settings):
    settings.USER_RUNS = 2
    assert "may have 2 runs" in sweep(checked, 1, 2, 3)["detail"]
    assert len(sweep(checked, 1, 2)) == 2
    assert "may have 2 runs" in checked.start()["detail"]


def test_uploads_and_results_count_toward_storage_until_deleted(owner, atlas, settings):
    settings.USER_BYTES = stored_bytes(owner.user) - 1
    assert "quota" in owner.announce({"a.vtk": 1000}).text
    assert "quota" in owner.start()["detail"]
    owner.api("delete", f"/runs/{atlas}")
    assert owner.announce({"a.vtk": 1000}).status_code == 201


def test_an_empty_file_is_charged_a_block(owner, settings):
    settings.USER_BYTES = 3 * 4096
    assert owner.announce({"a": 0, "b": 0}).status_code == 201
    assert "quota" in owner.announce({"a": 0, "b": 0}).text


def test_the_files_of_someone_who_cannot_delete_them_are_charged_to_the_owner(owner, new_member):
    other, member = new_member("other"), f"/studies/{owner.study}/members/other"
    other.study = owner.study
    owner.api("put", member, {"role": "editor"})
    other.announce({"a.vtk": 5000})
    assert (stored_bytes(owner.user), stored_bytes(other.user)) == (0, 5000)
    for method in ("put", "delete"):
        owner.api(method, member, {"role": "viewer"})
        assert (stored_bytes(owner.user), stored_bytes(other.user)) == (5000, 0)


def test_nobody_escapes_their_quota_by_giving_a_study_away(owner, new_member, settings):
    settings.USER_BYTES, members = 8000, f"/studies/{owner.study}/members"
    other = new_member("other")
    for each in (owner, other):
        each.announce({"a.vtk": 5000})
    owner.api("put", f"{members}/other", {"role": "owner"})
    assert "no room" in owner.api("put", f"{members}/{owner.user}", {"role": "viewer"}).text
    with pytest.raises(InputError, match="no room"):
        leave(owner.user, owner.study)
    assert stored_bytes(other.user) == 5000
    other.api("delete", f"{members}/{owner.user}")
    assert stored_bytes(other.user) == 10_000


def test_a_sweep_from_the_form_ends_side_by_side(checked, work):
    typed = {
        "max_iterations": 1,
        "sweep-setting": "deformation_width",
        "sweep-values": "7,5; 9, 11",
    }
    comparison = checked.client.post(f"/studies/{checked.study}/new/atlas/", typed).url
    work()
    page = checked.client.get(comparison).text
    assert "Deformation width</th><td>7.5</td><td>9</td><td>11</td>" in page
    assert page.count("<iframe") == 3


@pytest.mark.parametrize("values", ["1,2,3", "1,2", "1 -2", "", "1,000"])
def test_bad_values_of_a_sweep_start_nothing(checked, values):
    typed = {"sweep-setting": "noise", "sweep-values": values}
    page = checked.client.post(f"/studies/{checked.study}/new/atlas/", typed)
    assert list(page.context["sweep"].errors) == ["values"]
    assert not checked.get("runs")


def test_listing_waiting_runs_makes_no_more_queries_for_more_of_them(checked):
    counts = []
    for values in ([1], [2, 3, 4]):
        sweep(checked, *values)
        with CaptureQueriesContext(connection) as made:
            positions = [run["position"] for run in checked.get("runs")]
        counts.append(len(made))
    assert positions == [4, 3, 2, 1]
    assert counts[0] == counts[1]


def test_a_demos_fit_gives_way_to_a_persons(checked):
    demo = Run.objects.filter(pk=checked.start()["id"])
    demo.update(started_by=None)
    protocol.report_alive("only", "long", 1e6)
    claim = protocol.claim_next("long", "only")
    protocol.sweep()
    assert claim.beat({})
    mine = sweep(checked, 1, 2)
    protocol.sweep()
    assert not claim.beat({})
    assert [now(checked, run)["position"] for run in (*mine, {"id": claim.run.pk})] == [1, 2, 3]
    assert demo.get().losses == 0
