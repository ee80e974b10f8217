"""Geodesic shooting, and the exact adjoint of its discrete steps.

    H = 1/2 sum_ij k(c_i, c_j) alpha_i.alpha_j
    c' = dH/dalpha,    alpha' = -dH/dc,    x' = sum_j k(x, c_j) alpha_j,    t in [0, 1]

Lengths are in deformation widths, and subjects are the batch.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from compute.kernels import formulas
from compute.kernels.arrays import Array, namespace
from compute.kernels.sums import mutual_sums, pair_sum, self_sum

Integrator = Literal["euler", "midpoint"]


class Scheme(NamedTuple):
    integrator: Integrator
    steps: int


class State(NamedTuple):
    """A point of the flow. Rates of change and cotangents have the same form."""

    phase: Array  # (batch, 2, axis, control point): positions c, then momenta alpha
    points: Array  # (batch, 1, axis, point)

    def plus(self, factor: float, other: "State") -> "State":
        return State(self.phase + factor * other.phase, self.points + factor * other.points)


class Step(NamedTuple):
    """The states at which a step measured the rate, which its adjoint needs, and its end."""

    stages: tuple[State, ...]
    end: State


def rate(state: State) -> State:
    phase = self_sum(formulas.hamilton, state.phase)
    if not state.points.size:
        return State(phase, state.points)
    return State(phase, pair_sum(formulas.convolution, state.points, state.phase))


def rate_adjoint(state: State, cotangent: State) -> State:
    """The gradient of <cotangent, rate(state)> in the state."""
    xp = namespace(state.phase)
    carried = xp.concatenate([state.phase, cotangent.phase], axis=1)
    phase = self_sum(formulas.geodesic_adjoint, carried)
    if not state.points.size:
        return State(phase, state.points)
    pulled = xp.concatenate([state.points, cotangent.points], axis=1)
    adjoints = formulas.flow_adjoint, formulas.control_adjoint
    points, control = mutual_sums(*adjoints, pulled, state.phase)
    return State(phase + control, points)


def shoot(state: State, scheme: Scheme) -> Iterator[Step]:
    h = 1 / scheme.steps
    for _ in range(scheme.steps):
        halfway = () if scheme.integrator == "euler" else (state.plus(h / 2, rate(state)),)
        stages = (state, *halfway)
        state = state.plus(h, rate(stages[-1]))
        yield Step(stages, state)


def end_of(state: State, scheme: Scheme) -> State:
    for step in shoot(state, scheme):
        state = step.end
    return state


def pull_back(steps: list[Step], cotangent: State) -> State:
    """Carry a gradient in the last step's end back to the first step's start."""
    h = 1 / len(steps)
    for step in reversed(steps):
        late = rate_adjoint(step.stages[-1], cotangent)
        cotangent = cotangent.plus(h, late)
        if len(step.stages) == 2:
            cotangent = cotangent.plus(h * h / 2, rate_adjoint(step.stages[0], late))
    return cotangent


def squared_norm(phase: Array) -> tuple[Array, Array]:
    """Each subject's alpha K alpha = 2H, in float64, and its gradient in the phase."""
    xp, sums = namespace(phase), self_sum(formulas.hamilton, phase)
    norm = (phase[:, 1] * sums[:, 0]).sum(axis=(1, 2), dtype=xp.float64)
    return norm, 2 * xp.stack([-sums[:, 1], sums[:, 0]], axis=1)


def start_of(control_points: Array, momenta: Array, points: Array) -> State:
    """From shared (axis, point) positions and (subject, axis, point) momenta."""
    xp = namespace(momenta)
    phase = xp.stack([xp.broadcast_to(control_points, momenta.shape), momenta], axis=1)
    return carrying(phase, points)


def carrying(phase: Array, points: Array) -> State:
    return State(phase, namespace(phase).broadcast_to(points, (len(phase), 1, *points.shape)))
