"""A preview: the settings of the whole cohort, tried briefly on a few of its subjects."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from compute.analyses.atlas import plan_atlas
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import fit_and_write, workplace
from compute.analyses.results import Analysis
from compute.preparation.prepare import Prepared
from compute.preparation.settings import FitSettings
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort

SUBJECTS, ITERATIONS = 4, 40


def preview(
    cohort: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
) -> FitResult:
    settings = settings or FitSettings()
    with workplace(out, settings) as folder:
        whole, plan = plan_atlas(cohort, settings, observe)
        order = np.random.default_rng(settings.seed).permutation(len(whole.cohort))
        chosen = sorted(order[:SUBJECTS].tolist())
        few = Prepared(whole.cohort.select(chosen), whole.transforms[chosen])
        brief = {"max_iterations": min(ITERATIONS, settings.max_iterations)}
        plan = replace(
            plan,
            settings=plan.settings.model_copy(update=brief),
            problem=replace(plan.problem, targets=few.cohort.specimens),
            first_subject=None,
        )
        return fit_and_write("preview", few, plan, folder, observe)


ANALYSIS = Analysis("preview", "Preview", FitSettings, FitResult, preview)
