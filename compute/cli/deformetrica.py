"""`anatlas deformetrica`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.deformetrica import ProjectSettings, run_files, run_project
from compute.cli.cohorts import report
from compute.cli.options import Out, with_settings
from compute.cli.progress import progress_bar
from compute.errors import InputError
from compute.files.deformetrica_project import ROOTS, project_of
from compute.files.limits import Limits

_FILES = "MODEL.xml DATA_SET.xml [OPTIMIZATION.xml], or one folder or zip that holds them."


@with_settings(ProjectSettings)
def command(
    files: Annotated[list[Path], typer.Argument(help=_FILES)], out: Out, settings: ProjectSettings
) -> None:
    """Run a Deformetrica project as it is, and also write its outputs under their usual names."""
    if len(files) > len(ROOTS):
        raise InputError(f"There are {len(files)} files. Give {_FILES}")
    with progress_bar() as observe:
        if len(files) == 1 and files[0].suffix.lower() != ".xml":
            result = run_files(files[0], out, settings, observe)
        else:
            named = [Path(name) for role in ROOTS if (name := getattr(settings, role))]
            project = project_of([*files, *named], Limits.from_environment())
            result = run_project(project, out, settings, observe)
    report(result)
