"""`anatlas atlas`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.cli.fits import ControlPoints, report
from compute.cli.options import Labels, Out, Table, with_settings
from compute.cli.progress import progress_bar
from compute.preparation.settings import FitSettings


@with_settings(FitSettings)
def command(
    cohort: Annotated[Path, typer.Argument(help="A folder, a zip or a file of many specimens.")],
    out: Out,
    settings: FitSettings,
    table: Table = None,
    labels: Labels = False,
    template: Annotated[
        Path | None, typer.Option(help="The first template; by default a central subject.")
    ] = None,
    control_points: ControlPoints = None,
) -> None:
    """Prepare a cohort and build its atlas. Settings left out are suggested from the data."""
    from compute.analyses.atlas import build_atlas
    from compute.analyses.results import claim_folder
    from compute.files import cohorts

    claim_folder(out)
    with progress_bar() as observe:
        result = build_atlas(
            cohorts.read_cohort(cohort, table, labels=labels, observe=observe),
            out,
            settings,
            observe,
            template=cohorts.read_specimen(template, labels=labels) if template else None,
            control_points=cohorts.read_points(control_points) if control_points else None,
        )
    report(result)
