"""The generated CUDA source: compiled by NVRTC, and run by g++ or by a card."""

import re

import numpy as np
import pytest

from compute.attachment.cells import dirac, dirac_adjoint
from compute.kernels import cuda, formulas
from compute.kernels.formulas import Layout, Pointwise
from compute.kernels.pointwise import each_point
from compute.kernels.sums import FAR, mutual_sums, pair_sum, self_sum
from tests.kernels.dense import FORMULAS, assert_sums_agree, dense_sum, random_table, vectors_of

SIZES = [(1, 1, 1, 1), (3, 3, 65, 31), (1, 2, 257, 97), (2, 1, 5, 1031), (2, 2, 531, 64)]
"""Batches of rows and of columns, rows and columns: part-filled blocks, and uneven slices."""
every_kernel = pytest.mark.parametrize(
    ("formula", "dimension", "dtype"),
    [(f, dimension, t) for f in FORMULAS for dimension in (2, 3) for t in (np.float32, np.float64)],
)


def test_no_formula_is_left_out_of_these_tests(pytestconfig):
    code = "".join(
        path.read_text("utf-8") for path in pytestconfig.rootpath.glob("compute/**/*.py")
    )
    names = re.findall(r"def (\w+)\(\s*k: Scalar", code)
    assert sorted(names) == sorted(formula.__name__ for formula in FORMULAS)


def assert_compiles_into_registers(source, name, dtype):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    program = nvrtc.createProgram(source, "kernel.cu", (), ())
    try:
        nvrtc.compileProgram(program, ["-arch=sm_90", "-std=c++17", "-ftz=true"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    assembly = nvrtc.getPTX(program).decode()
    assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")
    nvrtc.destroyProgram(program)
    assert f".entry {name}(" in assembly
    assert ".local" not in assembly
    assert (".f64" in assembly) == (dtype == np.float64)


@every_kernel
def test_nvrtc_compiles_every_pair_sum_for_sm_90(formula, dimension, dtype):
    fewest, column_vectors = vectors_of(formula, dimension)
    for row_vectors in {fewest, max(fewest, 2)}:  # in a self sum, rows carry the columns' vector
        layout = Layout(row_vectors, column_vectors, dimension, np.dtype(dtype))
        assert_compiles_into_registers(cuda.pair_sum_source(formula, layout), "pair_sum", dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("formula", "more"), [(dirac, ()), (dirac_adjoint, ((2, 3),))])
def test_nvrtc_compiles_the_cells_formulas(formula, more, dtype):
    loop = Pointwise(formula, ((3, 3), (2,), *more), (True,), np.dtype(dtype))
    assert_compiles_into_registers(cuda.each_point_source(loop), "each_point", dtype)


@pytest.mark.parametrize("corners", [(2, 2), (2, 3), (3, 3)])
def test_empty_and_full_cells_give_the_cpus_gradient(xp, corners):
    rng = np.random.default_rng(0)
    shapes = (3, *corners, 131), (1, 2, 131), (3, 2, corners[1], 131)
    tables = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    tables[0][..., 7], tables[2][..., 7] = 0.3, 0
    found = each_point(dirac_adjoint, list(map(xp.asarray, tables)), True)
    assert_sums_agree(found.get(), each_point(dirac_adjoint, tables, True), np.float32)


@every_kernel
def test_every_kernel_gives_the_dense_sum(xp, formula, dimension, dtype):
    rng, (row_vectors, column_vectors) = np.random.default_rng(0), vectors_of(formula, dimension)
    for row_batches, column_batches, n, m in SIZES:
        rows = random_table(rng, row_batches, row_vectors, dimension, n, dtype)
        columns = random_table(rng, column_batches, column_vectors, dimension, m, dtype)
        found = pair_sum(formula, xp.asarray(rows), xp.asarray(columns))
        assert_sums_agree(found.get(), dense_sum(formula, rows, columns), dtype)


def test_self_and_mutual_sums_of_padded_views_are_the_cpus(xp):
    rng, formula = np.random.default_rng(0), formulas.current
    rows, columns = (random_table(rng, 2, 2, 3, 140, np.float32) for _ in range(2))
    columns[:, 0, :, 100:], columns[:, 1, :, 100:] = FAR, 0

    def sums(a, b):
        a, b = a[..., ::2], b[..., 1:]
        return self_sum(formula, b), *mutual_sums(formulas.flow_adjoint, formula, a, b)

    on_device = sums(xp.asarray(rows), xp.asarray(columns))
    for found, expected in zip(on_device, sums(rows, columns), strict=True):
        assert_sums_agree(found.get(), expected, np.float32)
