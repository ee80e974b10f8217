"""Keeps the server's own workers alive and every run moving, and has the housekeeping done."""

import logging
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import close_old_connections

from webapp.housekeeping import tidy
from webapp.runs.protocol import sweep

TEND_SECONDS = 1
TIDY_SECONDS = 60
STOP_SECONDS = 2

log = logging.getLogger(__name__)


class Child:
    def __init__(self, queue: str) -> None:
        self.queue = queue
        self._start()

    def revive(self) -> None:
        if (code := self.process.poll()) is not None:
            log.warning("The %s worker ended with code %s, and is restarted.", self.queue, code)
            self.stop()
            self._start()

    def stop(self) -> None:
        try:
            self.process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _start(self) -> None:
        # -P keeps the current folder off the import path; its own session keeps Ctrl-C from it.
        command = [sys.executable, "-P", "-m", "webapp.worker", self.queue]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


@contextmanager
def supervising(queues: Sequence[str]) -> Iterator[None]:
    children, ended = [Child(queue) for queue in queues], threading.Event()

    def tend() -> None:
        for child in children:
            child.revive()
        sweep()

    tending = _repeating(tend, TEND_SECONDS, ended)
    _repeating(tidy, TIDY_SECONDS, ended)
    try:
        yield
    finally:
        ended.set()
        tending.join()
        for child in children:
            child.stop()


def _repeating(chore: Callable[[], None], seconds: int, ended: threading.Event) -> threading.Thread:
    def repeat() -> None:
        while not ended.wait(seconds):
            try:
                close_old_connections()
                chore()
            except Exception:
                log.exception("Housekeeping failed, and will be tried again.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    return thread
