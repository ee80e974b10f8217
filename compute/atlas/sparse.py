"""Sparse momenta by FISTA (Beck and Teboulle, 2009), with backtracking and restarts.

    by subject   gamma sum_s sum_k |alpha_sk|
    grouped      gamma sqrt(subjects) sum_k |alpha_.k|,    which is the same where all are as long

The momenta take plain gradient steps and are then shrunk, which is valid only in these coordinates.
The template and the control points move in the same steps, preconditioned. The penalty is
indifferent to sharing a momentum among points that coincide, so points that meet are merged.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from compute.atlas.descent import WINDOW, Descent, DescentState, StopReason, packed
from compute.atlas.lbfgs import Sample
from compute.kernels.arrays import Array, namespace, to_host
from compute.progress import Status

_GROWTH, _TRIALS = 1.15, 30
_MEETING = 0.3
"""In deformation widths."""
_STRICTER = 0.05
"""FISTA's steps are shorter than those of L-BFGS, so it stops at this share of the tolerance."""


@dataclass(frozen=True)
class Penalty:
    gamma: float
    """In the frame."""
    grouped: bool = True

    def sizes(self, momenta: Array) -> Array:
        """The length of each vector, or its root mean square over the subjects."""
        squares = (momenta * momenta).sum(axis=1, keepdims=True)
        return (squares.mean(axis=0, keepdims=True) if self.grouped else squares) ** 0.5

    def by_subject(self, momenta: Array) -> Array:
        each = self.gamma * self.sizes(momenta).sum(axis=(1, 2), dtype=np.float64)
        return namespace(momenta).broadcast_to(each, len(momenta))

    def shrunk(self, momenta: Array, step: float) -> Array:
        threshold = self.gamma * step
        return momenta * (
            1 - threshold / namespace(momenta).maximum(self.sizes(momenta), threshold)
        )


@dataclass(frozen=True, eq=False)
class SparseState:
    best: DescentState
    """Its sample's regularity includes the penalty, and its gradient does not."""
    previous: Array
    length: float
    run: int = 0
    """Iterations since the last restart."""


class SparseDescent:
    """Goes on from where a smooth descent has stopped.

    The penalty shortens all momenta, which blurs a template that moves. Once it is blurred no point
    is worth keeping, and the last ones go all at once. A held template loses them one by one.

    Where a `refit` follows, this only chooses the points, and holds the template. Unless there are
    images, it also compares coarse meshes, and leaves its last merges for the refit to settle.
    """

    def __init__(
        self, descent: Descent, smooth: DescentState, penalty: Penalty, refit: bool
    ) -> None:
        self._descent, self._smooth, self._penalty, self._refit = descent, smooth, penalty, refit
        self._rough = refit and not descent.objective.problem.images

    def start(self) -> SparseState:
        smooth, more = self._smooth, self._descent.rules.max_iterations > self._smooth.iteration
        stop: StopReason | None = None if more else "iteration_limit"
        best = replace(smooth, level=0 if self._rough else smooth.level, falls=(), stop_reason=stop)
        sample = self._sample(best, x := smooth.sample.x)
        return SparseState(replace(best, sample=sample, evaluations=best.evaluations + 1), x, 1.0)

    def step(self, state: SparseState) -> SparseState:
        best, rules = state.best, self._descent.rules
        x, inertia = best.sample.x, max(state.run - 1, 0) / (state.run + 2)
        ahead = self._sample(best, x + inertia * (x - state.previous)) if inertia else best.sample
        found, length, trials = self._shrinking_step(best, ahead, state.length * _GROWTH)
        best = replace(best, evaluations=best.evaluations + trials + bool(inertia))
        if found is None or not found.value < best.sample.value:
            stop: StopReason | None = None if inertia else "converged" if found else "stalled"
            return replace(state, best=replace(best, stop_reason=stop), run=0)
        falls = (*best.falls, 1 - found.value / best.sample.value)[-WINDOW:]
        best = replace(best, sample=found, falls=falls, iteration=best.iteration + 1)
        if len(falls) == WINDOW and np.mean(falls) < _STRICTER * rules.tolerance:
            best = replace(best, stop_reason="converged")
        elif best.iteration >= rules.max_iterations:
            best = replace(best, stop_reason="iteration_limit")
        if best.iteration % WINDOW == 0 or best.stop_reason:
            best = self._with_enough_steps(best)
            if (merged := self._merged(best)) is not best:
                return SparseState(merged, merged.sample.x, length)
        return SparseState(best, x, length, state.run + 1)

    def status(self, state: SparseState) -> Status:
        best, rules = state.best, self._descent.rules
        done = best.iteration - self._smooth.iteration
        excess = np.mean(best.falls or [1]) / (_STRICTER * rules.tolerance)
        left = 0 if best.stop_reason else min(max(done * (excess**0.5 - 1), WINDOW), 20 * WINDOW)
        return Status(done, best.sample.value * self._descent.objective.problem.width**2, left)

    def _shrinking_step(
        self, best: DescentState, start: Sample, length: float
    ) -> tuple[Sample | None, float, int]:
        """Halve the length until the smooth part lies under its quadratic model."""
        parameters = self._descent.parameters
        at, slope = parameters(start.x), parameters(start.gradient)
        direction = packed(self._descent.precondition.apart(at, parameters(start.gradient[None])))[
            0
        ]
        parts = parameters(direction)
        for held in [parts.momenta, *[parts.template, parts.intensities] * self._refit]:
            held[...] = 0
        others, before = float(start.gradient @ direction), self._smooth_value(start)
        for trial in range(1, _TRIALS + 1):
            x = start.x - length * direction
            momenta = self._penalty.shrunk(at.momenta - length * slope.momenta, length)
            parameters(x).momenta[...], move = momenta, momenta - at.momenta
            model = (
                float((move * (slope.momenta + move / (2 * length))).sum()) - length * others / 2
            )
            found = self._sample(best, x)
            if self._smooth_value(found) <= before + model + 1e-6 * before:
                return found, length, trial
            length /= 2 if trial < 3 else 4
        return None, length, _TRIALS

    def _merged(self, best: DescentState) -> DescentState:
        from scipy.spatial import KDTree

        if not self._descent.objective.problem.move_control_points:
            return best
        x = to_host(best.sample.x).copy()
        _, places, momenta, _ = self._descent.parameters(x)
        sizes = Penalty(1).sizes(momenta).ravel()
        active = np.flatnonzero(sizes)
        pairs = active[KDTree(places.T[active]).query_pairs(_MEETING, output_type="ndarray")]
        if not len(pairs):
            return best
        for a, b in sorted(pairs.tolist()):
            if sizes[a] and sizes[b]:
                places[:, a] = np.average(places[:, [a, b]], axis=1, weights=sizes[[a, b]])
                momenta[..., a] += momenta[..., b]
                sizes[a] += sizes[b]
                momenta[..., b] = sizes[b] = 0
        sample = self._sample(best, namespace(best.sample.x).asarray(x))
        stop = best.stop_reason if self._rough or best.stop_reason == "iteration_limit" else None
        return replace(best, sample=sample, evaluations=best.evaluations + 1, stop_reason=stop)

    def _with_enough_steps(self, best: DescentState) -> DescentState:
        if (steps := self._descent.steps_needed(best)) == best.steps:
            return best
        best = replace(best, steps=steps, evaluations=best.evaluations + 1)
        return replace(best, sample=self._sample(best, best.sample.x))

    def _sample(self, like: DescentState, x: Array) -> Sample:
        return self._penalised(self._descent.sample(x, like.level, like.steps))

    def _penalised(self, sample: Sample) -> Sample:
        terms = sample.terms.copy()
        terms[:, -1] += self._penalties(sample)
        return sample._replace(terms=terms)

    def _smooth_value(self, sample: Sample) -> float:
        value = sample.value - float(self._penalties(sample).sum())
        return value if math.isfinite(value) else math.inf

    def _penalties(self, sample: Sample) -> np.ndarray:
        return to_host(self._penalty.by_subject(self._descent.parameters(sample.x).momenta))


def emptying_gamma(descent: Descent, smooth: DescentState, grouped: bool) -> float:
    """The least gamma, in the frame, at which no momentum would leave zero for this template."""
    x = smooth.sample.x.copy()
    descent.parameters(x).momenta[...] = 0
    gradient = descent.sample(x, smooth.level, smooth.steps).gradient
    return float(Penalty(1, grouped).sizes(descent.parameters(gradient).momenta).max())
