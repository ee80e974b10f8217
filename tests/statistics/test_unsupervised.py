import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from compute.statistics.clusters import clustering_p_value, ward_clusters
from compute.statistics.permutations import means_by
from compute.statistics.space import Basis
from compute.statistics.typicality import Typicality


def p_of(data, rng):
    return clustering_p_value(Basis.of(data).project(data)[0], rng)


def test_planted_clusters_are_counted_recovered_and_significant():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 14, 9])
    data = rng.normal(size=(43, 6)) + 9 * np.eye(6)[labels]
    np.testing.assert_array_equal(ward_clusters(data).labels, labels)
    assert ward_clusters(data, 5).labels.max() == 4
    assert p_of(data, rng) <= 0.01


def test_one_long_cloud_is_not_called_clustered():
    rng = np.random.default_rng(0)
    assert sum(p_of(rng.normal(size=(24, 3)) * [9, 2, 1], rng) <= 0.05 for _ in range(20)) <= 3


@given(st.integers(0, 10**6), st.sampled_from([3, 30]))
def test_a_members_distance_is_what_it_would_be_as_a_stranger(seed, modes):
    data = np.random.default_rng(seed).normal(size=(14, modes))
    labels, blocks = np.arange(14) % 2, np.arange(14) // 3
    whole = Typicality.of(data, labels, blocks)
    rest = Typicality.of(data[3:], labels[3:], blocks[3:] - 1)._replace(ridge=whole.ridge)
    np.testing.assert_allclose(rest.means, means_by(data[3:], labels[3:]))
    np.testing.assert_allclose(rest.distances(data[:3])[range(3), labels[:3]], whole.held_out[:3])


def test_about_one_typical_stranger_in_a_hundred_is_flagged():
    rng, flagged = np.random.default_rng(0), []
    for _ in range(100):
        data = rng.normal(size=(80, 50)) / np.arange(1, 51)
        usual = Typicality.of(data[:30], np.zeros(30, int), np.arange(30))
        flagged.append(usual.scores(usual.distances(data[30:])) > usual.threshold)
    assert 0.002 < np.mean(flagged) < 0.025
