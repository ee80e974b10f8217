import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.kernels import formulas
from compute.kernels.order import TILE, compact_order
from compute.kernels.sums import FAR, mutual_sums, pair_sum, self_sum
from compute.kernels.threads import using_threads
from tests.kernels.dense import FORMULAS, assert_sums_agree, dense_sum, random_table, vectors_of

seeds = st.integers(0, 2**32 - 1)
sizes = st.sampled_from([1, 2, 7, 15, 16, 17, 33, 127, 129, 150])
batches = st.sampled_from([(1, 1), (3, 3), (1, 2), (2, 1)])
spreads = st.sampled_from([0.1, 1, 4])
layouts = pytest.mark.parametrize(
    ("dimension", "dtype"), [(2, np.float32), (3, np.float32), (2, np.float64), (3, np.float64)]
)


def in_compact_order(table):
    return table[..., compact_order(table[0, 0].T)]


@layouts
@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=10)
@given(seed=seeds, n=sizes, m=sizes, batch=batches, spread=spreads)
def test_pair_sum_is_the_dense_sum(formula, dimension, dtype, seed, n, m, batch, spread):
    rng, (row_vectors, column_vectors) = np.random.default_rng(seed), vectors_of(formula, dimension)
    rows = in_compact_order(random_table(rng, batch[0], row_vectors, dimension, n, dtype, spread))
    columns = random_table(rng, batch[1], column_vectors, dimension, m, dtype, spread)
    assert_sums_agree(pair_sum(formula, rows, columns), dense_sum(formula, rows, columns), dtype)


@layouts
@pytest.mark.parametrize(
    "formula",
    [formulas.convolution, formulas.current, formulas.varifold, formulas.geodesic_adjoint],
)
@settings(max_examples=10)
@given(seed=seeds, n=sizes, batch=st.integers(1, 3), spread=spreads)
def test_self_sum_visits_every_pair_once(formula, dimension, dtype, seed, n, batch, spread):
    rng = np.random.default_rng(seed)
    points = random_table(
        rng, batch, vectors_of(formula, dimension)[1], dimension, n, dtype, spread
    )
    points = in_compact_order(points)
    assert_sums_agree(self_sum(formula, points), dense_sum(formula, points, points), dtype)


@layouts
@given(seed=seeds, n=sizes, m=sizes, batch=batches, spread=spreads)
def test_mutual_sums_are_both_dense_sums(dimension, dtype, seed, n, m, batch, spread):
    rng, forward, backward = np.random.default_rng(seed), formulas.flow_adjoint, formulas.current
    rows = in_compact_order(random_table(rng, batch[0], 2, dimension, n, dtype, spread))
    columns = random_table(rng, batch[1], 2, dimension, m, dtype, spread)
    there, back = mutual_sums(forward, backward, rows, columns)
    assert_sums_agree(there, dense_sum(forward, rows, columns), dtype)
    assert_sums_agree(back, dense_sum(backward, columns, rows), dtype)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize(("batch", "count"), [(1, 1201), (5, 523)])
def test_threads_share_out_the_same_sums(threads, batch, count):
    rng, formula = np.random.default_rng(0), formulas.current
    rows, columns = (random_table(rng, batch, 2, 3, count, np.float64, 3) for _ in range(2))

    def every_sum():
        mutual = mutual_sums(formulas.flow_adjoint, formula, rows, columns)
        return [pair_sum(formula, rows, columns), self_sum(formula, rows), *mutual]

    alone = every_sum()
    with using_threads(threads):
        shared, again = every_sum(), every_sum()
    for one, several, repeated in zip(alone, shared, again, strict=True):
        assert_sums_agree(several, one, np.float64)
        np.testing.assert_array_equal(several, repeated)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-11)])
@pytest.mark.parametrize("dimension", [2, 3])
def test_skipping_is_safe_when_crowded_momenta_cancel(dtype, tolerance, dimension):
    """Control points a hundredth of a width apart carry opposite momenta 100 times their net."""
    rng = np.random.default_rng(0)
    first = random_table(rng, 1, 2, dimension, 150, np.float64, 3)
    first[:, 1] *= 100
    second = np.stack([first[:, 0] + 0.01 * rng.normal(size=first[:, 0].shape), -first[:, 1]], 1)
    columns = in_compact_order(np.concatenate([first, second], axis=3)).astype(dtype)
    rows = in_compact_order(random_table(rng, 1, 1, dimension, 900, dtype, 4))
    found = pair_sum(formulas.convolution, rows, columns)
    expected = dense_sum(formulas.convolution, rows, columns)
    assert np.abs(expected).max() < np.abs(columns[:, 1]).max() / 20
    assert np.abs(found - expected).max() < tolerance / 10 * np.abs(expected).max()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_the_gaussian_is_accurate_out_to_its_reach(dtype, tolerance):
    rows = np.zeros((1, 1, 2, 4096), dtype)
    rows[0, 0, 0] = np.arange(4096) / 1024
    column = np.array([[0, 0], [1, 0]], dtype).reshape(1, 2, 2, 1)
    found = pair_sum(formulas.convolution, rows, column)[0, 0, 0]
    np.testing.assert_allclose(found, np.exp(-(rows[0, 0, 0].astype(float) ** 2)), rtol=tolerance)


@pytest.mark.parametrize("formula", [formulas.current, formulas.varifold])
def test_padding_adds_nothing(formula):
    points = random_table(np.random.default_rng(0), 2, 2, 3, 21, np.float32)
    padded = np.pad(points, [(0, 0), (0, 0), (0, 0), (0, 30)])
    padded[:, 0, :, 21:] = FAR
    expected = dense_sum(formula, points, points)
    assert_sums_agree(pair_sum(formula, points, padded), expected, np.float32)
    own = self_sum(formula, padded)
    assert_sums_agree(own[..., :21], expected, np.float32)
    assert np.abs(own[..., 21:]).max() < 1e-15


@pytest.mark.parametrize("place", [0, 5, TILE, 39])
@pytest.mark.parametrize("vector", [0, 1])
def test_nan_is_never_skipped_into_a_finite_sum(place, vector):
    points = random_table(np.random.default_rng(0), 1, 2, 3, 40, np.float32)
    spoilt = points.copy()
    spoilt[0, vector, 0, place] = np.nan
    assert not np.isfinite(pair_sum(formulas.current, points, spoilt)).all()
    assert not np.isfinite(pair_sum(formulas.current, spoilt, points)[..., place]).all()
    assert not np.isfinite(self_sum(formulas.current, spoilt)).all()


def test_views_and_broadcast_tables_are_read_as_they_stand():
    rng = np.random.default_rng(0)
    rows = np.broadcast_to(random_table(rng, 1, 2, 3, 60, np.float32)[..., ::2], (2, 2, 3, 30))
    columns = np.asfortranarray(random_table(rng, 2, 2, 3, 30, np.float32))
    expected = dense_sum(formulas.current, rows, columns)
    assert_sums_agree(pair_sum(formulas.current, rows, columns), expected, np.float32)


@pytest.mark.parametrize(
    "columns",
    [np.zeros((2, 2, 3, 5), np.float32), np.zeros((2, 2, 2, 5)), np.zeros((3, 2, 3, 5))],
    ids=["precision", "dimension", "batch"],
)
def test_tables_that_do_not_match_are_refused(columns):
    with pytest.raises(TypeError, match="must share"):
        pair_sum(formulas.current, np.zeros((2, 2, 3, 5)), columns)


def test_no_matrix_of_pairs_is_formed():
    points = random_table(np.random.default_rng(0), 1, 2, 3, 20_000, np.float32, 20)
    points = in_compact_order(points)
    self_sum(formulas.current, points[..., :50])
    tracemalloc.start()
    self_sum(formulas.current, points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * points.nbytes
