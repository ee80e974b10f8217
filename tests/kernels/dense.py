"""Pair sums the slow way, in float64, and seeded tables to sum."""

import numpy as np

from compute.attachment.comparisons import _tensor_varifold
from compute.kernels import formulas

TOLERANCE = {np.float32: 3e-6, np.float64: 1e-13}


def _dot(a, b):
    return (a * b).sum(axis=1, keepdims=True)


def _geodesic_adjoint(offset, a, b):
    spread = 2 * (a[2] - b[2])
    work = _dot(a[1], b[0]) + _dot(b[1], a[0]) + _dot(a[0], b[0]) * _dot(spread, offset)
    return spread * _dot(a[0], b[0]) - 2 * offset * work, b[1] + b[0] * _dot(spread, offset)


def _tensor(offset, a, b):
    pulled = np.concatenate([_dot(line, a[0]) for line in b], axis=1)
    return pulled, offset * _dot(pulled, a[0])


_TERMS = {
    formulas.convolution: lambda offset, a, b: [b[0]],
    formulas.flow_adjoint: lambda offset, a, b: [-2 * offset * _dot(a[0], b[0])],
    formulas.control_adjoint: lambda offset, a, b: [-2 * offset * _dot(a[0], b[0]), b[0]],
    formulas.hamilton: lambda offset, a, b: [b[0], 2 * offset * _dot(a[0], b[0])],
    formulas.current: lambda offset, a, b: [b[0], offset * _dot(a[0], b[0])],
    formulas.varifold: lambda offset, a, b: [
        b[0] * _dot(a[0], b[0]),
        offset * _dot(a[0], b[0]) ** 2,
    ],
    formulas.geodesic_adjoint: _geodesic_adjoint,
    _tensor_varifold: _tensor,
}
FORMULAS = list(_TERMS)


def vectors_of(formula, dimension):
    """How many vectors a row and a column carry, the position included."""
    unusual = {
        formulas.convolution: (1, 2),
        formulas.geodesic_adjoint: (4, 4),
        _tensor_varifold: (2, 1 + dimension),
    }
    return unusual.get(formula, (2, 2))


def dense_sum(formula, rows, columns):
    x, *a = np.moveaxis(rows.astype(float), 1, 0)[..., None]
    y, *b = np.moveaxis(columns.astype(float), 1, 0)[..., None, :]
    kernel = np.exp(-_dot(x - y, x - y))
    return np.stack([(kernel * term).sum(axis=-1) for term in _TERMS[formula](x - y, a, b)], axis=1)


def random_table(rng, batch, vectors, dimension, count, dtype, spread=1.0):
    table = rng.normal(size=(batch, vectors, dimension, count))
    table[:, 0] *= spread
    return table.astype(dtype)


def assert_sums_agree(found, expected, dtype):
    """Errors count against the largest sum, or against one term when every pair is far apart."""
    assert (found.shape, found.dtype) == (expected.shape, dtype)
    scale = max(np.abs(expected).max(), 10)
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE[dtype] * scale)
