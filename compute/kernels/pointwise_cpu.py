"""A formula of one point, compiled into a loop that runs without the interpreter lock."""

import ctypes
from functools import cache

from llvmlite import ir
from numba.core import cgutils

from compute.kernels.arrays import Array
from compute.kernels.formulas import Pointwise
from compute.kernels.lanes import COUNT, LANES, Emitter


class _Loop(Emitter):
    """loop(batches, points, out, *tables, *strides): whole sets of lanes, then the rest singly."""

    def __init__(self, loop: Pointwise) -> None:
        tables = len(loop.fields)
        super().__init__(
            loop.dtype, lambda t: [COUNT, COUNT, *[t] * (1 + tables), *[COUNT] * tables]
        )
        builder, (batches, self._count, self._out, *rest) = self.builder, self.function.args
        self._tables, self._strides = rest[:tables], rest[tables:]
        whole = builder.and_(self._count, COUNT(-LANES))
        with cgutils.for_range(builder, batches) as batch:
            for start, stop, width in ((COUNT(0), whole, LANES), (whole, self._count, 1)):
                with cgutils.for_range_slice(builder, start, stop, COUNT(width)) as (point, _):
                    self._emit(loop, batch.index, point, width)
        kinds = (
            ctypes.c_void_p if a.type.is_pointer else ctypes.c_int64 for a in self.function.args
        )
        self.run = ctypes.CFUNCTYPE(None, *kinds)(self.finish())

    def _emit(self, loop: Pointwise, batch: ir.Value, point: ir.Value, width: int) -> None:
        def field_of(table: ir.Value, stride: ir.Value, field: int) -> ir.Value:
            first = self.at(self.at(table, self.builder.mul(batch, stride)), point)
            return self.at(first, self._count, field)

        answer = loop.traced(
            lambda n, field: self.load(field_of(self._tables[n], self._strides[n], field), width)
        )
        stride = self.builder.mul(self._count, COUNT(answer.size))
        for field, lanes in enumerate(answer.flat):
            self.store(lanes, field_of(self._out, stride, field))


_loop_for = cache(_Loop)


def each_point(loop: Pointwise, out: Array, tables: list[Array], strides: list[int]) -> None:
    addresses = (each.ctypes.data for each in (out, *tables))
    _loop_for(loop).run(len(out), out.shape[-1], *addresses, *strides)
