"""The deformation that carries one fixed shape onto another."""

from collections.abc import Sequence
from pathlib import Path

from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import fit_and_write, workplace
from compute.analyses.results import Analysis
from compute.errors import InputError
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, setting
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Points


class PairSettings(FitSettings):
    source: str | None = setting(
        None, "Source", "The subject to deform; by default the first of two.", picks="subject"
    )
    target: str | None = setting(
        None, "Target", "The subject to reach; by default the second of two.", picks="subject"
    )


def _pair(cohort: Cohort, names: Sequence[str | None]) -> Cohort:
    if not any(names) and len(cohort) == 2:
        return cohort
    if not all(names):
        raise InputError(f"There are {len(cohort)} subjects. Choose a source and a target.")
    if unknown := [name for name in names if name not in cohort.names]:
        raise InputError(f"There is no subject '{unknown[0]}'. Choose one of the cohort's.")
    return cohort.select([cohort.names.index(name) for name in names])


def register(
    cohort: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
    *,
    control_points: Points | None = None,
) -> FitResult:
    """Match the source to the target. The result is in the source's frame."""
    given = (settings or FitSettings()).model_dump()
    pair = _pair(cohort, [given.pop("source", None), given.pop("target", None)])
    settings = FitSettings(**given)  # a summary names no subject
    with workplace(out, settings) as folder:
        prepared = prepare(pair.select([1]), settings, observe, reference=pair.specimens[0])
        prepared.require_usable()
        targets, source = prepared.cohort.specimens, prepared.reference
        plan = plan_fit(settings, targets, source, control_points, move_template=False)
        return fit_and_write("register", prepared, plan, folder, observe)


ANALYSIS = Analysis("register", "Registration", PairSettings, FitResult, register)
