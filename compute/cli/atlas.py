"""`anatlas atlas`."""

from compute.analyses.atlas import build_atlas
from compute.cli.fits import CohortPath, ControlPoints, Template, fit_cohort, report
from compute.cli.options import Labels, Out, Table, with_settings
from compute.preparation.settings import FitSettings


@with_settings(FitSettings)
def command(
    cohort: CohortPath,
    out: Out,
    settings: FitSettings,
    table: Table = None,
    labels: Labels = None,
    template: Template = None,
    control_points: ControlPoints = None,
) -> None:
    """Prepare a cohort and build its atlas. Settings left out are suggested from the data."""
    report(fit_cohort(build_atlas, cohort, out, settings, table, labels, template, control_points))
