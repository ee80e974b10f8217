"""How long work reports on itself, and the one loop that drives every solver."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from compute.checkpoints import next_checkpoint


@dataclass(frozen=True)
class Progress:
    """A snapshot of running work. A solver's snapshots carry its iteration and objective."""

    stage: str
    fraction: float | None = None
    seconds: float | None = None
    seconds_left: float | None = None
    iteration: int | None = None
    objective: float | None = None


Observer = Callable[[Progress], None]
"""Called from the thread that started the work. To cancel the work, raise from it."""


def unobserved(progress: Progress) -> None:
    """The observer of work that nobody watches."""


def reporting(progress: Progress, observe: Observer) -> Observer:
    """For a part of some work: whatever it reports, `observe` is told where the whole stands."""
    return lambda _: observe(progress)


@dataclass(frozen=True)
class Status:
    """Where a solver's state stands. `iterations_left` is an estimate, and 0 once it is done."""

    iteration: int
    objective: float
    iterations_left: float
    fraction: float | None = None
    """The share of the work that is done, where iterations differ in cost."""


State = TypeVar("State")


class Solver(Protocol[State]):
    """Long work as a step from one state to the next."""

    def start(self) -> State: ...

    def step(self, state: State) -> State: ...

    def status(self, state: State) -> Status: ...


@dataclass(frozen=True)
class Solution(Generic[State]):
    state: State
    seconds: float
    trace: list[tuple[float, float]]
    """(seconds since the start, objective), one per iteration."""


def drive(
    solver: Solver[State], stage: str, observe: Observer = unobserved, began: float | None = None
) -> Solution[State]:
    """Step `solver` until it has no iterations left, reporting after each.

    `began` is the `perf_counter` time at which the solver's set-up started, so that it counts too.
    Inside `checkpointing`, it goes on from the last state saved.
    """
    began = began or time.perf_counter()
    observe(Progress(stage))
    state, checkpoint = solver.start(), next_checkpoint()
    trace: list[tuple[float, float]] = []
    if checkpoint:
        state, saved = checkpoint.restore((state, trace))
        trace = [(seconds, objective) for seconds, objective in saved]
    spent = trace[-1][0] if trace else 0
    began, started, status = began - spent, time.perf_counter() - spent, solver.status(state)
    while status.iterations_left > 0:
        before, state = status.iteration, solver.step(state)
        status, now = solver.status(state), time.perf_counter()
        done, left = status.iteration, status.iterations_left
        if done > before:
            trace.append((now - began, status.objective))
            fraction = status.fraction or done / (done + left)
            seconds_left = (now - started) * (1 - fraction) / fraction
            observe(Progress(stage, fraction, now - began, seconds_left, done, status.objective))
        if checkpoint:
            checkpoint.offer((state, trace), last=not left)
    return Solution(state, time.perf_counter() - began, trace)
