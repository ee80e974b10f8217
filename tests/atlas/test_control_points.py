import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from compute.atlas.control_points import grid_near
from compute.errors import InputError


@given(seed=st.integers(0, 2**32 - 1), dimension=st.integers(2, 3), width=st.floats(0.1, 30))
def test_the_grid_covers_every_point_and_nothing_else(seed, dimension, width):
    sets = np.random.default_rng(seed).normal(5, 2, size=(3, 40, dimension))
    nodes = grid_near(sets, sets[0, 0] + width / 2, width)
    gaps = cdist(nodes, sets.reshape(-1, dimension)) / width
    assert gaps.min(axis=0).max() < 0.87
    assert gaps.min(axis=1).max() < 0.9
    assert pdist(nodes).min() == pytest.approx(width)


def test_a_width_in_the_wrong_unit_is_refused():
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    with pytest.raises(InputError, match=r"width of 0\.001 needs more than"):
        grid_near([points], np.zeros(3), 0.001)
