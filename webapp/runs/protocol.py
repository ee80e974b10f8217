"""How a run changes hands. Messages may be lost or repeated, and workers may die at any time.

A worker claims a run by raising its attempt number, and every later write is conditional on that
number. A worker that was cancelled or given up for dead can therefore change nothing.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from webapp.runs import broker
from webapp.runs.models import ACTIVE, Queue, Run, State, Worker

SILENCE = timedelta(seconds=120)
"""A worker that has not been heard for this long is dead."""
REPUBLISH_AFTER = timedelta(seconds=10)
MOST_LOSSES = 3
LOST = (
    f"The worker stopped {MOST_LOSSES} times during this run, which usually means that memory ran "
    "out. Try fewer subjects or larger widths, or look in the server's terminal for the cause."
)


@dataclass(frozen=True)
class Claim:
    """A worker's right to one attempt at a run. Each write says whether the right still held."""

    run: Run

    @property
    def result_key(self) -> str:
        return f"{self.run.key}/{self.run.attempt}"

    def beat(self, progress: dict[str, Any]) -> bool:
        return self._write(heartbeat=Now(), progress=progress)

    def succeed(self, outcome: dict[str, Any]) -> bool:
        return self._write(
            state=State.DONE, finished=Now(), result=self.result_key, outcome=outcome
        )

    def fail(self, error: str) -> bool:
        return self._write(state=State.FAILED, finished=Now(), error=error)

    def _write(self, **columns: Any) -> bool:
        held = Run.objects.filter(pk=self.run.pk, state=State.RUNNING, attempt=self.run.attempt)
        return bool(held.update(**columns))


def enqueue(**fields: Any) -> Run:
    run = Run.objects.create(**fields)
    _publish(Run.objects.filter(pk=run.pk))
    return run


@transaction.atomic
def claim(run_id: UUID | str, attempt: int, worker: str) -> Claim | None:
    waiting = Run.objects.filter(pk=run_id, state=State.QUEUED, attempt=attempt)
    taken = waiting.update(
        state=State.RUNNING, attempt=attempt + 1, worker=worker, started=Now(), heartbeat=Now()
    )
    return Claim(Run.objects.defer(None).get(pk=run_id)) if taken else None


def cancel(runs: QuerySet[Run]) -> None:
    runs.filter(state__in=ACTIVE).update(state=State.CANCELLED, finished=Now())


def sweep() -> None:
    """Take runs back from silent workers, and repeat the messages that an idle queue has lost."""
    running = Run.objects.filter(state=State.RUNNING)
    _take_back(running.filter(heartbeat__lt=Now() - SILENCE), died=True)
    overdue = Q(published=None) | Q(published__lt=Now() - REPUBLISH_AFTER)
    waiting = Run.objects.filter(overdue, state=State.QUEUED)
    _publish(waiting.exclude(queue__in=running.values("queue")))


def runs_ahead(run: Run) -> int:
    """How many runs a waiting run's worker will finish first."""
    return Run.objects.filter(queue=run.queue, state__in=ACTIVE, created__lt=run.created).count()


def report_alive(worker: str, queue: str) -> None:
    Worker.objects.update_or_create(name=worker, defaults={"queue": queue, "heartbeat": Now()})


def retire(worker: str, *, died: bool) -> None:
    """This worker is known to have ended, so its run need not wait out the silence."""
    Worker.objects.filter(name=worker).delete()
    _take_back(Run.objects.filter(state=State.RUNNING, worker=worker), died=died)


def unattended_queues() -> set[str]:
    alive = Worker.objects.filter(heartbeat__gt=Now() - SILENCE)
    return set(Queue.values) - set(alive.values_list("queue", flat=True))


@transaction.atomic
def _take_back(running: QuerySet[Run], *, died: bool) -> None:
    if died:
        hopeless = running.filter(losses__gte=MOST_LOSSES - 1)
        hopeless.update(state=State.FAILED, finished=Now(), error=LOST)
    running.update(state=State.QUEUED, losses=F("losses") + int(died), published=None, progress={})


def _publish(runs: QuerySet[Run]) -> None:
    for queue, run_id, attempt in runs.order_by("created").values_list("queue", "pk", "attempt"):
        Run.objects.filter(pk=run_id).update(published=Now())
        transaction.on_commit(partial(broker.wake_worker, queue, run_id, attempt), robust=True)
