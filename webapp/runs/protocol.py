"""How a run changes hands. Messages may be lost or repeated, and workers may die at any time.

A worker claims a run by raising its attempt number, and every later write is conditional on that
number. A worker that was cancelled or given up for dead can therefore change nothing.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from webapp.accounts.models import User
from webapp.runs import broker
from webapp.runs.models import ACTIVE, Part, Queue, Run, State, Worker
from webapp.runs.queues import living_workers, queue_for, silence, waiting_order
from webapp.studies.models import Study

REPUBLISH_AFTER = timedelta(seconds=5)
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

    def note_outcome(self, outcome: dict[str, Any]) -> bool:
        return self._write(outcome=outcome)

    def note_checkpoints(self, checkpoints: dict[str, str]) -> bool:
        """A run that advances is not what kills its workers."""
        return self._write(checkpoints=checkpoints, losses=0)

    def succeed(self, outcome: dict[str, Any], size: int) -> bool:
        result = {"result": self.result_key, "outcome": outcome, "size": size}
        return self._write(state=State.DONE, finished=Now(), **result)

    def fail(self, error: str) -> bool:
        return self._write(state=State.FAILED, finished=Now(), error=error)

    def _write(self, **columns: Any) -> bool:
        held = Run.objects.filter(pk=self.run.pk, state=State.RUNNING, attempt=self.run.attempt)
        return bool(held.update(**columns))


def enqueue(
    study: Study, user: User | None, analysis: str, settings: dict[str, Any], **fields: Any
) -> Run:
    fields |= {"queue": queue_for(analysis, settings), "settings": settings}
    run = Run.objects.create(study=study, started_by=user, analysis=analysis, **fields)
    _publish(run.queue, Run.objects.filter(pk=run.pk))
    return run


def claim_next(queue: str, worker: str) -> Claim | None:
    for run_id in waiting_order(queue):
        with transaction.atomic():
            waiting = Run.objects.filter(pk=run_id, state=State.QUEUED)
            times = {"started": Now(), "heartbeat": Now()}
            if waiting.update(
                state=State.RUNNING, attempt=F("attempt") + 1, worker=worker, **times
            ):
                return Claim(Run.objects.defer(None).select_related("study").get(pk=run_id))
    return None


def cancel(runs: QuerySet[Run]) -> None:
    runs.filter(state__in=ACTIVE).update(state=State.CANCELLED, finished=Now())


def sweep() -> None:
    """Take work back from silent workers, and repeat messages while a worker stands idle."""
    running, waiting = (Run.objects.filter(state=each) for each in (State.RUNNING, State.QUEUED))
    if (silent := running.filter(heartbeat__lt=Now() - silence())).exists():
        _take_back(silent, died=True)
    living = dict(living_workers().values_list("name", "queue"))
    _free(Part.objects.exclude(worker__in=["", *living]))
    if Queue.GPU not in living.values() and (stranded := waiting.filter(queue=Queue.GPU)).exists():
        stranded.update(queue=Queue.LONG, published=None)
    busy = set(running.values_list("worker", flat=True))
    overdue = Q(published=None) | Q(published__lt=Now() - REPUBLISH_AFTER)
    idle = {queue for name, queue in living.items() if name not in busy}
    for queue in idle:
        _publish(queue, waiting.filter(overdue, queue=queue))
    # A demo's fit gives way to a person's, and resumes afterwards.
    wanted = waiting.exclude(started_by=None).exclude(queue__in=[Queue.SHORT, *idle])
    if (demos := running.filter(started_by=None, queue__in=wanted.values("queue"))).exists():
        _take_back(demos, died=False)


def report_alive(worker: str, queue: str, megabytes: float) -> None:
    facts = {"queue": queue, "megabytes": megabytes, "heartbeat": Now()}
    Worker.objects.update_or_create(name=worker, defaults=facts)


def retire(worker: str, *, died: bool) -> None:
    """This worker is known to have ended, so its work need not wait out the silence."""
    Worker.objects.filter(name=worker).delete()
    _free(Part.objects.filter(worker=worker))
    _take_back(Run.objects.filter(state=State.RUNNING, worker=worker), died=died)


def _free(parts: QuerySet[Part]) -> None:
    if (unfinished := parts.filter(result="")).exists():
        unfinished.update(worker="")


@transaction.atomic
def _take_back(running: QuerySet[Run], *, died: bool) -> None:
    if died:
        hopeless = running.filter(losses__gte=MOST_LOSSES - 1)
        hopeless.update(state=State.FAILED, finished=Now(), error=LOST)
    running.update(state=State.QUEUED, losses=F("losses") + int(died), published=None)


def _publish(queue: str, runs: QuerySet[Run]) -> None:
    if runs.exists():
        transaction.on_commit(partial(broker.wake_workers, queue, runs.update(published=Now())))
