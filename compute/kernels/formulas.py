"""The pair formulas. Each is written once, here, and traced into CPU and CUDA code.

    out_i = sum_j formula(k, offset, row_i, column_j),    offset = x_i - y_j,    k = exp(-|offset|²)

Lengths are in kernel widths. `row` and `column` are the vectors that the two points carry. A
formula returns a tuple of vectors, all zero when the column's vectors are, so padding is harmless.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Scalar = Any
"""A number, a set of vector lanes or a SymPy expression."""
Vectors = NDArray[Any]
Terms = tuple[Vectors, ...]
Formula = Callable[[Scalar, Vectors, Vectors, Vectors], Terms]


def convolution(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The velocity at x_i, when the columns carry momenta."""
    return (column[0] * k,)


def flow_adjoint(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """Times -2, the gradient of sum_ij k a_i.b_j in x_i."""
    return (offset * (k * (row[0] @ column[0])),)


def current(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradients of sum_ij k a_i.b_j in a_i and, times -2, in x_i.

    With momenta for a and b these are also the two halves of Hamilton's equations.
    """
    return convolution(k, offset, row, column) + flow_adjoint(k, offset, row, column)


def varifold(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradients of sum_ij k (a_i.b_j)² in a_i, times 2, and in x_i, times -2."""
    alignment = row[0] @ column[0]
    weight = k * alignment
    return column[0] * weight, offset * (weight * alignment)


def geodesic_adjoint(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """Hamilton's equations, pulled back to c_i (times 2) and to alpha_i.

    A point carries its momentum, the cotangent of c' and twice the cotangent of alpha'.
    """
    (alpha_i, moving_i, turning_i), (alpha_j, moving_j, turning_j) = row, column
    spread = turning_i - turning_j
    agreement, stretch = alpha_i @ alpha_j, spread @ offset
    work = moving_i @ alpha_j + moving_j @ alpha_i + agreement * stretch
    return (spread * (agreement * 0.5) - offset * work) * k, (moving_j + alpha_j * stretch) * k


class Layout(NamedTuple):
    """What a generated loop must know of its tables. A table's first vector is the position."""

    row_vectors: int
    column_vectors: int
    dimension: int
    dtype: np.dtype

    def transposed(self) -> "Layout":
        return self._replace(row_vectors=self.column_vectors, column_vectors=self.row_vectors)


@cache
def count_terms(formula: Formula, layout: Layout) -> int:
    row = np.zeros((layout.row_vectors, layout.dimension))
    column = np.zeros((layout.column_vectors, layout.dimension))
    return len(formula(0.0, row[0], row[1:], column[1:]))
