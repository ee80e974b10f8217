"""The CPU's worker threads. Compiled loops release the interpreter lock, so plain threads scale."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_team: ContextVar[tuple[int, ThreadPoolExecutor] | None] = ContextVar("team", default=None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Share work among `count` threads, by default one per core. Outside this, there is one."""
    count = count or available_cores()
    _keep_freed_memory()
    with ThreadPoolExecutor(count) as pool, threadpool_limits(1, "blas"):
        token = _team.set((count, pool))
        try:
            yield
        finally:
            _team.reset(token)


def _keep_freed_memory() -> None:
    """glibc keeps freed blocks up to the size of the largest it has seen, if under 32 MiB.

    Otherwise each evaluation's grids go back to the system and are faulted in again, which takes
    a quarter of the time and makes the threads wait for each other. See mallopt(3).
    """
    np.empty(31 << 20, np.uint8)


def thread_count() -> int:
    """How many threads the caller may use: one when it is itself a share of some work."""
    team = _team.get()
    return team[0] if team else 1


def parallel_map(work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """`work` on every item, in order. The calling thread takes part."""
    team = _team.get()
    if team is None or team[0] == 1 or len(items) < 2:
        return [work(item) for item in items]
    count, pool = team
    waiting, answers = enumerate(items), dict[int, Answer]()

    @np.errstate(**np.geterr())  # NumPy keeps it in the context, which each share starts afresh
    def take_turns() -> None:
        for place, item in waiting:
            answers[place] = work(item)

    helpers = [pool.submit(take_turns) for _ in range(min(count, len(items)) - 1)]
    try:
        Context().run(take_turns)
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [answers[place] for place in range(len(items))]
