"""One Celery worker for one queue, as `serve` starts it: `python -m webapp.worker QUEUE NAME`.

It ends when its standard input closes, which happens however its parent ends.
"""

import logging
import os
import signal
import sys
import threading
import time

import django

ALIVE_SECONDS = 5


def end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def keep_reporting(name: str, queue: str) -> None:
    from django.db import DatabaseError

    from webapp.runs.protocol import report_alive

    while True:
        try:
            report_alive(name, queue)
        except DatabaseError:
            logging.exception("The worker could not report that it is alive.")
        time.sleep(ALIVE_SECONDS)


def work(queue: str, name: str) -> None:
    from celery import signals

    from webapp.runs.broker import PERFORM, app
    from webapp.runs.work import perform

    @app.task(name=PERFORM)
    def perform_run(run_id: str, attempt: int) -> None:
        perform(run_id, attempt, name)

    @signals.worker_ready.connect
    def on_ready(**_: object) -> None:
        # Celery would take SIGTERM as leave to finish the run first, which can take hours.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=keep_reporting, args=(name, queue), daemon=True).start()

    @signals.setup_logging.connect
    def keep_django_logging(**_: object) -> None:
        """A receiver's presence tells Celery to leave logging as it is."""

    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(hostname=name, queues=[queue], pool_cls="solo", quiet=True, **alone).start()


if __name__ == "__main__":
    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()
    work(*sys.argv[1:])
