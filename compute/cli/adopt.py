"""`anatlas adopt`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.adopt import AdoptSettings, adopt
from compute.cli.fits import report
from compute.cli.options import Out, with_settings
from compute.cli.progress import progress_bar
from compute.files.deformetrica_project import project_of
from compute.files.limits import Limits


@with_settings(AdoptSettings)
def command(
    folder: Annotated[
        Path, typer.Argument(help="Its output folder, or a folder or zip around it.")
    ],
    out: Out,
    settings: AdoptSettings,
    files: Annotated[
        list[Path] | None, typer.Argument(help="The project's XML files, if they lie elsewhere.")
    ] = None,
) -> None:
    """Import an atlas that Deformetrica wrote, without fitting it again."""
    project = project_of(files, Limits.from_environment()) if files else None
    with progress_bar() as observe:
        result = adopt(folder, out, settings, observe, project)
    report(result)
