"""Gaussian pair sums on whichever device holds the tables. No matrix of pairs is ever formed.

A table is (batch, vector, axis, point), with positions in kernel widths as its first vector. A
batch of one is shared by all. Sums come back as (batch, term, axis, point).
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from compute.kernels import cuda
from compute.kernels.arrays import Array, namespace
from compute.kernels.formulas import Formula, Layout

FAR = 1e9
"""Where to put the weightless points that pad a table."""


def table(*vectors: Array) -> Array:
    """Stack (batch, axis, point) arrays, positions first."""
    return namespace(vectors[0]).concatenate([vector[:, None] for vector in vectors], axis=1)


def reach(dtype: np.dtype, cancelling: bool) -> float:
    """The distance, in widths, beyond which the CPU skips a pair.

    Momenta can be large and nearly cancel, so sums over them drop only what rounding would
    (1e-7 of a term in float32). Sums over cells can drop 5e-6.
    """
    return 6.0 if dtype == np.float64 else 4.0 if cancelling else 3.5


@cache
def _cpu() -> Callable[..., tuple[Array, Array]]:
    """Loaded on use: Numba takes half a second to import."""
    from compute.kernels.cpu import sums

    return sums


def _prepared(rows: Array, columns: Array) -> tuple[Layout, Array, Array]:
    if rows.dtype != columns.dtype or rows.shape[2] != columns.shape[2]:
        raise TypeError("rows and columns must share their precision and dimension")
    if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
        raise TypeError("rows and columns must share their batch, unless one is a batch of one")
    xp, layout = namespace(rows), Layout(rows.shape[1], *columns.shape[1:3], rows.dtype)  # type: ignore[call-arg]
    return layout, xp.ascontiguousarray(rows), xp.ascontiguousarray(columns)


def pair_sum(formula: Formula, rows: Array, columns: Array, *, cancelling: bool = True) -> Array:
    """For each row, the sum of `formula` over the columns."""
    layout, rows, columns = _prepared(rows, columns)
    if namespace(rows) is not np:
        return cuda.pair_sum(formula, layout, rows, columns)
    return _cpu()(formula, None, layout, rows, columns, reach(rows.dtype, cancelling))[0]


def mutual_sums(
    forward: Formula, backward: Formula, rows: Array, columns: Array
) -> tuple[Array, Array]:
    """`pair_sum(forward, rows, columns)` and `pair_sum(backward, columns, rows)` together."""
    if namespace(rows) is not np:
        return pair_sum(forward, rows, columns), pair_sum(backward, columns, rows)
    return _cpu()(forward, backward, *_prepared(rows, columns), reach(rows.dtype, True))


def self_sum(formula: Formula, points: Array, *, cancelling: bool = True) -> Array:
    """`pair_sum(formula, points, points)`. The CPU visits each pair once."""
    if namespace(points) is not np:
        return pair_sum(formula, points, points)
    distance = reach(points.dtype, cancelling)
    later, earlier = _cpu()(formula, formula, *_prepared(points, points), distance, triangle=True)
    later += earlier
    return later
