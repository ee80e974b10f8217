"""A run's parts give the same result whoever computes them, and none is computed twice."""

import pytest

from compute.analyses.catalogue import open_result
from compute.checkpoints import in_parts
from webapp.runs import parts, protocol
from webapp.runs.models import Part, Run
from webapp.runs.work import drain
from webapp.storage import names_under

CHAINS = {"source": "a", "target": "b", "model": "paper", "centroids": 2, "sampler": "pcn"}
CHAINS |= {"samples": 16, "chains": 8, "deformation_width": 8, "growth_width": 8}


class Killed(BaseException):
    pass


def test_chains_are_shared_with_an_idle_worker_and_outlive_their_own(checked, work, monkeypatch):
    alone = checked.start("growth", **CHAINS)["id"]
    work()
    shared, take, takers = checked.start("growth", **CHAINS)["id"], parts.Sharer._take, []

    def die_at_the_second(sharer, part, compute):
        if (sharer.worker, part.number) == ("owner", 1):
            raise Killed
        takers.append(sharer.worker)
        take(sharer, part, compute)

    monkeypatch.setattr(parts.Sharer, "_take", die_at_the_second)
    with pytest.raises(Killed):
        drain("long", "owner")
    drain("long", "idle")
    protocol.retire("owner", died=True)
    drain("long", "successor")
    assert takers == ["owner", "idle"]
    first, second = (open_result(Run.objects.get(pk=run).folder) for run in (alone, shared))
    assert first.samples.tobytes() == second.samples.tobytes()
    assert not Part.objects.exists()


@pytest.fixture
def wanting_help(checked):
    """A run that another worker holds, with two parts on offer."""
    checked.start()
    run = protocol.claim_next("long", "owner").run
    Part.objects.bulk_create(Part(run=run, batch=0, number=number) for number in range(2))
    return run


def help_with(part, monkeypatch):
    monkeypatch.setattr("webapp.runs.work._analyse", lambda *_: in_parts(2, part))
    drain("long", "idle")


def test_a_helper_without_the_memory_leaves_the_run_to_its_own_worker(wanting_help, monkeypatch):
    def too_large(number):
        raise MemoryError

    help_with(too_large, monkeypatch)
    assert Run.objects.get(pk=wanting_help.pk).state == "running"
    assert Part.objects.filter(worker="").count() == 2


def test_a_helper_leaves_no_file_in_a_deleted_study(checked, wanting_help, monkeypatch):
    def outlive_the_study(number):
        checked.api("delete", f"/studies/{checked.study}?name=Study of owner")
        return {}

    help_with(outlive_the_study, monkeypatch)
    assert not list(names_under(checked.study))
