"""One smooth change of shape with age, or with any number: geodesic regression."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses import visits
from compute.analyses.atlas import plan_atlas
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import Fit, Fitter, workplace, write_fit
from compute.analyses.results import Analysis
from compute.analyses.visits import TimedSettings, Times, as_time
from compute.atlas.regression import GeodesicDescent
from compute.deformation.model import Momenta
from compute.deformation.shots import Shot
from compute.errors import InputError
from compute.preparation.plan import Plan
from compute.preparation.prepare import Prepared
from compute.preparation.settings import setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen


class TrajectorySettings(TimedSettings):
    within: str | None = setting(
        None, "Only where", "A column that picks the shapes to use; all by default.", picks="column"
    )
    only: list[str] = setting(
        [], "Has the value", "The values of that column to keep.", picks="value:within"
    )


class TrajectoryResult(FitResult):
    """The template is the shape at the baseline. Each subject's fit is the shape at its value."""

    @property
    def variable(self) -> str:
        return self.summary["trajectory"]["variable"]

    @property
    def logarithm(self) -> bool:
        return self.summary["trajectory"]["logarithm"]

    @cached_property
    def values(self) -> Times:
        """(subject,): the variable, before any logarithm."""
        return np.load(self.folder / "values.npy")

    @cached_property
    def shot(self) -> Shot:
        """Its time is the variable, or its logarithm, counted from the baseline."""
        span = self.elapsed(self.values.min()), self.elapsed(self.values.max())
        return Shot(self.template, self.deformation, np.load(self.folder / "velocity.npy"), span)

    @property
    def explained(self) -> float:
        """The share of the squared distances from the template that the trajectory removes."""
        before, after = (np.square(self.summary["distances"][k]).sum() for k in ("before", "after"))
        return float(1 - after / before) if before else 0.0

    @property
    def conclusion(self) -> str:
        return (
            f"One trajectory in {time_in_words(self.variable, self.logarithm)} accounts for "
            f"{self.explained:.1%} of the squared distance between the {len(self.values):,} shapes "
            "and the template."
        )

    def elapsed(self, value: float) -> float:
        baseline = self.summary["trajectory"]["baseline"]
        return float(as_time(value, self.logarithm) - as_time(baseline, self.logarithm))

    def value_at(self, elapsed: float) -> float:
        baseline = self.summary["trajectory"]["baseline"]
        return float(baseline * np.exp(elapsed) if self.logarithm else baseline + elapsed)

    def shape(self, value: float) -> Specimen:
        return self.shot.at(self.elapsed(value))


def time_in_words(variable: str, logarithm: bool) -> str:
    return f"the logarithm of '{variable}'" if logarithm else f"'{variable}'"


def fit_geodesic(
    plan: Plan, elapsed: Times, observe: Observer, stiffness: float | None = None
) -> tuple[Fit, Momenta]:
    """The fit, and its momenta per unit of time, whose squared norm costs `stiffness`.

    By default that is the sum of squares of the times about their mean. The velocity is then
    shrunk as little as one registration is, whatever the unit, number and spacing of the times.
    """
    squares = float(elapsed @ elapsed)
    weight = (stiffness or len(elapsed) * float(elapsed.var())) / squares
    attachments = {
        name: replace(each, noise=each.noise * weight**0.5)
        for name, each in plan.problem.attachments.items()
    }
    plan = replace(plan, problem=replace(plan.problem, attachments=attachments))

    def rescaled(progress: Progress) -> None:
        observe(replace(progress, objective=progress.objective and progress.objective * weight))

    fit = Fitter(plan, rescaled, partial(GeodesicDescent, times=elapsed)).fit(0, observe)
    summary = fit.summary | {
        key: np.multiply(fit.summary[key], weight).tolist()
        for key in ("objective", "attachment", "regularity", "terms")
    }
    summary["trace"] = [(seconds, value * weight) for seconds, value in summary["trace"]]
    velocity = np.tensordot(elapsed, fit.momenta, 1) / squares
    return replace(fit, momenta=np.multiply.outer(elapsed, velocity), summary=summary), velocity


def write_trajectory(
    prepared: Prepared,
    fitted: tuple[Fit, Momenta],
    values: Times,
    about: dict[str, Any],
    folder: Path,
    observe: Observer,
) -> TrajectoryResult:
    """`about` has the `variable`, whether its `logarithm` was taken, and its `baseline`."""
    fit, velocity = fitted
    np.save(folder / "velocity.npy", velocity)
    np.save(folder / "values.npy", values)
    time = time_in_words(about["variable"], about["logarithm"])
    wording = {"built": f"Shape was regressed on {time} along one geodesic with Anatlas"}
    summary = fit.summary | {"trajectory": about, "wording": wording}
    write_fit("trajectory", prepared, replace(fit, summary=summary), folder, observe)
    return TrajectoryResult(folder)


def fit_trajectory(
    cohort: Cohort,
    out: Path | str,
    settings: TrajectorySettings | None = None,
    observe: Observer = unobserved,
) -> TrajectoryResult:
    settings = settings or TrajectorySettings()
    visits.require_dense(settings)
    if bool(settings.within) != bool(settings.only):
        raise InputError("To use only some shapes, give both a column and its values to keep.")
    column, logarithm = visits.time_column(cohort.table, settings.on), settings.logarithm
    if settings.within:
        cohort = visits.among(cohort, settings.within, settings.only)
    cohort = visits.having(cohort, [column])
    visits.values_of(cohort, column, logarithm)  # Refused before any work is spent.
    with workplace(out, settings) as folder:
        prepared, plan = plan_atlas(cohort, visits.fit_settings(settings), observe)
        values = visits.values_of(prepared.cohort, column, logarithm)
        times = as_time(values, logarithm)
        fitted = fit_geodesic(plan, times - times.mean(), observe)
        baseline = float(np.exp(times.mean()) if logarithm else times.mean())
        about = {"variable": column, "logarithm": logarithm, "baseline": baseline}
        return write_trajectory(prepared, fitted, values, about, folder, observe)


ANALYSIS = Analysis(
    "trajectory", "Geodesic regression", TrajectorySettings, TrajectoryResult, fit_trajectory
)
