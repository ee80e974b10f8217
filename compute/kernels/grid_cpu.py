"""Spreading, convolving and reading a 3D grid on the CPU.

A point's four nodes along the last axis lie side by side with their channels. That row is one
vector operand, which Numba would not find by itself, so two small intrinsics spell it out.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from compute.kernels.cpu import Floats, compiled
from compute.kernels.grid import spline

_spline = njit(inline="always", error_model="numpy")(spline)
_FUSED = ("contract",)
_STRIP = 1024
TAPS_AT_ONCE = 5
"""So few that the compiler unrolls them and vectorises the loop around. Those after the middle tap
must be a multiple of this."""


class _Rows:
    """Emits the arithmetic on rows, for an intrinsic whose arguments are those of `_blend`."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        kinds, (_, row_at, _, at, stride, weights, _) = signature.args, values
        row, grid = (context.make_array(kinds[n])(context, builder, values[n]).data for n in (0, 2))
        vector = ir.VectorType(context.get_value_type(kinds[0].dtype), 4 * len(kinds[-1]))

        def address(base: ir.Value, place: ir.Value) -> ir.Value:
            return builder.bitcast(builder.gep(base, [place]), vector.as_pointer())

        def everywhere(number: ir.Value) -> ir.Value:
            first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
            zeros = ir.VectorType(ir.IntType(32), vector.count)(None)
            return builder.shuffle_vector(first, first, zeros)

        places = [builder.add(at, builder.mul(stride, stride.type(n))) for n in range(4)]
        self.builder, self.own = builder, address(row, row_at)
        self.four = [
            (address(grid, place), everywhere(builder.extract_value(weights, n)))
            for n, place in enumerate(places)
        ]

    def load(self, address: ir.Value) -> ir.Value:
        return self.builder.load(address, align=4)

    def plus_product(self, total: ir.Value | None, a: ir.Value, b: ir.Value) -> ir.Value:
        product = self.builder.fmul(a, b, flags=_FUSED)
        return product if total is None else self.builder.fadd(total, product, flags=_FUSED)


@intrinsic
def _blend(_typing, row, row_at, grid, at, stride, weights, channels):  # type: ignore[no-untyped-def]
    """row[row_at:] = sum_n weights[n] grid[at + n stride:]"""

    def emit(*arguments: Any) -> None:
        rows, total = _Rows(*arguments), None
        for address, weight in rows.four:
            total = rows.plus_product(total, weight, rows.load(address))
        rows.builder.store(total, rows.own, 4)

    return types.void(row, types.intp, grid, types.intp, types.intp, weights, channels), emit


@intrinsic
def _deal(_typing, row, row_at, grid, at, stride, weights, channels):  # type: ignore[no-untyped-def]
    """grid[at + n stride:] += weights[n] row[row_at:]"""

    def emit(*arguments: Any) -> None:
        rows = _Rows(*arguments)
        own = rows.load(rows.own)
        for address, weight in rows.four:
            rows.builder.store(rows.plus_product(rows.load(address), weight, own), address, 4)

    return types.void(row, types.intp, grid, types.intp, types.intp, weights, channels), emit


@njit(inline="always")
def _locate(place: Any, low: int, one: Any) -> Any:
    """Along one axis: the first of the four nodes, their weights, and the slopes of those."""
    floor = np.floor(place)
    weights, slopes = _spline(place - floor, one)
    return int(floor) - 1 - low, weights, slopes


@compiled
def spread(places: Floats, charges: Floats, low: Any, channels: Any, grid: Floats) -> None:
    count, one = len(channels), places.dtype.type(1)
    along_y = grid.shape[2] * count
    along_x, row = grid.shape[1] * along_y, np.empty(4 * count, grid.dtype)
    for point in range(places.shape[1]):
        i, in_x, _ = _locate(places[0, point], low[0], one)
        j, in_y, _ = _locate(places[1, point], low[1], one)
        k, in_z, _ = _locate(places[2, point], low[2], one)
        for node in range(4):
            for channel in range(count):
                row[node * count + channel] = in_z[node] * charges[channel, point]
        for node in range(4):
            at, x = (i + node) * along_x + j * along_y + k * count, in_x[node]
            weights = x * in_y[0], x * in_y[1], x * in_y[2], x * in_y[3]
            _deal(row, 0, grid, at, along_y, weights, channels)


@compiled
def read(
    places: Floats,
    charges: Floats,
    low: Any,
    channels: Any,
    grid: Floats,
    values: Floats,
    gradient: Floats,
    start: int,
    stop: int,
) -> None:
    count, one = len(channels), places.dtype.type(1)
    width, along_y = 4 * count, grid.shape[2] * count
    along_x, rows = grid.shape[1] * along_y, np.empty(11 * width, grid.dtype)
    level, tilted, middle, by_x, by_y = 0, 4 * width, 8 * width, 9 * width, 10 * width
    for point in range(np.uint64(start), np.uint64(stop)):
        i, in_x, slopes_x = _locate(places[0, point], low[0], one)
        j, in_y, slopes_y = _locate(places[1, point], low[1], one)
        k, in_z, slopes_z = _locate(places[2, point], low[2], one)
        for node in range(4):
            at = (i + node) * along_x + j * along_y + k * count
            _blend(rows, level + node * width, grid, at, along_y, in_y, channels)
            _blend(rows, tilted + node * width, grid, at, along_y, slopes_y, channels)
        _blend(rows, middle, rows, level, width, in_x, channels)
        _blend(rows, by_x, rows, level, width, slopes_x, channels)
        _blend(rows, by_y, rows, tilted, width, in_x, channels)
        x = y = z = one - one
        for channel in range(count):
            charge = charges[channel, point]
            values[channel, point] = _along_z(rows, middle + channel, count, in_z)
            x += charge * _along_z(rows, by_x + channel, count, in_z)
            y += charge * _along_z(rows, by_y + channel, count, in_z)
            z += charge * _along_z(rows, middle + channel, count, slopes_z)
        gradient[0, point], gradient[1, point], gradient[2, point] = x, y, z


@njit(inline="always")
def _along_z(rows: Floats, at: int, stride: int, weights: Any) -> Any:
    near = rows[at] * weights[0] + rows[at + stride] * weights[1]
    return near + (rows[at + 2 * stride] * weights[2] + rows[at + 3 * stride] * weights[3])


@compiled
def _blur(padded: Floats, stride: int, taps: Floats, out: Floats) -> None:
    """`padded` holds the values for `out`, with as many strides as the taps reach at both ends."""
    step, count = np.uint64(stride), np.uint64(len(out))
    middle = np.uint64(len(taps) - 1) * step
    for i in range(count):
        out[i] = taps[0] * padded[middle + i]
    for n in range(1, len(taps), TAPS_AT_ONCE):
        five = taps[n], taps[n + 1], taps[n + 2], taps[n + 3], taps[n + 4]
        away = np.uint64(n + TAPS_AT_ONCE - 1) * step
        _add_five(padded[middle - away :], padded[middle + np.uint64(n) * step :], step, five, out)


@njit(fastmath={"contract"}, error_model="numpy")
def _add_five(below: Floats, above: Floats, step: int, taps: Any, out: Floats) -> None:
    for i in range(np.uint64(len(out))):
        total = out[i]
        for n in range(TAPS_AT_ONCE):
            falling, rising = np.uint64(TAPS_AT_ONCE - 1 - n) * step, np.uint64(n) * step
            total += taps[n] * (below[i + falling] + above[i + rising])
        out[i] = total


@compiled
def blur_slabs(grid: Floats, taps: Floats, out: Floats, start: int, stop: int) -> None:
    """Along z and then y, a slab at a time while it is in the cache."""
    (_, rows, count, channels), reach = grid.shape, len(taps) - 1
    width = count * channels
    line = np.zeros(width + 2 * reach * channels, grid.dtype)
    slab, inner = np.zeros((rows + 2 * reach, width), grid.dtype), line[reach * channels :]
    for x in range(start, stop):
        values = grid[x].reshape(rows, width)
        for y in range(rows):
            for i in range(width):
                inner[i] = values[y, i]
            _blur(line, channels, taps, slab[reach + y])
        _blur(slab.reshape(-1), width, taps, out[x].reshape(-1))


@compiled
def blur_across(padded: Floats, taps: Floats, out: Floats, start: int, stop: int) -> None:
    """Along x, in strips that stay in the cache."""
    size, values = out[0].size, padded.reshape(-1)
    for first in range(0, size, _STRIP):
        for x in range(start, stop):
            strip = out[x].reshape(-1)[first : first + _STRIP]
            _blur(values[x * size + first :], size, taps, strip)
