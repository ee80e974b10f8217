"""One preconditioned L-BFGS descent over the template, the control points and the momenta."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from compute.atlas.lbfgs import History, Sample, line_search
from compute.atlas.levels import Level, coarse_levels
from compute.atlas.objective import Objective, Parameters
from compute.atlas.preconditioner import KernelInverse, Preconditioner
from compute.deformation.shooting import Integrator, Scheme, rate, start_of
from compute.errors import FitError
from compute.kernels.arrays import Array, namespace, to_host
from compute.progress import Status

StopReason = Literal["converged", "iteration_limit", "stalled"]

WINDOW = 10
"""Iterations over which convergence is judged, and between reviews of steps and preconditioner."""
INTEGRATION_ERROR = 0.005
"""The share of the displacement that automatic steps may be off by."""
TYPICAL_ITERATIONS = 60
"""At each level."""
_FIRST_STEPS, _MOST_STEPS = {"euler": 10, "midpoint": 2}, 64
_FIRST_MOVE, _LONGEST_MOVE = 0.1, 0.5  # in deformation widths
_COARSE_TOLERANCE = 3e-3
_NEGLIGIBLE = 1e-6
"""An objective this small, in the frame, is a mismatch of a thousandth of a width."""


@dataclass(frozen=True)
class Rules:
    integrator: Integrator = "midpoint"
    steps: int | None = None
    max_iterations: int = 1000
    tolerance: float = 2e-3
    coarse_first: bool = True


@dataclass(frozen=True, eq=False)
class DescentState:
    sample: Sample
    history: History
    level: int
    steps: int
    anchor: Array
    """The control points at which the preconditioner was last built."""
    falls: tuple[float, ...] = ()
    """The share by which each recent iteration at this level lowered the objective."""
    iteration: int = 0
    evaluations: int = 1
    level_began: int = 0
    reviewed: tuple[float, ...] = ()
    """At the last review of a coarse level, its objective and the next level's."""
    work: float = 0
    """The iterations so far, each weighted by its cost."""
    stop_reason: StopReason | None = None


class Descent:
    def __init__(self, objective: Objective, rules: Rules) -> None:
        self.objective, self.rules = objective, rules
        enough = rules.max_iterations > 2 * WINDOW
        coarse = coarse_levels(objective) if rules.coarse_first and enough else []
        self._levels = [*coarse, Level(objective)]
        self._first = objective.parameters()
        self.precondition = Preconditioner(objective)
        self._inverse: tuple[Array, KernelInverse] | None = None

    def start(self) -> DescentState:
        x, steps = packed(self._first), self.rules.steps or _FIRST_STEPS[self.rules.integrator]
        sample = self._finite_sample(x, 0, steps)
        stop: StopReason | None = None if self.rules.max_iterations else "iteration_limit"
        anchor = self._first.control_points
        return DescentState(sample, History.empty(x), 0, steps, anchor, stop_reason=stop)

    def step(self, state: DescentState) -> DescentState:
        state, reason = self._descend(state)
        if reason or (state.falls and state.iteration % WINDOW == 0):
            state, reason = self._review(state, reason)
        if reason is None and state.iteration >= self.rules.max_iterations:
            state, reason = self._moved_to(state, len(self._levels) - 1), "iteration_limit"
        return replace(state, stop_reason=reason)

    def status(self, state: DescentState) -> Status:
        value = state.sample.value * self.objective.problem.width**2
        left = 0 if state.stop_reason else self._left(state)
        later = sum(level.cost for level in self._levels[state.level + 1 :]) * TYPICAL_ITERATIONS
        to_come = left * self._levels[state.level].cost + later
        return Status(state.iteration, value, left, state.work / max(state.work + to_come, 1))

    def parameters(self, x: Array) -> Parameters:
        """Views of one packed vector, or of several along a first axis."""
        parts, start = [], 0
        for like in self._first:
            parts.append(x[..., start : start + like.size].reshape(*x.shape[:-1], *like.shape))
            start += like.size
        return Parameters(*parts)

    def integration_error(self, state: DescentState) -> float:
        level = self._levels[0]
        parameters = level.restrict(self.parameters(state.sample.x))
        return level.objective.integration_error(parameters, self._scheme(state.steps))

    def _descend(self, state: DescentState) -> tuple[DescentState, StopReason | None]:
        """One line search. If it fails, the next tries again with no history."""
        direction = self._direction(state)
        move, found, trials = self._largest_move(state, direction), None, 0
        if move > 0:
            scale = 1 if len(state.history) else _FIRST_MOVE / move
            found, trials = line_search(
                lambda x: self.sample(x, state.level, state.steps),
                state.sample,
                direction * scale,
                _LONGEST_MOVE / (move * scale),
            )
        state = replace(state, evaluations=state.evaluations + trials)
        if found is None:
            expected = -float(state.sample.gradient @ direction) / 2
            value, floor = state.sample.value, self.objective.rounding + _NEGLIGIBLE
            if min(expected, value) <= self.rules.tolerance * value + floor:
                return state, "converged"
            if not len(state.history):
                return state, "stalled"
            return replace(state, history=History.empty(state.sample.x), falls=()), None
        fall = (state.sample.value - found.value) / (found.value + _NEGLIGIBLE)
        state = replace(
            state,
            sample=found,
            history=state.history.after(state.sample, found),
            falls=(*state.falls, fall)[-WINDOW:],
            iteration=state.iteration + 1,
            work=state.work + self._levels[state.level].cost,
        )
        flat = len(state.falls) == WINDOW and np.mean(state.falls) < self._tolerance(state)
        return state, "converged" if flat or found.value < self.objective.rounding else None

    def _review(
        self, state: DescentState, reason: StopReason | None
    ) -> tuple[DescentState, StopReason | None]:
        """Follow the control points, add time steps if needed, and leave a finished level."""
        state = replace(state, anchor=self.parameters(state.sample.x).control_points)
        steps = self.steps_needed(state)
        level, last = state.level, len(self._levels) - 1
        if level < last and not reason:
            state, reason = self._against_finer(state)
        level = min(level + bool(reason), last)
        if (level, steps) == (state.level, state.steps):
            return state, reason
        return self._moved_to(state, level, steps), None

    def _against_finer(self, state: DescentState) -> tuple[DescentState, StopReason | None]:
        """A coarse level is finished once it fits its own coarseness, or has had its share."""
        if state.iteration >= self.rules.max_iterations // 2 - WINDOW // 2:
            return state, "iteration_limit"
        now = state.sample.value, self.sample(state.sample.x, state.level + 1, state.steps).value
        coarse, finer = np.subtract(state.reviewed, now) if state.reviewed else (0, 0)
        state = replace(state, reviewed=now, evaluations=state.evaluations + 1)
        return state, None if finer >= coarse / 2 else "converged"

    def _moved_to(self, state: DescentState, level: int, steps: int | None = None) -> DescentState:
        steps = steps or state.steps
        if (level, steps) == (state.level, state.steps):
            return state
        return replace(
            state,
            sample=self._finite_sample(state.sample.x, level, steps),
            level=level,
            reviewed=(),
            steps=steps,
            falls=state.falls if level == state.level else (),
            level_began=state.level_began if level == state.level else state.iteration,
            evaluations=state.evaluations + 1,
        )

    def steps_needed(self, state: DescentState) -> int:
        if self.rules.steps or self.rules.integrator == "euler":
            return state.steps
        excess = self.integration_error(state) / INTEGRATION_ERROR
        if excess <= 1:
            return state.steps
        return min(math.ceil(state.steps * min(2, excess**0.5)), _MOST_STEPS)

    def _direction(self, state: DescentState) -> Array:
        if self._inverse is None or self._inverse[0] is not state.anchor:
            self._inverse = state.anchor, KernelInverse(state.anchor)
        at, inverse = self.parameters(state.sample.x), self._inverse[1]

        def smooth(rows: Array) -> Array:
            return packed(self.precondition(at, inverse, self.parameters(rows)))

        return state.history.direction(state.sample.gradient, smooth)

    def _largest_move(self, state: DescentState, direction: Array) -> float:
        """Roughly how far a whole step along `direction` takes any point."""
        template, control_points, momenta, _ = self.parameters(direction)
        velocity = rate(start_of(state.anchor, momenta, state.anchor[:, :0])).phase[:, 0]
        moves = [each.reshape(-1) for each in (template, control_points, velocity)]
        return float(abs(namespace(direction).concatenate(moves)).max())

    def _scheme(self, steps: int) -> Scheme:
        return Scheme(self.rules.integrator, steps)

    def sample(self, x: Array, level: int, steps: int) -> Sample:
        terms, gradient = self._levels[level].evaluate(self.parameters(x), self._scheme(steps))
        problem = self.objective.problem
        if not problem.move_template:
            gradient.template[...] = gradient.intensities[...] = 0
        if not problem.move_control_points:
            gradient.control_points[...] = 0
        return Sample(x, to_host(terms), packed(gradient))

    def _finite_sample(self, x: Array, level: int, steps: int) -> Sample:
        sample = self.sample(x, level, steps)
        if not math.isfinite(sample.value + float(sample.gradient @ sample.gradient)):
            raise FitError(
                "The objective is not a finite number. A width or the noise is far too small or "
                "too large for the data's units: leave them out to have them suggested."
            )
        return sample

    def _tolerance(self, state: DescentState) -> float:
        coarse = state.level < len(self._levels) - 1
        return max(self.rules.tolerance, _COARSE_TOLERANCE * coarse)

    def _left(self, state: DescentState) -> float:
        """Iterations at this level. Falls shrink about as the inverse square of the iteration."""
        done = state.iteration - state.level_began
        left = float(TYPICAL_ITERATIONS - done)
        if done >= 2 * WINDOW and state.falls:
            excess = float(np.mean(state.falls)) / self._tolerance(state)
            left = (done + WINDOW) * (max(excess, 1) ** 0.5 - 1)
        return max(1, min(left, self.rules.max_iterations - state.iteration))


def packed(parameters: Parameters) -> Array:
    several = parameters.template.shape[:-2]
    parts = [part.reshape(*several, math.prod(part.shape[len(several) :])) for part in parameters]
    return namespace(parts[0]).concatenate(parts, axis=-1)
