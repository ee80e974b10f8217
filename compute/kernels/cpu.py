"""Pair sums on the CPU: each tile of rows meets only the columns within reach of its box.

Skipping is fastest when neighbours in a table are neighbours in space (`compact_order`), and is
correct in any order.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from compute.kernels.formulas import Formula, Layout
from compute.kernels.lanes import LANES
from compute.kernels.order import TILE
from compute.kernels.sweep import Sweep
from compute.kernels.threads import parallel_map, thread_count

Floats = NDArray[np.floating]
_PAIRS_PER_THREAD = 400_000
"""With fewer pairs than this, waking a thread costs more than it saves."""

compiled = njit(nogil=True, cache=True, error_model="numpy")
_sweep_for = cache(Sweep)


@intrinsic
def _sweep(_typing, address, tile, columns, near, count, totals, returns):  # type: ignore[no-untyped-def]
    """Add the terms of `columns[near[:count]]` to `totals`, and the opposite ones to `returns`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args[1:], values[1:], strict=True)
        ]
        function = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), arguments)

    return types.void(address, tile, columns, near, types.int64, totals, returns), emit


@compiled
def _take_columns(columns: Floats, packed: Floats, places: Floats, boxes: Floats) -> None:
    """Copy one table point by point into `packed`, and its positions tile by tile into `places`."""
    vectors, dimension, count = columns.shape
    for vector in range(vectors):
        for axis in range(dimension):
            for j in range(count):
                packed[j, vector, axis] = columns[vector, axis, j]
    for block in range(len(places)):
        for axis in range(dimension):
            low, high = np.inf, -np.inf
            for lane in range(min(TILE, count - block * TILE)):
                x = columns[0, axis, block * TILE + lane]
                places[block, axis, lane], low, high = x, min(low, x), max(high, x)
            boxes[axis, block], boxes[3 + axis, block] = low, high


@compiled
def _take_rows(rows: Floats, start: int, tile: Floats, box: Floats) -> None:
    """Copy a tile of rows, padded with weightless copies of the first, and find its box."""
    count = min(TILE, rows.shape[2] - start)
    for vector in range(rows.shape[0]):
        for axis in range(rows.shape[1]):
            for lane in range(count):
                tile[vector, axis, lane] = rows[vector, axis, start + lane]
            for lane in range(count, TILE):
                tile[vector, axis, lane] = 0 if vector else rows[0, axis, start]
    for axis in range(rows.shape[1]):
        low = high = tile[0, axis, 0]
        for lane in range(count):
            low, high = min(low, tile[0, axis, lane]), max(high, tile[0, axis, lane])
        box[axis], box[3 + axis] = low, high


@njit(inline="always")
def _put_rows(totals: Floats, start: int, out: Floats) -> None:
    for term in range(totals.shape[0]):
        for axis in range(totals.shape[1]):
            for lane in range(min(TILE, out.shape[2] - start)):
                out[term, axis, start + lane] = totals[term, axis, lane]


@njit(inline="always")
def _gap(low: Any, high: Any, other_low: Any, other_high: Any) -> Any:
    """The squared distance between two intervals. It is 0 for NaN, which must not be skipped."""
    below, above, zero = other_low - high, low - other_high, np.float32(0)
    beyond = below if below > above else above
    beyond = beyond if beyond > zero else zero
    return beyond * beyond


@compiled
def _list_near(
    box: Floats, reach: float, first: int, places: Floats, boxes: Floats, gaps: Floats, near: Any
) -> Any:
    """List the columns, from block `first` on, that lie within `reach` of the box."""
    x0, y0, z0, x1, y1, z1 = box[0], box[1], box[2], box[3], box[4], box[5]
    blocks, limit = np.uint64(len(places)), np.float32(reach * reach)
    for block in range(np.uint64(first), blocks):
        gaps[0, block] = (
            _gap(boxes[0, block], boxes[3, block], x0, x1)
            + _gap(boxes[1, block], boxes[4, block], y0, y1)
            + _gap(boxes[2, block], boxes[5, block], z0, z1)
        )
    count = np.uint64(0)
    for block in range(np.uint64(first), blocks):
        if gaps[0, block] < limit:
            for lane in range(places.shape[2]):
                x, y, z = places[block, 0, lane], places[block, 1, lane], places[block, 2, lane]
                gaps[1, lane] = _gap(x, x, x0, x1) + _gap(y, y, y0, y1) + _gap(z, z, z0, z1)
            for lane in range(TILE):
                near[count] = np.int64(block) * TILE + lane
                count += np.uint64(gaps[1, lane] < limit)
    return np.int64(count)


@compiled
def _collect(returns: Floats, start: int, stop: int, out: Floats) -> None:
    """Add up the lanes that columns `start` to `stop` have received."""
    for j in range(start, min(stop, len(returns))):
        for term in range(returns.shape[1]):
            for axis in range(returns.shape[2]):
                total = returns[j, term, axis, 0]
                for lane in range(1, LANES):
                    total += returns[j, term, axis, lane]
                out[term, axis, j] = total


@compiled
def _run(
    sweep: int,
    rows: Floats,
    columns: Floats,
    reach: float,
    triangle: bool,
    share: int,
    shares: int,
    out: Floats,
    back: Floats,
) -> None:
    """Every `shares`-th tile of every batch. A `triangle` leaves earlier columns to symmetry."""
    _, vectors, dimension, count = columns.shape
    dtype, blocks, tiles = rows.dtype, -(-count // TILE), -(-rows.shape[3] // TILE)
    packed = np.empty((count, vectors, dimension), dtype)
    places, boxes = np.zeros((blocks, 3, TILE), np.float32), np.zeros((6, blocks), np.float32)
    tile, box = np.empty((rows.shape[1], dimension, TILE), dtype), np.zeros(6, np.float32)
    gaps, near = np.empty((2, max(blocks, TILE)), np.float32), np.empty(blocks * TILE + 1, np.int32)
    totals = np.empty((out.shape[1], dimension, TILE), dtype)
    returns = np.empty((count, back.shape[1], dimension, LANES), dtype)
    for batch in range(len(out)):
        if batch < len(columns):
            _take_columns(columns[batch], packed, places, boxes)
        own_rows, own_out, own_back = rows[batch % len(rows)], out[batch], back[batch]
        returns.reshape(-1)[:] = 0
        for number in range(tiles):
            start = number * TILE
            if triangle:  # what a tile returns to itself is in its totals already, so collect first
                _collect(returns, start, start + TILE, own_back)
            if (batch + number) % shares == share:
                _take_rows(own_rows, start, tile, box)
                found = _list_near(box, reach, number * triangle, places, boxes, gaps, near)
                while found and near[found - 1] >= count:  # the last block may be part empty
                    found -= 1
                totals.reshape(-1)[:] = 0
                _sweep(sweep, tile, packed, near, found, totals, returns)
                _put_rows(totals, start, own_out)
        if not triangle:
            _collect(returns, 0, count, own_back)


def sums(
    forward: Formula,
    backward: Formula | None,
    layout: Layout,
    rows: Floats,
    columns: Floats,
    reach: float,
    triangle: bool = False,
) -> tuple[Floats, Floats]:
    """`forward` summed for each row and `backward` for each column, in one pass over the pairs."""
    sweep, batch = _sweep_for(forward, backward, layout), max(len(rows), len(columns))
    pairs = batch * rows.shape[3] * columns.shape[3]
    shares = max(1, min(thread_count(), pairs // _PAIRS_PER_THREAD))
    out = np.empty((batch, sweep.terms, *rows.shape[2:]), layout.dtype)
    back = np.empty((shares, batch, sweep.returned_terms, *columns.shape[2:]), layout.dtype)

    def run(share: int) -> None:
        _run(sweep.address, rows, columns, reach, triangle, share, shares, out, back[share])

    parallel_map(run, range(shares))
    return out, back[0] if shares == 1 else back.sum(axis=0)
