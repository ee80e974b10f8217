"""`anatlas sparsity`."""

import typer

from compute.analyses.sparsity import PathSettings, sparsity
from compute.cli.fits import CohortPath, ControlPoints, Template, fit_cohort
from compute.cli.options import Labels, Out, Table, with_settings


@with_settings(PathSettings)
def command(
    cohort: CohortPath,
    out: Out,
    settings: PathSettings,
    table: Table = None,
    labels: Labels = None,
    template: Template = None,
    control_points: ControlPoints = None,
) -> None:
    """Fit ever sparser atlases, and list their control points against their error."""
    result = fit_cohort(sparsity, cohort, out, settings, table, labels, template, control_points)
    typer.echo(f"{'--sparsity':>12}{'control points':>16}{'error':>12}")
    for row in result.path:
        figures = f"{row['active_control_points']:>16}{row['attachment']:>12.4g}"
        typer.echo(
            f"{row['sparsity']:>12g}{figures}{'' if row['converged'] else '  not converged'}"
        )
    typer.echo("Give one of these values to `anatlas atlas`, with the same other options.")
