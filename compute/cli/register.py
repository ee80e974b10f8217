"""`anatlas register`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.cli.fits import ControlPoints, report
from compute.cli.options import Labels, Out, with_settings
from compute.cli.progress import progress_bar
from compute.preparation.settings import FitSettings


@with_settings(FitSettings)
def command(
    source: Annotated[Path, typer.Argument(help="The shape to deform.")],
    target: Annotated[Path, typer.Argument(help="The shape to reach.")],
    out: Out,
    settings: FitSettings,
    labels: Labels = None,
    control_points: ControlPoints = None,
) -> None:
    """Match one shape to another. Settings left out are suggested from the data."""
    from compute.analyses.register import register
    from compute.files import cohorts

    pair = cohorts.read_files([source, target], labels=labels)
    points = cohorts.read_points(control_points) if control_points else None
    with progress_bar() as observe:
        result = register(pair, out, settings, observe, control_points=points)
    report(result)
