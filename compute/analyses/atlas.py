"""The atlas of a cohort: its template, and the deformation that carries it onto each subject."""

from pathlib import Path

from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import fit_and_write, workplace
from compute.analyses.results import Analysis
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Points, Specimen


def build_atlas(
    cohort: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
    *,
    template: Specimen | None = None,
    control_points: Points | None = None,
) -> FitResult:
    """Prepare the cohort and fit it. Subjects are aligned onto the template, if one is given."""
    settings = settings or FitSettings()
    with workplace(out, settings) as (folder, device):
        prepared = prepare(cohort, settings, observe, reference=template)
        prepared.require_usable()
        observe(Progress("Choosing the settings"))
        plan = plan_fit(settings, prepared.cohort.specimens, prepared.reference, control_points)
        return fit_and_write("atlas", prepared, plan, device, folder, observe)


ANALYSIS = Analysis("atlas", "Atlas", FitSettings, FitResult, build_atlas)
