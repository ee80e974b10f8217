"""Three numbers as a tuple, which compiled loops keep in registers."""

from numba import njit
from numpy.typing import NDArray

Vector = tuple[float, float, float]


@njit(nogil=True, cache=True)
def row_of(array: NDArray, row: int) -> Vector:
    return (array[row, 0], array[row, 1], array[row, 2])


@njit(nogil=True, cache=True)
def minus(u: Vector, v: Vector) -> Vector:
    return (u[0] - v[0], u[1] - v[1], u[2] - v[2])


@njit(nogil=True, cache=True)
def times(factor: float, v: Vector) -> Vector:
    return (factor * v[0], factor * v[1], factor * v[2])


@njit(nogil=True, cache=True)
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@njit(nogil=True, cache=True)
def cross(u: Vector, v: Vector) -> Vector:
    return (u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0])
