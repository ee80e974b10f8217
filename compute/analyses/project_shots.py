"""Deformetrica's Shooting and ParallelTransport, and the times at which it writes a geodesic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from compute import __version__
from compute.analyses.project_parts import Parts
from compute.analyses.shot_result import ShotResult, shooting_summary, write_shots
from compute.analyses.transport import CARRIED, CHANGE, PATH, length_of
from compute.deformation.model import Deformation, Momenta
from compute.deformation.shots import Shot
from compute.deformation.transport import Carried, projected, transport
from compute.files.deformetrica_data import Outputs
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen

MOST_TIMES = 5_000


@dataclass(frozen=True)
class Timeline:
    """Even steps from t0 back to tmin, and from t0 on to tmax."""

    t0: float
    lengths: tuple[float, float]
    """tmin and tmax, counted from t0."""
    steps: tuple[int, int]

    @classmethod
    def of(cls, parts: Parts, tmin: float, t0: float, tmax: float) -> "Timeline":
        density = parts.project.model.deformation.concentration_of_timepoints
        if not tmin <= t0 <= tmax or tmin == tmax:
            fault = f"has the times {tmin:g}, {t0:g} and {tmax:g}"
            raise parts.project.fault("model", fault, "Put <tmin>, <t0> and <tmax> in this order.")
        if (tmax - tmin) * density > MOST_TIMES:
            cure = "Lower its <concentration-of-timepoints>, which may be a fraction."
            raise parts.project.fault("model", f"asks for over {MOST_TIMES:,} time points", cure)
        back, on = (int(length * density + 0.5) for length in (t0 - tmin, tmax - t0))
        return cls(t0, (tmin - t0, tmax - t0), (back, on))

    @cached_property
    def elapsed(self) -> np.ndarray:
        back, on = (np.linspace(0, self.lengths[arm], self.steps[arm] + 1) for arm in (0, 1))
        return np.concatenate([back[:0:-1], on])

    @staticmethod
    def label(number: int, age: float) -> str:
        return f"__tp_{number}__age_{age:.2f}"

    def labelled(self, number: int) -> str:
        return self.label(number, self.t0 + self.elapsed[number])

    def arms(self) -> Iterator[tuple[range, float, int]]:
        """The numbers of each side's time points from t0 outward, its length and its steps."""
        for sign, length, steps in zip((-1, 1), self.lengths, self.steps, strict=True):
            if steps:
                yield range(self.steps[0], self.steps[0] + sign * (steps + 1), sign), length, steps

    def shapes(self, shot: Shot, stepwise: bool) -> Iterator[tuple[int, Specimen]]:
        """With `stepwise`, each time point is one step of the integrator."""
        for numbers, length, steps in self.arms():
            flow = (in_steps(shot, steps) if stepwise else shot).flow(length, steps)
            yield from zip(numbers, flow, strict=True)

    def write_flow(
        self, outputs: Outputs, model: str, shot: Shot, observe: Observer, stepwise: bool = False
    ) -> None:
        for done, (number, shape) in enumerate(self.shapes(shot, stepwise)):
            observe(Progress("Writing Deformetrica's files", done / (sum(self.steps) + 2)))
            outputs.shapes(f"{model}__GeodesicFlow__", self.labelled(number), shape)


def in_steps(shot: Shot, steps: int) -> Shot:
    return replace(shot, deformation=replace(shot.deformation, steps=max(steps, 1)))


def _deformation(parts: Parts) -> Deformation:
    model = parts.project.model
    points, steps = (
        parts.arrays("initial_control_points", 1)[0],
        model.deformation.number_of_timepoints - 1,
    )
    return Deformation(points, parts.width, parts.integrator, steps, model.tags.dtype)


def shooting(parts: Parts, outputs: Outputs) -> ShotResult:
    times, deformation = parts.project.model.deformation, _deformation(parts)
    tmax = 1.0 if times.tmax is None else times.tmax
    timeline = Timeline.of(parts, times.tmin or 0.0, times.t0 or 0.0, tmax)
    shots = [
        in_steps(Shot(parts.template, deformation, momenta, timeline.lengths), max(timeline.steps))
        for momenta in parts.arrays("initial_momenta", None, deformation.control_points)
    ]
    parts.require_few_frames(len(shots) * len(timeline.elapsed), "concentration-of-timepoints")
    for index, shot in enumerate(shots):
        model = f"Shooting_{index}" if shots[1:] else "Shooting"
        timeline.write_flow(outputs, model, shot, parts.observe, stepwise=True)
        for numbers, length, steps in timeline.arms():
            for number, phase in zip(numbers, in_steps(shot, steps).phases(length), strict=True):
                for part, rows in zip(("ControlPoints", "Momenta"), phase, strict=True):
                    outputs.rows(f"{model}__GeodesicFlow__{part}{timeline.labelled(number)}", rows)
    titled, summary = shooting_summary(shots)
    return write_shots(outputs.folder, titled, Cohort([], [], findings=parts.findings), summary)


def _to_transport(parts: Parts, deformation: Deformation) -> Momenta:
    if not parts.project.model.tags.initial_control_points_to_transport:
        return parts.arrays("initial_momenta_to_transport", 1, deformation.control_points)[0]
    [points] = parts.arrays("initial_control_points_to_transport", 1)
    [momenta] = parts.arrays("initial_momenta_to_transport", 1, points)
    return projected(momenta, points, deformation.control_points, deformation.width)


def parallel_transport(parts: Parts, outputs: Outputs) -> ShotResult:
    """The transport and the geodesic that it follows are solved accurately, whatever the steps."""
    times, deformation = parts.project.model.deformation, _deformation(parts)
    if times.tmin is None or times.tmax is None:
        raise parts.project.fault("model", "lacks <tmin> or <tmax>", "A transport needs both.")
    timeline = Timeline.of(
        parts, times.tmin, times.tmin if times.t0 is None else times.t0, times.tmax
    )
    [along] = parts.arrays("initial_momenta", 1, deformation.control_points)
    change = Shot(parts.template, deformation, _to_transport(parts, deformation))
    accurate = replace(deformation, integrator="midpoint", steps=max(*timeline.steps, 10))
    path = Shot(parts.template, accurate, along, timeline.lengths)
    parts.observe(Progress("Transporting"))
    start = Carried(deformation.control_points, along, change.momenta)
    states, carried = transport(start, parts.width, timeline.elapsed.tolist()), change
    for number, shape in timeline.shapes(path, stepwise=False):
        parts.observe(Progress("Writing Deformetrica's files"))
        state, label = states[number], timeline.labelled(number)
        there = replace(deformation, control_points=state.control_points)
        carried = Shot(shape, there, state.momenta)
        outputs.shapes("Regression__GeodesicFlow__", label, shape)
        outputs.shapes("", f"_parallel_curve{label[1:]}", carried.at(1))
        outputs.rows(f"ControlPoints{label[1:]}", state.control_points)
        outputs.momenta(f"Momenta{label[1:]}", state.along)
        outputs.momenta(f"Transported_Momenta{label[1:]}", state.momenta)
    lengths = {"observed": length_of(change), "carried": length_of(carried)}
    summary = {
        "norms": lengths,
        "conclusion": "The momenta have a length of {observed:.4g} data units as given, and of "
        "{carried:.4g} once carried over.".format(**lengths),
        "method": f"With Anatlas {__version__}, momenta were carried along a geodesic by parallel "
        f"transport. The kernel was exp(-r²/w²), with w = {parts.width:.4g}.",
    }
    shots = {CARRIED: carried, CHANGE: change, PATH: path}
    return write_shots(outputs.folder, shots, Cohort([], [], findings=parts.findings), summary)
