"""The thread beside running work, which records its progress and notices a cancel."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.db import Error, connection

from compute.progress import Observer, Progress

BEAT_SECONDS = 0.4
GRACE_SECONDS = 1.0
"""How long work that has lost its claim may take to notice."""
TRACE_POINTS = 400

Beat = Callable[[dict[str, Any]], bool]
"""Takes the progress, and says whether the work is still wanted."""

log = logging.getLogger(__name__)


class ClaimLost(BaseException):
    """The run was cancelled or handed on. No `except Exception` in the work can swallow this."""


class Watch:
    def __init__(self) -> None:
        self.latest = Progress("Starting")
        self.trace: list[tuple[int, float]] = []
        self.lost, self.ended = threading.Event(), threading.Event()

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
def watching(beat: Beat, abort: Callable[[], None]) -> Iterator[Observer]:
    """`abort` is called from the other thread if one long step keeps unwanted work going."""
    watch = Watch()
    thread = threading.Thread(target=_keep_beating, args=(beat, abort, watch), daemon=True)
    thread.start()
    try:
        yield watch.observe
    finally:
        watch.ended.set()
        thread.join()


def _keep_beating(beat: Beat, abort: Callable[[], None], watch: Watch) -> None:
    over = False
    while not (over or watch.lost.is_set()):
        over = watch.ended.wait(BEAT_SECONDS)
        try:
            if not beat(watch.snapshot()):
                watch.lost.set()
        except Error as error:
            log.warning("A heartbeat could not be written: %s", error)
            connection.close()
    connection.close()
    if not watch.ended.wait(GRACE_SECONDS):
        abort()
