"""Registration: the deformation that carries one fixed shape onto another."""

from pathlib import Path

from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import fit_and_write
from compute.analyses.results import Analysis, result_folder
from compute.device import choose_device
from compute.errors import InputError
from compute.kernels.threads import using_threads
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Points


def register(
    pair: Cohort,
    out: Path | str,
    settings: FitSettings | None = None,
    observe: Observer = unobserved,
    *,
    control_points: Points | None = None,
) -> FitResult:
    """Match the first of two subjects to the second. The result is in the first one's frame."""
    if len(pair) != 2:
        raise InputError(f"A registration takes two subjects, not {len(pair)}. Build an atlas.")
    settings = settings or FitSettings()
    device = choose_device(settings.device)
    with result_folder(out) as folder, using_threads(settings.threads):
        prepared = prepare(pair.select([1]), settings, observe, reference=pair.specimens[0])
        prepared.require_usable()
        targets, source = prepared.cohort.specimens, prepared.reference
        plan = plan_fit(settings, targets, source, control_points, move_template=False)
        return fit_and_write("register", prepared, plan, device, folder, observe)


ANALYSIS = Analysis("register", "Registration", FitSettings, FitResult, register)
