import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from compute.kernels.order import TILE, compact_order


@given(arrays(float, st.tuples(st.integers(1, 200), st.integers(2, 3)), elements=st.floats(-9, 9)))
def test_the_order_is_a_permutation_even_of_repeated_points(points):
    assert sorted(compact_order(points)) == list(range(len(points)))


def test_tiles_are_compact():
    points = np.random.default_rng(0).uniform(size=(250 * TILE, 2))
    tiles = points[compact_order(points)].reshape(250, TILE, 2)
    assert np.ptp(tiles, axis=1).max() < 3 / 250**0.5
