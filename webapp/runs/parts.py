"""A run's independent parts, shared between its own worker and the idle ones of its queue."""

import time
import uuid
from collections.abc import Callable
from itertools import count

from compute.progress import Observer, Progress
from webapp.runs import broker
from webapp.runs.checkpoints import Checkpoints
from webapp.runs.models import Part, Run, State
from webapp.runs.queues import living_workers, waiting_order
from webapp.storage import read_bytes, store_bytes
from webapp.studies.discarding import discard

WAIT_SECONDS = 0.2


class Enough(BaseException):
    """A helping worker has done what it can for the run."""


def run_wanting_help(queue: str) -> Run | None:
    running = Run.objects.defer(None).filter(queue=queue, state=State.RUNNING)
    return running.filter(part__worker="").order_by("started").first()


class Sharer:
    """Finished parts are stored, so a run that resumes repeats none of them."""

    def __init__(self, run: Run, worker: str, observe: Observer) -> None:
        self.run, self.worker, self.observe = run, worker, observe
        self.helping, self.batches = worker != run.worker, count()

    def __call__(self, size: int, compute: Callable[[int], bytes]) -> list[bytes]:
        batch = next(self.batches)
        parts = Part.objects.filter(run=self.run, batch=batch).order_by("number")
        if not self.helping:
            self._offer(batch, size)
        while (finished := parts.exclude(result="").count()) < size:
            if self.helping and waiting_order(self.run.queue):
                raise Enough
            if part := parts.filter(worker="").first():
                self._take(part, compute)
            elif self.helping:
                raise Enough
            else:
                self.observe(Progress("Waiting for other workers", finished / size))
                time.sleep(WAIT_SECONDS)
        if self.helping and not Part.objects.filter(run=self.run, batch__gt=batch).exists():
            raise Enough
        return [read_bytes(part.result) for part in parts]

    def _offer(self, batch: int, size: int) -> None:
        parts = [Part(run=self.run, batch=batch, number=number) for number in range(size)]
        Part.objects.bulk_create(parts, ignore_conflicts=True)
        others = living_workers().filter(queue=self.run.queue).exclude(name=self.worker)
        broker.wake_workers(self.run.queue, min(size - 1, others.count()))

    def _take(self, part: Part, compute: Callable[[int], bytes]) -> None:
        if not Part.objects.filter(pk=part.pk, worker="").update(worker=self.worker):
            return
        held = Part.objects.filter(pk=part.pk, worker=self.worker)
        key = f"{self.run.work_key}/{uuid.uuid4()}"
        checkpoints = Checkpoints(self.run, part.checkpoints, lambda k: held.update(checkpoints=k))
        try:
            with checkpoints.in_use():
                store_bytes(key, compute(part.number))
            if not held.update(result=key):
                discard(key)  # The run has ended or been deleted meanwhile.
        finally:
            held.filter(result="").update(worker="")
