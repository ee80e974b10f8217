"""The pair formulas. Each is written once, here, and traced into CPU and CUDA code.

    out_i = sum_j formula(k, offset, row_i, column_j),    offset = x_i - y_j,    k = exp(-|offset|²)

Lengths are in kernel widths. `row` and `column` are the vectors that the two points carry. A
formula returns a tuple of vectors, all zero when the column's vectors are, so padding is harmless.
"""

import math
from collections.abc import Callable, Hashable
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


def current(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradients of sum_ij k a_i.b_j in a_i and, times -2, in x_i."""
    return column[0] * k, offset * (k * (row[0] @ column[0]))


def varifold(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradients of sum_ij k (a_i.b_j)² in a_i, times 2, and in x_i, times -2."""
    alignment = row[0] @ column[0]
    weight = k * alignment
    return column[0] * weight, offset * (weight * alignment)


def hamilton(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The rates of c_i and alpha_i, when rows and columns carry momenta."""
    velocity, half_force = current(k, offset, row, column)
    return velocity, half_force * 2


def flow_adjoint(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradient of sum_ij k a_i.b_j in x_i."""
    return (offset * (k * (row[0] @ column[0]) * -2),)


def control_adjoint(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """The gradients of sum_ij k a_i.b_j in x_i and in a_i."""
    return flow_adjoint(k, offset, row, column) + convolution(k, offset, row, column)


def geodesic_adjoint(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """Hamilton's equations, pulled back to c_i and to alpha_i.

    A point carries its momentum, and the cotangents of c' and of alpha'.
    """
    (alpha_i, moving_i, turning_i), (alpha_j, moving_j, turning_j) = row, column
    spread = turning_i - turning_j
    agreement, stretch = alpha_i @ alpha_j, (spread @ offset) * 2
    work = moving_i @ alpha_j + moving_j @ alpha_i + agreement * stretch
    return (spread * agreement - offset * work) * (k * 2), (moving_j + alpha_j * stretch) * k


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


class Pointwise(NamedTuple):
    """A formula of one point, with what a generated loop must know of its tables."""

    formula: Callable[..., Any]
    fields: tuple[tuple[int, ...], ...]
    """The shape of a point's fields in each table."""
    constants: tuple[Hashable, ...]
    dtype: np.dtype

    def traced(self, scalar: Callable[[int, int], Scalar]) -> Vectors:
        """The formula's answer, when `scalar(table, field)` stands for each number it is given."""
        given = (
            np.array([scalar(table, field) for field in range(math.prod(shape))]).reshape(shape)
            for table, shape in enumerate(self.fields)
        )
        return np.array(self.formula(*given, *self.constants))
