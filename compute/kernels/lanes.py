"""Formulas as machine code for the CPU, one point in each vector lane.

A formula is called on `Lanes`, whose arithmetic emits vector instructions through Numba's code
generator. So its loop is vectorised by construction, for any dimension and precision.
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

LANES = 8
INDEX, COUNT = ir.IntType(32), ir.IntType(64)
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

    def __truediv__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fdiv, other)

    def __pow__(self, power: float) -> "Lanes":
        if power != 0.5:
            return NotImplemented
        kind = self.value.type
        name = f"llvm.sqrt.v{kind.count}{kind.element.intrinsic_name}"
        root = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind]), name
        )
        return Lanes(self.builder, self.builder.call(root, [self.value]))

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


def gaussian(squared: Lanes, dtype: np.dtype) -> Lanes:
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


class Emitter:
    """One function, whose pointers do not overlap."""

    def __init__(self, dtype: np.dtype, parameters: Callable[[ir.Type], list[ir.Type]]) -> None:
        """`parameters` lists their types, given that of a table of numbers."""
        self.dtype, self.number = dtype, ir.FloatType() if dtype == np.float32 else ir.DoubleType()
        signature = ir.FunctionType(ir.VoidType(), parameters(self.number.as_pointer()))
        self.function = ir.Function(ir.Module(), signature, "loop")
        for argument in self.function.args:
            if argument.type.is_pointer:
                argument.add_attribute("noalias")
        self.builder = ir.IRBuilder(self.function.append_basic_block())

    def at(self, base: ir.Value, place: ir.Value, stride: int = 1) -> ir.Value:
        return self.builder.gep(base, [self.builder.mul(place, COUNT(stride))])

    def load(self, address: ir.Value, width: int) -> Lanes:
        address = self.builder.bitcast(address, ir.VectorType(self.number, width).as_pointer())
        return Lanes(self.builder, self.builder.load(address, align=self.dtype.itemsize))

    def store(self, lanes: Lanes, address: ir.Value) -> None:
        address = self.builder.bitcast(address, lanes.value.type.as_pointer())
        self.builder.store(lanes.value, address, self.dtype.itemsize)

    def finish(self) -> int:
        """The compiled function's address, which is valid for as long as this object lives."""
        self.builder.ret_void()
        with _compiling:
            self._engine = _machine_code(self.function.module)
        return self._engine.get_function_address("loop")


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
