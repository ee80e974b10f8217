"""One Celery worker for one queue. `serve` starts its own as `python -m webapp.worker QUEUE`.

Those end when their standard input closes, which happens however their parent ends.
"""

import hashlib
import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import django
from django.conf import settings
from filelock import Timeout

from compute.files.limits import memory_megabytes
from webapp import environment

ALIVE_SECONDS = 2
TIDY_EVERY = 30

log = logging.getLogger(__name__)


def run_worker(queue: str, *, supervised: bool = False) -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()
    if queue == "gpu":
        from compute.device import choose_device

        choose_device("gpu")
    from webapp.runs.protocol import retire

    with ExitStack() as held:
        name = _take_place(queue, held)
        if not supervised:
            _await_the_server()
        retire(name, died=True)
        if supervised:
            _beside(_end_with_parent, name)
        _consume(queue, name)


def _await_the_server() -> None:
    """It is the server that makes and upgrades the database's tables."""
    from django.db import OperationalError, connection
    from django.db.migrations.executor import MigrationExecutor

    for tries in count():
        try:
            executor = MigrationExecutor(connection)
            if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
                return
            cause = "`anatlas serve` has yet to make its tables"
        except OperationalError as error:
            cause = str(error)
        if tries % TIDY_EVERY == 0:
            log.warning("The worker waits for the database: %s", cause)
        time.sleep(ALIVE_SECONDS)


def _take_place(queue: str, held: ExitStack) -> str:
    """A name that the worker's successor will have too, so that it can take its run back."""
    folder = hashlib.sha256(bytes(settings.DATA.root)).hexdigest()[:6]
    places = (f"{queue}-{number}" for number in count(1))
    while True:
        with suppress(Timeout):
            held.enter_context(settings.DATA.workplace(place := next(places)))
            return f"{place}.{folder}@{socket.gethostname()}"


def _consume(queue: str, name: str) -> None:
    from celery import signals
    from celery.exceptions import SecurityWarning

    from webapp.runs.broker import WAKE, app
    from webapp.runs.work import drain

    @app.task(name=WAKE)
    def wake() -> None:
        drain(queue, name, abort=lambda: _start_afresh(name))

    @signals.worker_ready.connect
    def on_ready(**_: object) -> None:
        # Celery would take these as leave to finish the run first, which can take hours.
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, lambda *_: _beside(_end, name))
        _beside(_keep_reporting, name, queue, memory_megabytes())

    @signals.setup_logging.connect
    def keep_django_logging(**_: object) -> None:
        """A receiver's presence tells Celery to leave logging as it is."""

    # Its advice names an option that Anatlas lacks, and concerns pickles, which are not accepted.
    warnings.simplefilter("ignore", SecurityWarning)
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(hostname=name, queues=[queue], pool_cls="solo", quiet=True, **alone).start()


def _keep_reporting(name: str, queue: str, megabytes: float) -> None:
    from django.db import connection

    from webapp.housekeeping import prune_local_copies
    from webapp.runs.protocol import report_alive

    for beat in count():
        try:
            report_alive(name, queue, megabytes)
            if alive := environment.text("ALIVE_FILE"):
                Path(alive).touch()
            if beat % TIDY_EVERY == 0:
                prune_local_copies()
        except Exception as error:
            log.warning("The worker could not report that it is alive: %s", error)
            connection.close()
        time.sleep(ALIVE_SECONDS)


def _end_with_parent(name: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    _end(name)


def _end(name: str) -> None:
    """Hand the run back, so that another worker goes on from its checkpoint at once."""
    from webapp.runs.protocol import retire

    try:
        retire(name, died=False)
    finally:
        os._exit(0)


def _start_afresh(name: str) -> None:
    """The only way out of a compiled step. The process keeps its id, so no supervisor is needed."""
    log.warning("The worker %s restarts, to leave a run that is no longer wanted.", name)
    os.execv(sys.executable, sys.orig_argv)


def _beside(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


if __name__ == "__main__":
    run_worker(sys.argv[1], supervised=True)
