"""The innermost loop of a pair sum on the CPU: a formula on a tile of rows."""

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from compute.kernels.formulas import Formula, Layout, Vectors, count_terms
from compute.kernels.lanes import COUNT, INDEX, LANES, Emitter, Lanes, gaussian
from compute.kernels.order import TILE

_CHUNK = 128
"""Columns whose Gaussians are kept at once, in the fastest cache."""


class Sweep(Emitter):
    """The loop sweep(tile, columns, near, count, totals, returns), which `cpu.py` calls.

    Distances, Gaussians and terms take a loop each. In one loop, each pair would be a chain of
    dependent instructions too long for the processor to overlap with the next.
    """

    def __init__(self, forward: Formula, backward: Formula | None, layout: Layout) -> None:
        super().__init__(layout.dtype, lambda t: [t, t, INDEX.as_pointer(), COUNT, t, t])
        self.layout, arguments = layout, self.function.args
        self.tile, self.columns, self.near, self.count, self.totals, self.returns = arguments
        self.kernel = self.builder.alloca(self.number, _CHUNK * TILE)
        self.kernel.align = 64
        self.terms = count_terms(forward, layout)
        self.returned_terms = count_terms(backward, layout.transposed()) if backward else 0
        self._emit(forward, backward)
        self.address = self.finish()

    def _emit(self, forward: Formula, backward: Formula | None) -> None:
        builder, chunk = self.builder, COUNT(_CHUNK)
        with cgutils.for_range_slice(builder, COUNT(0), self.count, chunk) as (start, _):
            near, left = self.at(self.near, start), builder.sub(self.count, start)
            count = builder.select(builder.icmp_signed("<", left, chunk), left, chunk)
            self._fill_kernel(near, count)
            with cgutils.for_range(builder, COUNT(TILE // LANES)) as group:
                self._add_terms(forward, backward, near, count, group.index)

    def _fill_kernel(self, near: ir.Value, count: ir.Value) -> None:
        position = self._rows(self.tile, TILE)[0]
        with cgutils.for_range(self.builder, count) as loop:
            offset = position - self._column(near, loop.index, TILE)[1][0]
            self.store(offset @ offset, self.at(self.kernel, loop.index, TILE))
        with cgutils.for_range(self.builder, count) as loop:
            slot = self.at(self.kernel, loop.index, TILE)
            self.store(gaussian(self.load(slot, TILE), self.layout.dtype), slot)

    def _add_terms(
        self,
        forward: Formula,
        backward: Formula | None,
        near: ir.Value,
        count: ir.Value,
        group: ir.Value,
    ) -> None:
        tile, totals, kernel = (
            self.at(base, group, LANES) for base in (self.tile, self.totals, self.kernel)
        )
        row = self._rows(tile, LANES)
        with cgutils.for_range(self.builder, count) as loop:
            j, column = self._column(near, loop.index, LANES)
            k, offset = self.load(self.at(kernel, loop.index, TILE), LANES), row[0] - column[0]
            self._add(np.concatenate(forward(k, offset, row[1:], column[1:])), totals, TILE)
            if backward:
                terms = np.concatenate(backward(k, -offset, column[1:], row[1:]))
                self._add(terms, self.at(self.returns, j, len(terms) * LANES), LANES)

    def _rows(self, tile: ir.Value, width: int) -> Vectors:
        fields = range(self.layout.row_vectors * self.layout.dimension)
        lanes = [self.load(self.at(tile, COUNT(field), TILE), width) for field in fields]
        return np.array(lanes).reshape(-1, self.layout.dimension)

    def _column(self, near: ir.Value, place: ir.Value, width: int) -> tuple[ir.Value, Vectors]:
        """The index at `near[place]`, and that column's vectors, the same in every lane."""
        fields = self.layout.column_vectors * self.layout.dimension
        j = self.builder.zext(self.builder.load(self.at(near, place)), COUNT)
        first, everywhere = self.at(self.columns, j, fields), ir.VectorType(INDEX, width)(None)
        ones = [self.load(self.at(first, COUNT(field)), 1).value for field in range(fields)]
        lanes = [Lanes(self.builder, self.builder.shuffle_vector(x, x, everywhere)) for x in ones]
        return j, np.array(lanes).reshape(-1, self.layout.dimension)

    def _add(self, terms: Vectors, base: ir.Value, stride: int) -> None:
        for field, term in enumerate(terms):
            address = self.at(base, COUNT(field), stride)
            self.store(term + self.load(address, LANES), address)
