"""Keeps one worker alive for each queue, and does the server's housekeeping."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from webapp.runs import broker, pipeline, protocol
from webapp.runs.models import Queue
from webapp.studies.uploads import discard_abandoned_uploads

TEND_SECONDS = 1
TIDY_SECONDS = 60

log = logging.getLogger(__name__)


class Child:
    def __init__(self, queue: str) -> None:
        self.queue, self.name = queue, f"{queue}@serve"
        self._start(died=False)

    def revive(self) -> None:
        if (code := self.process.poll()) is not None:
            log.warning("The %s worker ended with code %s, and is restarted.", self.queue, code)
            self.stop()
            self._start(died=True)

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()

    def _start(self, died: bool) -> None:
        protocol.retire(self.name, died=died)
        # -P keeps the current folder off the import path; its own session keeps Ctrl-C from it.
        command = [sys.executable, "-P", "-m", "webapp.worker", self.queue, self.name]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


@contextmanager
def supervised_workers() -> Iterator[None]:
    children, ended = [Child(queue) for queue in Queue.values], threading.Event()
    thread = threading.Thread(target=_tend, args=(children, ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        for child in children:
            child.stop()


def _tend(children: list[Child], ended: threading.Event) -> None:
    tidied = time.monotonic()
    while not ended.wait(TEND_SECONDS):
        try:
            for child in children:
                child.revive()
            protocol.sweep()
            if time.monotonic() - tidied > TIDY_SECONDS:
                tidied = time.monotonic()
                _tidy()
        except Exception:
            log.exception("Housekeeping failed, and will be tried again.")


def _tidy() -> None:
    pipeline.discard_superseded()
    discard_abandoned_uploads()
    broker.prune_delivered()
