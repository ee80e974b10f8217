"""A run's parts give the same result whoever computes them, and none is computed twice."""

import pytest

from compute.analyses.catalogue import open_result
from webapp.runs import parts, protocol
from webapp.runs.models import Part, Run
from webapp.runs.work import drain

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
