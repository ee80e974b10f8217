"""Individuals seen several times: each one's rate of change, carried onto a common template.

The template is the atlas of each individual's middle visit. A geodesic is fitted to each one's
visits, and its momenta are transported back along the deformation that took the template there.
"""

import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses import visits
from compute.analyses.atlas import plan_atlas
from compute.analyses.fit_files import specimen_distance
from compute.analyses.fit_result import FitResult
from compute.analyses.fitting import Fit, descend, workplace, write_fit
from compute.analyses.results import Analysis
from compute.analyses.trajectory import fit_geodesic, time_in_words
from compute.analyses.visits import TimedSettings, Times, as_time
from compute.deformation.model import Momenta
from compute.deformation.shots import Shot, StoredShots, save_shots
from compute.deformation.transport import Carried, projected, transport
from compute.errors import InputError
from compute.preparation.layout import counted
from compute.preparation.plan import Plan, plan_fit
from compute.preparation.prepare import Prepared
from compute.preparation.settings import setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen, all_points

_TRANSPORT_TOLERANCE = 1e-4


class LongitudinalSettings(TimedSettings):
    individual: str | None = setting(
        None,
        "Individual",
        "The column that has one value for all visits of a person or an animal.",
        picks="column",
    )
    period: float | None = setting(
        None,
        "Period",
        "Shapes are drawn after this much change; by default half of a typical follow-up.",
        "units of time, or of its logarithm",
        advanced=True,
        gt=0,
    )


class LongitudinalResult(FitResult):
    """Its subjects are the individuals, under the names and rows of their middle visits.

    Their momenta are each one's change over the `period`, as it would be on the template.
    """

    @property
    def about(self) -> dict[str, Any]:
        return self.summary["longitudinal"]

    @cached_property
    def trajectories(self) -> StoredShots:
        """Each individual's own, with time counted from its middle visit."""
        return StoredShots(self.folder)

    @cached_property
    def speeds(self) -> Times:
        """(individual,): the root mean square move of the template's points in the period."""
        return np.load(self.folder / "speeds.npy")

    @property
    def conclusion(self) -> str:
        about = self.about
        return (
            f"{len(self.speeds):,} individuals were followed over {sum(about['visits']):,} visits. "
            f"In {_period_in_words(about)}, the median one moves the template's points by "
            f"{np.median(self.speeds):.3g} data units."
        )


def _period_in_words(about: dict[str, Any]) -> str:
    if about["logarithm"]:
        return f"a {np.exp(about['period']):.3g}-fold rise of '{about['variable']}'"
    return f"a rise of {about['period']:.3g} in '{about['variable']}'"


def follow_cohort(
    cohort: Cohort,
    out: Path | str,
    settings: LongitudinalSettings | None = None,
    observe: Observer = unobserved,
) -> LongitudinalResult:
    settings = settings or LongitudinalSettings()
    visits.require_dense(settings)
    column = visits.time_column(cohort.table, settings.on)
    individual = visits.individual_column(cohort.table, settings.individual)
    cohort = visits.having(cohort, [column, individual])
    _series(cohort, column, individual, settings.logarithm)  # Refused before any work is spent.
    with workplace(out, settings) as folder:
        prepared, whole = plan_atlas(cohort, visits.fit_settings(settings), observe)
        cohort, times, series = _series(prepared.cohort, column, individual, settings.logarithm)
        middles = [own[np.abs(times[own] - times[own].mean()).argmin()] for own in series]
        people, began = cohort.select(middles), time.perf_counter()
        plan = plan_fit(whole.settings, people.specimens)
        follower = _Follower(plan, descend(plan, observe), observe)
        for own, middle in zip(series, middles, strict=True):
            follower.add([cohort.specimens[visit] for visit in own], times[own] - times[middle])
        about = {
            "variable": column,
            "logarithm": settings.logarithm,
            "period": settings.period or np.median([np.ptp(times[own]) for own in series]) / 2,
            "visits": [len(own) for own in series],
        }
        fit = follower.write(folder, about, time.perf_counter() - began)
        kept = Prepared(people, prepared.transforms[middles])
        write_fit("longitudinal", kept, fit, folder, observe)
        return LongitudinalResult(folder)


def _series(
    cohort: Cohort, column: str, individual: str, logarithm: bool
) -> tuple[Cohort, Times, list[list[int]]]:
    times = as_time(visits.values_of(cohort, column, logarithm), logarithm)
    series, others = visits.followed(cohort, individual, times)
    if len(series) < 2:
        raise InputError(
            f"Column '{individual}' gives {counted(len(series), 'individual')} with two values of "
            f"'{column}' or more. Choose the column that names each person or animal, or fit one "
            "trajectory by geodesic regression."
        )
    fault = f"There is only one '{column}' for {counted(others, 'individual')}."
    series = [sorted(own, key=lambda visit: times[visit]) for own in series]
    findings = [visits.left_out(fault)] if others else []
    findings += visits.repeats(cohort, individual, series, times)
    cohort = replace(cohort, table=visits.filled(cohort.table, series))
    return cohort.with_findings(findings), times, series


class _Follower:
    """Takes the individuals in the atlas's order, and fits each by itself."""

    def __init__(self, plan: Plan, atlas: Fit, observe: Observer) -> None:
        self._plan, self._atlas, self._observe = plan, atlas, observe
        self._shots, self._rates = list[Shot](), list[Momenta]()
        self._summaries = [atlas.summary]
        self._distances: dict[str, list[float]] = {"before": [], "after": []}
        """The mean of each one's visits, from the cohort's template and from its own trajectory."""

    def add(self, targets: list[Specimen], elapsed: Times) -> None:
        atlas, number = self._atlas, len(self._shots)
        progress = Progress("Following the individuals", number / len(atlas.momenta))
        there = Shot(atlas.template, atlas.deformation, atlas.momenta[number])
        *_, (points, arriving) = there.phases()
        problem = replace(
            self._plan.problem,
            template=there.at(1),
            targets=targets,
            control_points=points,
            move_control_points=False,
        )
        plan = replace(self._plan, problem=problem)
        fit, velocity = fit_geodesic(plan, elapsed, lambda _: self._observe(progress))
        shot = Shot(fit.template, fit.deformation, velocity, (elapsed[0], elapsed[-1]))
        width, home = problem.width, atlas.deformation.control_points
        [back] = transport(Carried(points, arriving, velocity), width, [-1], _TRANSPORT_TOLERANCE)
        self._rates.append(projected(back.momenta, back.control_points, home, width))
        fits = {"before": [atlas.template] * len(targets), "after": [*map(shot.at, elapsed)]}
        for key, shapes in fits.items():
            self._distances[key].append(float(np.mean([*map(specimen_distance, shapes, targets)])))
        self._shots.append(shot)
        self._summaries.append(fit.summary)

    def write(self, folder: Path, about: dict[str, Any], seconds: float) -> Fit:
        """Save what an atlas's folder lacks, and return the rates as a fit."""
        atlas, momenta = self._atlas, about["period"] * np.array(self._rates)
        steps = max(each["settings"]["steps"] for each in self._summaries)
        deformation, points = replace(atlas.deformation, steps=steps), all_points(atlas.template)
        moves = (deformation.carry(each, points) - points for each in momenta)
        np.save(folder / "speeds.npy", [np.sqrt((move**2).sum(axis=1).mean()) for move in moves])
        np.save(folder / "atlas_momenta.npy", atlas.momenta)
        save_shots(folder, self._shots)
        worst = min(self._summaries, key=lambda each: each["converged"])
        summary = atlas.summary | {
            **{key: worst[key] for key in ("converged", "stop_reason", "stop_message")},
            "settings": atlas.summary["settings"] | {"steps": steps},
            "fit_seconds": seconds,
            "longitudinal": about,
            "distances": self._distances,
            "wording": _wording(about),
        }
        return Fit(atlas.template, deformation, momenta, summary)


def _wording(about: dict[str, Any]) -> dict[str, str]:
    period = _period_in_words(about)
    return {
        "built": "An atlas of each individual's middle visit was estimated with Anatlas",
        "closing": f"Each individual's visits ({sum(about['visits']):,} in all) were regressed on "
        f"{time_in_words(about['variable'], about['logarithm'])} along a geodesic, whose momenta "
        f"were carried to the template by parallel transport and scaled to {period}.",
        "caveat": f"This is about rates of change: each shape is the template after {period}.",
    }


ANALYSIS = Analysis(
    "longitudinal", "Longitudinal cohort", LongitudinalSettings, LongitudinalResult, follow_cohort
)
