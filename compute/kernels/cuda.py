"""Pair sums on a card: the formula, called on SymPy symbols, is printed into a CuPy RawKernel.

A thread keeps several rows in registers, so each column that it loads is used several times. When
rows are too few to fill the card, the columns are split into slices whose sums are then added.
"""

from functools import cache
from string import Template
from typing import Any

import numpy as np

from compute.kernels.arrays import Array, namespace
from compute.kernels.formulas import Formula, Layout, count_terms

_BLOCK, _ROWS_PER_THREAD = 64, 4
_COLUMNS_AT_ONCE = 4
"""Unrolled columns share their addresses, which would otherwise be half of all instructions."""
_BLOCKS_WANTED, _SHORTEST_SLICE = 4096, 32

_KERNEL = Template("""
typedef $real real;
__device__ inline real square(real x) { return x * x; }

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
            const real k = $exp(-squared);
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


def _statements(formula: Formula, layout: Layout) -> list[str]:
    import sympy
    from sympy.codegen import ast

    def vectors(name: str, count: int) -> Any:
        symbols = [sympy.Symbol(f"{name}[{field}]") for field in range(count * layout.dimension)]
        return np.array(symbols).reshape(count, -1)

    def printed(expression: Any) -> str:
        square = [(lambda _, power: power == 2, lambda base, _: f"square({base})")]
        real = {ast.real: getattr(ast, layout.dtype.name)}
        return sympy.ccode(expression, type_aliases=real, user_functions={"Pow": square})

    row, column = vectors("a", layout.row_vectors), vectors("b", layout.column_vectors)
    terms = formula(sympy.Symbol("k"), vectors("offset", 1)[0], row[1:], column[1:])
    shared, results = sympy.cse(np.concatenate(terms).tolist())
    return [f"const real {name} = {printed(value)};" for name, value in shared] + [
        f"total[r][{field}] += {printed(value)};" for field, value in enumerate(results)
    ]


def source(formula: Formula, layout: Layout) -> str:
    single = layout.dtype == np.float32
    return _KERNEL.substitute(
        real="float" if single else "double",
        exp="__expf" if single else "exp",
        rows_per_thread=_ROWS_PER_THREAD,
        columns_at_once=_COLUMNS_AT_ONCE,
        dimension=layout.dimension,
        row_fields=layout.row_vectors * layout.dimension,
        column_fields=layout.column_vectors * layout.dimension,
        terms=count_terms(formula, layout) * layout.dimension,
        body="\n            ".join(_statements(formula, layout)),
    )


@cache
def _kernel(cupy: Any, formula: Formula, layout: Layout) -> Any:
    return cupy.RawKernel(source(formula, layout), "pair_sum")


def pair_sum(formula: Formula, layout: Layout, rows: Array, columns: Array) -> Array:
    cupy, batches = namespace(rows), max(len(rows), len(columns))
    n, m = rows.shape[3], columns.shape[3]
    blocks = batches * -(-n // (_BLOCK * _ROWS_PER_THREAD))
    slices = max(1, min(_BLOCKS_WANTED // blocks, m // _SHORTEST_SLICE))
    shape = (slices, batches, count_terms(formula, layout), layout.dimension, n)
    out = cupy.empty(shape, layout.dtype)
    sizes = map(np.int32, (len(rows), len(columns), batches, n, m))
    _kernel(cupy, formula, layout)((blocks, slices), (_BLOCK,), (rows, columns, out, *sizes))
    return out[0] if slices == 1 else out.sum(axis=0)
