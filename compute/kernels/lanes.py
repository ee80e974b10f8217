"""The CPU's innermost loop: a formula on a tile of rows, one row in each vector lane.

The formula is called on `Lanes`, whose arithmetic emits vector instructions through Numba's code
generator. So the loop is vectorised by construction, for any dimension and precision.
"""

import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from compute.kernels.formulas import Formula, Layout, Vectors, count_terms
from compute.kernels.order import TILE

LANES = 8
"""Rows whose terms are added at once."""
_CHUNK = 128
"""Columns whose Gaussians are kept at once, in the fastest cache."""

_INDEX, _COUNT = ir.IntType(32), ir.IntType(64)
_compiling = threading.Lock()


def _splat(kind: ir.VectorType, number: float) -> ir.Constant:
    return kind([number] * kind.count)


class Lanes:
    """One number in each lane."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    def _apply(self, operation: Callable[..., ir.Value], other: "Lanes | float") -> "Lanes":
        operand = other.value if isinstance(other, Lanes) else _splat(self.value.type, other)
        return Lanes(self.builder, operation(self.value, operand, flags=("contract", "nsz")))

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fadd, other)

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fsub, other)

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fmul, other)

    def __neg__(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.value))

    def capped(self, cap: float) -> "Lanes":
        top = _splat(self.value.type, cap)
        too_large = self.builder.fcmp_ordered("<", top, self.value)
        return Lanes(self.builder, self.builder.select(too_large, top, self.value))


@cache
def _decay_polynomial(degree: int) -> list[float]:
    """The coefficients, highest first, of a polynomial close to exp(-u) for |u| <= log(2)/2."""
    if degree > 8:  # beyond this, interpolation loses more to rounding than Taylor to truncation
        return [(-1) ** n / math.factorial(n) for n in range(degree, -1, -1)]
    domain = [-math.log(2) / 2, math.log(2) / 2]
    fitted = Chebyshev.interpolate(lambda u: np.exp(-u), degree, domain).convert(kind=Polynomial)
    return fitted.coef[::-1].tolist()


def _gaussian(squared: Lanes, dtype: np.dtype) -> Lanes:
    """exp(-squared) as 2^whole exp(-fraction). The cap keeps slow denormal numbers away."""
    builder, mantissa = squared.builder, int(np.finfo(dtype).nmant)
    rounder = 1.5 * 2.0**mantissa  # adding it leaves the nearest integer in the lowest bits
    squared = squared.capped(dtype.itemsize * 10.0)
    shifted = squared * -math.log2(math.e) + rounder
    fraction = squared + (shifted - rounder) * math.log(2)
    highest, second, *rest = _decay_polynomial(5 if dtype == np.float32 else 12)
    power = fraction * highest + second
    for coefficient in rest:
        power = power * fraction + coefficient
    integers = ir.VectorType(ir.IntType(8 * dtype.itemsize), squared.value.type.count)
    exponent = builder.shl(builder.bitcast(shifted.value, integers), _splat(integers, mantissa))
    bits = builder.add(builder.bitcast(power.value, integers), exponent)
    return Lanes(builder, builder.bitcast(bits, squared.value.type))


class _Loops:
    """Emits sweep(tile, columns, near, count, totals, returns), which `cpu.py` calls.

    Distances, Gaussians and terms take a loop each. In one loop, each pair would be a chain of
    dependent instructions too long for the processor to overlap with the next.
    """

    def __init__(self, module: ir.Module, layout: Layout) -> None:
        self.layout = layout
        self.number = ir.FloatType() if layout.dtype == np.float32 else ir.DoubleType()
        table = self.number.as_pointer()
        signature = [table, table, _INDEX.as_pointer(), _COUNT, table, table]
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), signature), "sweep")
        self.tile, self.columns, self.near, self.count, self.totals, self.returns = function.args
        for pointer in (self.tile, self.columns, self.near, self.totals, self.returns):
            pointer.add_attribute("noalias")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.kernel = self.builder.alloca(self.number, _CHUNK * TILE)
        self.kernel.align = 64

    def emit(self, forward: Formula, backward: Formula | None) -> None:
        builder, chunk = self.builder, _COUNT(_CHUNK)
        with cgutils.for_range_slice(builder, _COUNT(0), self.count, chunk) as (start, _):
            near, left = self._at(self.near, start), builder.sub(self.count, start)
            count = builder.select(builder.icmp_signed("<", left, chunk), left, chunk)
            self._fill_kernel(near, count)
            with cgutils.for_range(builder, _COUNT(TILE // LANES)) as group:
                self._add_terms(forward, backward, near, count, group.index)
        builder.ret_void()

    def _fill_kernel(self, near: ir.Value, count: ir.Value) -> None:
        position = self._rows(self.tile, TILE)[0]
        with cgutils.for_range(self.builder, count) as loop:
            offset = position - self._column(near, loop.index, TILE)[1][0]
            self._store(offset @ offset, self._at(self.kernel, loop.index, TILE))
        with cgutils.for_range(self.builder, count) as loop:
            slot = self._at(self.kernel, loop.index, TILE)
            self._store(_gaussian(self._load(slot, TILE), self.layout.dtype), slot)

    def _add_terms(
        self,
        forward: Formula,
        backward: Formula | None,
        near: ir.Value,
        count: ir.Value,
        group: ir.Value,
    ) -> None:
        tile, totals, kernel = (
            self._at(base, group, LANES) for base in (self.tile, self.totals, self.kernel)
        )
        row = self._rows(tile, LANES)
        with cgutils.for_range(self.builder, count) as loop:
            j, column = self._column(near, loop.index, LANES)
            k, offset = self._load(self._at(kernel, loop.index, TILE), LANES), row[0] - column[0]
            self._add(np.concatenate(forward(k, offset, row[1:], column[1:])), totals, TILE)
            if backward:
                terms = np.concatenate(backward(k, -offset, column[1:], row[1:]))
                self._add(terms, self._at(self.returns, j, len(terms) * LANES), LANES)

    def _rows(self, tile: ir.Value, width: int) -> Vectors:
        fields = range(self.layout.row_vectors * self.layout.dimension)
        lanes = [self._load(self._at(tile, _COUNT(field), TILE), width) for field in fields]
        return np.array(lanes).reshape(-1, self.layout.dimension)

    def _column(self, near: ir.Value, place: ir.Value, width: int) -> tuple[ir.Value, Vectors]:
        """The index at `near[place]`, and that column's vectors, the same in every lane."""
        fields = self.layout.column_vectors * self.layout.dimension
        j = self.builder.zext(self.builder.load(self._at(near, place)), _COUNT)
        first, everywhere = self._at(self.columns, j, fields), ir.VectorType(_INDEX, width)(None)
        ones = [self._load(self._at(first, _COUNT(field)), 1).value for field in range(fields)]
        lanes = [Lanes(self.builder, self.builder.shuffle_vector(x, x, everywhere)) for x in ones]
        return j, np.array(lanes).reshape(-1, self.layout.dimension)

    def _at(self, base: ir.Value, place: ir.Value, stride: int = 1) -> ir.Value:
        return self.builder.gep(base, [self.builder.mul(place, _COUNT(stride))])

    def _load(self, address: ir.Value, width: int) -> Lanes:
        address = self.builder.bitcast(address, ir.VectorType(self.number, width).as_pointer())
        return Lanes(self.builder, self.builder.load(address, align=self.layout.dtype.itemsize))

    def _store(self, lanes: Lanes, address: ir.Value) -> None:
        address = self.builder.bitcast(address, lanes.value.type.as_pointer())
        self.builder.store(lanes.value, address, self.layout.dtype.itemsize)

    def _add(self, terms: Vectors, base: ir.Value, stride: int) -> None:
        for field, term in enumerate(terms):
            address = self._at(base, _COUNT(field), stride)
            self._store(term + self._load(address, LANES), address)


def _machine_code(module: ir.Module) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=3, jit=True
    )
    parsed = binding.parse_assembly(str(module))
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(parsed, passes)
    engine = binding.create_mcjit_compiler(parsed, machine)
    engine.finalize_object()
    return engine


class Sweep:
    """A compiled loop. `address` is valid for as long as this object lives."""

    def __init__(self, forward: Formula, backward: Formula | None, layout: Layout) -> None:
        self.terms = count_terms(forward, layout)
        self.returned_terms = count_terms(backward, layout.transposed()) if backward else 0
        module = ir.Module()
        _Loops(module, layout).emit(forward, backward)
        with _compiling:
            self._engine = _machine_code(module)
        self.address: int = self._engine.get_function_address("sweep")
