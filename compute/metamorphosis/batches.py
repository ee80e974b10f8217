"""Batches of small dense problems, cut to fit the CPU's cache or a card's memory."""

from collections.abc import Callable

import numpy as np

from compute.kernels.arrays import Array, namespace
from compute.kernels.threads import parallel_map, thread_count

_CPU_NUMBERS, _CARD_NUMBERS = 150_000, 30_000_000


def in_batches(work: Callable[..., tuple[Array, ...]], size: int, *inputs: Array) -> list[Array]:
    """`work` on the rows of the inputs, each of which needs arrays of about `size` numbers."""
    xp, count = namespace(inputs[0]), len(inputs[0])
    rows = max(1, (_CPU_NUMBERS if xp is np else _CARD_NUMBERS) // size)
    shares = [[each[start : start + rows] for each in inputs] for start in range(0, count, rows)]
    if xp is np and thread_count() > 1:
        answers = parallel_map(lambda share: work(*share), shares)
    else:
        answers = [work(*share) for share in shares]
    return [xp.concatenate(parts) for parts in zip(*answers, strict=True)]
