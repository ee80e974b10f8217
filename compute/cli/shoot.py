"""`anatlas shoot`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.shooting import ShootSettings, shoot_result
from compute.cli.cohorts import report
from compute.cli.options import Out, with_settings


@with_settings(ShootSettings)
def command(
    result: Annotated[Path, typer.Argument(help="The folder of an atlas, or of any other fit.")],
    out: Out,
    settings: ShootSettings,
    momenta: Annotated[
        Path | None, typer.Option(help="Other momenta at its control points, as .npy or text.")
    ] = None,
) -> None:
    """Shoot a result's template along momenta, for any length of time."""
    report(shoot_result(result, out, settings, momenta))
