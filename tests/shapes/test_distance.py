import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from compute.shapes.distance import CellTree, distances_to, mean_distance
from compute.shapes.mesh import Mesh, landmarks

TRIANGLE = Mesh([[0, 0, 0], [2, 0, 0], [0, 2, 0]], [[0, 1, 2]])


def distance_to_hull(corners, point):
    """By non-negative least squares, which shares nothing with the code under test."""
    system = np.vstack([(corners - point).T, np.ones(len(corners))])
    weights, _ = nnls(system, np.eye(len(system))[-1])
    return np.linalg.norm(weights @ corners / weights.sum() - point)


def test_face_edge_and_corner_of_a_triangle():
    points = [[0.5, 0.5, 3], [2, 2, 0], [-3, 0, 4], [0.1, 0.1, 0]]
    assert distances_to(TRIANGLE, points) == pytest.approx([3, np.sqrt(2), 5, 0])


@given(st.integers(0, 2**32), st.sampled_from([(2, 2), (3, 2), (3, 3)]), st.integers(1, 70))
def test_matches_a_search_of_every_cell(seed, layout, cells):
    """Cells are drawn with repeated corners, so some have no size."""
    random, (dimension, corners) = np.random.default_rng(seed), layout
    mesh = Mesh(random.normal(size=(20, dimension)), random.integers(20, size=(cells, corners)))
    points = 2 * random.normal(size=(8, dimension))
    table = np.array([[distance_to_hull(c, p) for c in mesh.points[mesh.cells]] for p in points])
    assert distances_to(mesh, points) == pytest.approx(table.min(axis=1), abs=1e-9)
    holders = CellTree(mesh).closest(points)[1]
    assert table[np.arange(8), holders] == pytest.approx(table.min(axis=1), abs=1e-9)


def test_a_flat_triangle_is_its_longest_edge():
    line = Mesh(np.outer([0, 0.1, 0.7], [1, 2, 2]) / 3, [[0, 1, 2]])
    assert distances_to(line, [[1, 2, 2]]) == pytest.approx([2.3])


def test_landmarks_are_compared_by_number():
    first, swapped = landmarks([[0, 0], [3, 4]]), landmarks([[3, 4], [0, 0]])
    assert mean_distance(first, swapped) == 5


def test_mean_distance_averages_both_directions():
    short, long = Mesh([[0, 0], [1, 0]], [[0, 1]]), Mesh([[0, 0], [5, 0]], [[0, 1]])
    assert mean_distance(short, long) == mean_distance(long, short) == 1


def test_a_point_that_is_not_a_number_has_no_distance():
    assert np.isnan(distances_to(TRIANGLE, [[np.nan, 0, 0]])).all()
