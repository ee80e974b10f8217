"""Formulas on a card: called on SymPy symbols, each is printed into a CuPy RawKernel.

In a pair sum a thread keeps several rows in registers, so it uses each column that it loads several
times. When rows are too few to fill the card, the columns are split into slices, added later.
"""

from collections.abc import Callable, Hashable
from functools import cache
from string import Template
from typing import Any

import numpy as np

from compute.kernels.arrays import Array, namespace
from compute.kernels.formulas import Formula, Layout, Pointwise, Scalar, Vectors, count_terms

_BLOCK, _ROWS_PER_THREAD = 64, 4
_COLUMNS_AT_ONCE = 4
"""Unrolled columns share their addresses, which would otherwise be half of all instructions."""
_BLOCKS_WANTED, _SHORTEST_SLICE = 4096, 32

_PRELUDE = Template("""
typedef $real real;
__device__ inline real square(real x) { return x * x; }
__device__ inline real power(real x, real exponent) { return $pow(x, exponent); }
__device__ inline real gaussian(real squared) { return $exp(-squared); }
""")

_PAIR_SUM = Template("""
extern "C" __global__ void pair_sum(
    const real* __restrict__ rows, const real* __restrict__ columns, real* __restrict__ out,
    int row_batches, int column_batches, int batches, int n, int m)
{
    const int batch = blockIdx.x % batches, slice = blockIdx.y;
    const int first = blockIdx.x / batches * blockDim.x * $rows_per_thread + threadIdx.x;
    if (first >= n) return;
    rows += (long long)(batch % row_batches) * $row_fields * n;
    columns += (long long)(batch % column_batches) * $column_fields * m;
    out += ((long long)slice * batches + batch) * $terms * n;

    real row[$rows_per_thread][$row_fields], total[$rows_per_thread][$terms] = {};
    #pragma unroll
    for (int r = 0; r < $rows_per_thread; r++) {
        const int i = first + r * blockDim.x;
        #pragma unroll
        for (int f = 0; f < $row_fields; f++) row[r][f] = i < n ? rows[(long long)f * n + i] : 0;
    }
    const int start = (long long)m * slice / gridDim.y;
    const int stop = (long long)m * (slice + 1) / gridDim.y;
    columns += start;
    #pragma unroll $columns_at_once
    for (int j = start; j < stop; j++, columns++) {
        real b[$column_fields];
        #pragma unroll
        for (int f = 0; f < $column_fields; f++) b[f] = columns[(long long)f * m];
        #pragma unroll
        for (int r = 0; r < $rows_per_thread; r++) {
            const real* a = row[r];
            real offset[$dimension], squared = 0;
            #pragma unroll
            for (int f = 0; f < $dimension; f++) squared += square(offset[f] = a[f] - b[f]);
            const real k = gaussian(squared);
            $body
        }
    }
    #pragma unroll
    for (int r = 0; r < $rows_per_thread; r++) {
        const int i = first + r * blockDim.x;
        #pragma unroll
        for (int f = 0; f < $terms; f++) if (i < n) out[(long long)f * n + i] = total[r][f];
    }
}
""")

_EACH_POINT = Template("""
extern "C" __global__ void each_point(real* __restrict__ out, int batches, int n, $tables)
{
    const long long batch = blockIdx.x % batches;
    const long long i = blockIdx.x / batches * blockDim.x + threadIdx.x;
    if (i >= n) return;
    $body
}
""")


def _prelude(dtype: np.dtype) -> str:
    names = ("float", "powf", "__expf") if dtype == np.float32 else ("double", "pow", "exp")
    return _PRELUDE.substitute(dict(zip(("real", "pow", "exp"), names, strict=True)))


def _symbol(code: str) -> Scalar:
    import sympy

    return sympy.Symbol(code)


def _statements(answers: Vectors, assignment: str, dtype: np.dtype) -> str:
    """`assignment` has a place for each answer's number and one for its value."""
    import sympy
    from sympy.codegen import ast

    def printed(expression: Any) -> str:
        square = lambda _, power: power == 2, lambda base, _: f"square({base})"
        functions = {"Pow": [square, (lambda *_: True, "power")]}
        real = {ast.real: getattr(ast, dtype.name)}
        return sympy.ccode(expression, type_aliases=real, user_functions=functions)

    shared, results = sympy.cse(answers.ravel().tolist())
    lines = [f"const real {name} = {printed(value)};" for name, value in shared]
    lines += [assignment.format(field, printed(value)) for field, value in enumerate(results)]
    return "\n".join(lines)


def pair_sum_source(formula: Formula, layout: Layout) -> str:
    def vectors(name: str, count: int) -> Vectors:
        symbols = [_symbol(f"{name}[{field}]") for field in range(count * layout.dimension)]
        return np.array(symbols).reshape(count, -1)

    row, column = vectors("a", layout.row_vectors), vectors("b", layout.column_vectors)
    terms = np.array(formula(_symbol("k"), vectors("offset", 1)[0], row[1:], column[1:]))
    return _prelude(layout.dtype) + _PAIR_SUM.substitute(
        rows_per_thread=_ROWS_PER_THREAD,
        columns_at_once=_COLUMNS_AT_ONCE,
        dimension=layout.dimension,
        row_fields=row.size,
        column_fields=column.size,
        terms=terms.size,
        body=_statements(terms, "total[r][{}] += {};", layout.dtype),
    )


def each_point_source(loop: Pointwise) -> str:
    numbers = range(len(loop.fields))
    tables = [f"const real* __restrict__ table{n}" for n in numbers]
    answers = loop.traced(lambda n, f: _symbol(f"table{n}[batch * stride{n} + {f}LL * n + i]"))
    return _prelude(loop.dtype) + _EACH_POINT.substitute(
        tables=", ".join([*tables, *(f"int stride{n}" for n in numbers)]),
        body=_statements(
            answers, f"out[(batch * {answers.size} + {{}}) * n + i] = {{}};", loop.dtype
        ),
    )


@cache
def _kernel(cupy: Any, source: Callable[..., str], *arguments: Hashable) -> Any:
    return cupy.RawKernel(source(*arguments), source.__name__.removesuffix("_source"))


def each_point(loop: Pointwise, out: Array, tables: list[Array], strides: list[int]) -> None:
    kernel, n = _kernel(namespace(out), each_point_source, loop), out.shape[-1]
    arguments = out, np.int32(len(out)), np.int32(n), *tables, *map(np.int32, strides)
    kernel((len(out) * -(-n // _BLOCK), 1), (_BLOCK,), arguments)


def pair_sum(formula: Formula, layout: Layout, rows: Array, columns: Array) -> Array:
    cupy, batches = namespace(rows), max(len(rows), len(columns))
    n, m = rows.shape[3], columns.shape[3]
    blocks = batches * -(-n // (_BLOCK * _ROWS_PER_THREAD))
    slices = max(1, min(_BLOCKS_WANTED // blocks, m // _SHORTEST_SLICE))
    shape = (slices, batches, count_terms(formula, layout), layout.dimension, n)
    out = cupy.empty(shape, layout.dtype)
    sizes = map(np.int32, (len(rows), len(columns), batches, n, m))
    kernel = _kernel(cupy, pair_sum_source, formula, layout)
    kernel((blocks, slices), (_BLOCK,), (rows, columns, out, *sizes))
    return out[0] if slices == 1 else out.sum(axis=0)
