"""The commands `anatlas serve`, `worker` and `manage`. Django is imported once one is called."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where to keep studies and results.", show_default="your data folder"),
]


class Queue(StrEnum):
    SHORT = "short"
    LONG = "long"
    GPU = "gpu"


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")
    ] = 8000,
    data_dir: DataDir = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Open no browser.")] = False,
    host: Annotated[
        str, typer.Option(help="The address to listen on; by default only this machine connects.")
    ] = "127.0.0.1",
    workers: Annotated[
        bool, typer.Option(help="Start workers here; otherwise `anatlas worker` supplies them.")
    ] = True,
    demo: Annotated[bool, typer.Option(help="Give a new server its demo studies.")] = True,
) -> None:
    """Start the web app with its workers."""
    _use(data_dir)
    from webapp.server import run_server

    queues = [Queue.SHORT, Queue.LONG] if workers else []
    run_server(host, port, queues, demo=demo, open_browser=not no_browser)


def worker(
    queue: Annotated[
        Queue, typer.Argument(help="short reads files and does statistics; long and gpu fit.")
    ] = Queue.LONG,
    data_dir: DataDir = None,
) -> None:
    """Start one worker, which computes one run at a time on all the cores that it may use."""
    _use(data_dir)
    from webapp.worker import run_worker

    run_worker(queue.value)


def manage(context: typer.Context, data_dir: DataDir = None) -> None:
    """Run `backup FILE`, `restore FILE`, `changepassword NAME` or another command of Django's."""
    _use(data_dir)
    from django.core.management import execute_from_command_line

    execute_from_command_line(["anatlas manage", *context.args])


manage.context_settings = {  # type: ignore[attr-defined]
    "allow_extra_args": True,
    "ignore_unknown_options": True,
}


def _use(data_dir: Path | None) -> None:
    if data_dir:
        os.environ["ANATLAS_DATA_DIR"] = str(data_dir)
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    os.umask(0o077)
