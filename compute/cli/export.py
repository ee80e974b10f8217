"""`anatlas export`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.cli.options import Out


def command(
    result: Annotated[Path, typer.Argument(help="The folder of an atlas or of its statistics.")],
    out: Out,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Give subjects by number, not by name.")
    ] = False,
) -> None:
    """Write a result's tables as CSV, and its methods paragraph with the works to cite."""
    from compute.analyses.catalogue import open_result
    from compute.analyses.exports import export

    folder = export(open_result(result), out, named=not anonymous)
    typer.echo(f"Wrote {', '.join(sorted(file.name for file in folder.iterdir()))} to {folder}")
