"""A formula applied to every point of some tables, in one pass on whichever device holds them.

As array code it would be dozens of passes: as many launches on a card, and on the CPU as many
turns at the interpreter lock. The formula is given one point's fields from each table, as arrays
of scalars, and may use + - * / and ** 0.5.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np

from compute.kernels import cuda
from compute.kernels.arrays import Array, namespace
from compute.kernels.formulas import Pointwise


@cache
def _answer_shape(loop: Pointwise) -> tuple[int, ...]:
    return loop.traced(lambda *_: 1.0).shape


def each_point(formula: Callable[..., Any], tables: Sequence[Array], *constants: Hashable) -> Array:
    """Tables and the answer are (batch, *fields, point). A batch of one is shared by all."""
    xp, dtype, count = namespace(tables[0]), tables[0].dtype, tables[0].shape[-1]
    batch = max(map(len, tables))
    if any((t.dtype, t.shape[-1]) != (dtype, count) or len(t) not in (1, batch) for t in tables):
        raise TypeError("tables must share their precision, points and batch")
    loop = Pointwise(formula, tuple(each.shape[1:-1] for each in tables), constants, dtype)
    out = xp.empty((batch, *_answer_shape(loop), count), dtype)
    strides = [each[0].size * (len(each) > 1) for each in tables]
    if out.size:
        run = _cpu() if xp is np else cuda.each_point
        run(loop, out, list(map(xp.ascontiguousarray, tables)), strides)
    return out


@cache
def _cpu() -> Callable[..., None]:
    """Loaded on use: Numba takes half a second to import."""
    from compute.kernels.pointwise_cpu import each_point

    return each_point
