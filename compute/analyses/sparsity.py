"""How the fit worsens as a growing penalty removes control points.

Each point of the path is the atlas that its penalty would give with the same other settings.
"""

from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.atlas import plan_atlas
from compute.analyses.fitting import Fitter, NoControlPointError, workplace
from compute.analyses.results import Analysis, Result, write_summary
from compute.atlas.sparse import emptying_gamma
from compute.errors import InputError
from compute.files.tables import write_csv
from compute.preparation.settings import FitSettings, setting
from compute.progress import Observer, Progress, reporting, unobserved
from compute.shapes.cohort import Cohort, StoredSpecimens, save_specimens
from compute.shapes.mesh import Points, Specimen

_LEAST, _MOST = 0.03, 0.6
"""The ends of the path, as shares of the penalty that would leave no control point."""


class PathSettings(FitSettings):
    penalties: int = setting(
        10, "Penalties", "How many values of the sparsity to try.", advanced=True, ge=2, le=50
    )


class SparsityResult(Result):
    @property
    def path(self) -> list[dict[str, Any]]:
        """For each penalty, from none: sparsity, active_control_points, attachment, converged."""
        return self.summary["path"]

    def template(self, step: int) -> Specimen:
        return StoredSpecimens(self.folder / "templates.npz")[step]

    def control_points(self, step: int) -> Points:
        return np.load(self.folder / "control_points.npz")[f"arr_{step}"]


def sparsity(
    cohort: Cohort,
    out: Path | str,
    settings: PathSettings | None = None,
    observe: Observer = unobserved,
    *,
    template: Specimen | None = None,
    control_points: Points | None = None,
) -> SparsityResult:
    settings = settings or PathSettings()
    if settings.sparsity:
        raise InputError("The path chooses its own values of the sparsity. Leave that one out.")
    with workplace(out, settings) as folder:
        _, plan = plan_atlas(cohort, settings, observe, template, control_points)
        fitter = Fitter(plan, observe)
        grouped = settings.sparsity_by == "cohort"
        most = emptying_gamma(fitter.descent, fitter.smooth.state, grouped) * plan.problem.width
        if not fitter.smooth.state.sample.terms[:, -1].any():
            raise InputError("The subjects need no deformation, so there is nothing to thin out.")
        gammas = [float(f"{x:.2g}") for x in most * np.geomspace(_LEAST, _MOST, settings.penalties)]
        path, templates, active = [], [], []
        for done, gamma in enumerate([0.0, *gammas]):
            progress = Progress("Following the path", done / (len(gammas) + 1))
            try:
                fit = fitter.fit(gamma, reporting(progress, observe))
            except NoControlPointError:
                break
            kept = "active_control_points", "attachment", "converged"
            path.append({"sparsity": gamma} | {key: fit.summary[key] for key in kept})
            templates.append(fit.template)
            active.append(fit.deformation.control_points)
        save_specimens(folder / "templates.npz", templates)
        np.savez(folder / "control_points.npz", *active)
        write_csv(folder / "path.csv", list(path[0]), [list(row.values()) for row in path])
        facts = {key: fit.summary[key] for key in ("seed", "device", "subjects")}
        used = plan.settings.model_dump()
        write_summary(folder, "sparsity", {"settings": used, **facts, "path": path})
    return SparsityResult(folder)


ANALYSIS = Analysis("sparsity", "Sparsity path", PathSettings, SparsityResult, sparsity)
