"""The `anatlas serve` command. Django is imported only once it is called."""

from pathlib import Path
from typing import Annotated

import typer


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")
    ] = 8000,
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Where to keep studies and results.", show_default="your data folder"),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Open no browser.")] = False,
    host: Annotated[
        str, typer.Option(help="The address to listen on; by default only this machine connects.")
    ] = "127.0.0.1",
) -> None:
    """Start the web app with its workers."""
    from webapp.server import run_server

    run_server(host, port, data_dir, open_browser=not no_browser)
