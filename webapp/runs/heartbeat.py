"""The thread beside running work, which records its progress and notices a cancel."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.db import DatabaseError, connection

from compute.progress import Observer, Progress
from webapp.runs.protocol import Claim

BEAT_SECONDS = 0.5
TRACE_POINTS = 400

log = logging.getLogger(__name__)


class ClaimLost(BaseException):
    """The run was cancelled or handed on. No `except Exception` in the work can swallow this."""


class Watch:
    def __init__(self) -> None:
        self.latest = Progress("Starting")
        self.trace: list[tuple[int, float]] = []
        self.lost = threading.Event()

    def observe(self, progress: Progress) -> None:
        if self.lost.is_set():
            raise ClaimLost
        self.latest = progress
        iteration, objective = progress.iteration, progress.objective
        if iteration is not None and objective is not None and math.isfinite(objective):
            if self.trace and iteration <= self.trace[-1][0]:
                self.trace = []
            self.trace.append((iteration, float(objective)))

    def snapshot(self) -> dict[str, Any]:
        """The latest progress, with a trace that is thinned to a constant size."""
        trace = self.trace[:]
        thinned = trace[: -1 : len(trace) // TRACE_POINTS + 1] + trace[-1:]
        latest = asdict(self.latest)
        kept = {name: latest[name] for name in ("stage", "fraction", "seconds_left")}
        return kept | {"trace": thinned}


@contextmanager
def watching(claim: Claim) -> Iterator[Observer]:
    watch, ended = Watch(), threading.Event()
    thread = threading.Thread(target=_beat, args=(claim, watch, ended), daemon=True)
    thread.start()
    try:
        yield watch.observe
    finally:
        ended.set()
        thread.join()


def _beat(claim: Claim, watch: Watch, ended: threading.Event) -> None:
    while not ended.wait(BEAT_SECONDS) and not watch.lost.is_set():
        try:
            if not claim.beat(watch.snapshot()):
                watch.lost.set()
        except DatabaseError:
            log.exception("A heartbeat could not be written.")
    connection.close()
