"""The atlas of a cohort: its template, and the deformation that carries it onto each subject."""

from dataclasses import replace
from pathlib import Path

from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import fit_and_write, workplace
from compute.analyses.results import Analysis
from compute.preparation.images import OUTLINED
from compute.preparation.newcomers import conformed
from compute.preparation.plan import Plan, plan_fit
from compute.preparation.prepare import REFERENCE, Prepared, prepare
from compute.preparation.settings import FitSettings
from compute.preparation.suggestions import central_subject
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Points, Specimen


def plan_atlas(
    cohort: Cohort,
    settings: FitSettings,
    observe: Observer,
    template: Specimen | None = None,
    control_points: Points | None = None,
) -> tuple[Prepared, Plan]:
    """The template is moved to the cohort, so that the atlas's frame does not depend on it."""
    prepared = prepare(cohort, settings, observe)
    prepared.require_usable()
    targets = prepared.cohort.specimens
    if template:
        outlined = OUTLINED in prepared.cohort.findings
        given = conformed(Cohort([REFERENCE], [template]), targets[0], outlined=outlined)
        unmirrored = settings.model_copy(update={"mirror": None})
        placed = prepare(given, unmirrored, observe, reference=targets[central_subject(targets)])
        placed.require_usable()
        template = placed.cohort.specimens[0]
        prepared = replace(prepared, cohort=prepared.cohort.with_findings(placed.cohort.findings))
    observe(Progress("Choosing the settings"))
    return prepared, plan_fit(settings, targets, template, control_points)


def build_atlas(
    cohort: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
    *,
    template: Specimen | None = None,
    control_points: Points | None = None,
) -> FitResult:
    """Prepare the cohort and fit it. A `template` is only where the descent starts."""
    settings = settings or FitSettings()
    with workplace(out, settings) as folder:
        prepared, plan = plan_atlas(cohort, settings, observe, template, control_points)
        return fit_and_write("atlas", prepared, plan, folder, observe)


ANALYSIS = Analysis("atlas", "Atlas", FitSettings, FitResult, build_atlas)
