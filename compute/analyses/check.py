"""The check of a cohort: every finding, and the shapes before and after alignment."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compute.analyses.results import Analysis, Result, result_folder, write_summary
from compute.errors import InputError
from compute.kernels.threads import using_threads
from compute.preparation.settings import FitSettings, PreparationSettings
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort

if TYPE_CHECKING:
    from compute.preparation.plan import Plan


class CheckResult(Result):
    @cached_property
    def before(self) -> Cohort:
        return Cohort.load(self.folder / "before.npz", self.folder / "before.json")

    @cached_property
    def after(self) -> Cohort:
        """Repaired and aligned, with the findings of both reading and checking."""
        return Cohort.load(self.folder / "subjects.npz", self.folder / "subjects.json")

    def plan(self, settings: FitSettings) -> "Plan":
        """What an atlas of this cohort would use and cost."""
        from compute.preparation.plan import plan_fit

        if self.summary["errors"]:
            raise InputError("The cohort has errors. Fix or exclude the subjects concerned.")
        return plan_fit(settings, list(self.after.specimens))


def check(
    cohort: Cohort,
    out: Path | str,
    settings: PreparationSettings | None = None,
    observe: Observer = unobserved,
) -> CheckResult:
    """A check succeeds whatever it finds: errors are among its findings."""
    from compute.preparation.prepare import prepare

    settings = settings or PreparationSettings()
    with result_folder(out) as folder, using_threads():
        prepared = prepare(cohort, settings, observe)
        cohort.save(folder / "before.npz", folder / "before.json")
        prepared.cohort.save(folder / "subjects.npz", folder / "subjects.json")
        np.save(folder / "transforms.npy", prepared.transforms)
        errors = sum(finding.severity == "error" for finding in prepared.cohort.findings)
        counts = {"subjects": len(prepared.cohort), "errors": errors}
        write_summary(folder, "check", {"settings": settings.model_dump(), **counts})
    return CheckResult(folder)


ANALYSIS = Analysis("check", "Check", PreparationSettings, CheckResult, check)
