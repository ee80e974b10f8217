"""Which queue a run joins, and whose turn it is there."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings as django_settings
from django.db.models import Max, QuerySet
from django.db.models.functions import Now

from compute.analyses.columns import SIZE
from webapp.runs.catalogue import NEW_SPECIMENS, OF_A_STUDY, PREVIEW, analysis_named, takes
from webapp.runs.models import PREPARING, Queue, Run, State, Worker


def silence() -> timedelta:
    """A worker that has not been heard for this long is dead."""
    return timedelta(seconds=django_settings.SILENCE_SECONDS)


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat__gt=Now() - silence())


def unattended_queues() -> set[str]:
    """The GPU queue is never one, because the long queue takes its runs."""
    return set(Queue.values) - {Queue.GPU, *living_workers().values_list("queue", flat=True)}


def queue_for(name: str, settings: dict[str, Any]) -> Queue:
    """Whatever fits shapes is long. Reading, previews and questions to a result are short."""
    if name in (*PREPARING, PREVIEW):
        return Queue.SHORT
    analysis = analysis_named(name)
    whole = analysis.settings.parse(settings)
    rescales = getattr(whole, "on", None) == SIZE  # A regression on size fits the subjects again.
    if analysis.source not in OF_A_STUDY and not (takes(analysis, NEW_SPECIMENS) or rescales):
        return Queue.SHORT
    wants_card = getattr(whole, "device", "cpu") != "cpu"
    return Queue.GPU if wants_card and living_workers().filter(queue=Queue.GPU) else Queue.LONG


def waiting_order(queue: str) -> list[UUID]:
    """People take turns: each one's next run, starting with whoever was served longest ago.

    The demos' runs, which nobody started, come last.
    """
    runs = Run.objects.filter(queue=queue)
    waiting = runs.filter(state=State.QUEUED).order_by("created")
    served = runs.filter(started__isnull=False).values_list("started_by").annotate(Max("started"))
    last_served = {user: started.timestamp() for user, started in served}
    turns = Counter(runs.filter(state=State.RUNNING).values_list("started_by", flat=True))
    ranks = {}
    for run_id, user in waiting.values_list("pk", "started_by"):
        ranks[run_id] = user is None, turns[user], last_served.get(user, 0)
        turns[user] += 1
    return sorted(ranks, key=ranks.__getitem__)


def position_of(run: Run, order_of: Callable[[str], list[UUID]] = waiting_order) -> int | None:
    """1 for the run that starts next, and None for one that is not waiting."""
    order = order_of(run.queue) if run.state == State.QUEUED else []
    return order.index(run.pk) + 1 if run.pk in order else None
