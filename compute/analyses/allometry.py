"""The momenta of an atlas's subjects once their size is taken out.

Where an atlas keeps size, a regression on size would find mere enlargement, and always succeed.
"""

from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import descend
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.progress import Observer
from compute.shapes.cohort import Cohort
from compute.statistics.space import Array


def rescaled_momenta(atlas: FitResult, observe: Observer) -> Array:
    """The template and its control points stay, so these draw as the atlas's own momenta do."""
    settings = atlas.frozen_settings(align="similarity", mirror=None, device="cpu")
    subjects = Cohort(atlas.cohort.names, atlas.targets)
    prepared = prepare(subjects, settings, observe, reference=atlas.template)
    prepared.require_usable()
    start = prepared.cohort.specimens, atlas.template, atlas.control_points
    plan = plan_fit(settings, *start, move_template=False, weights=atlas.weights)
    return descend(plan, observe).momenta
