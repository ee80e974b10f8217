import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics

from compute.statistics.clusters import clustering_p_value, ward_clusters
from compute.statistics.rates import adjusted_rand, silhouette
from compute.statistics.space import Basis
from compute.statistics.typicality import Groups, Typicality


def p_of(data, rng):
    return clustering_p_value(Basis.of(data).project(data)[0], rng)


def test_planted_clusters_are_counted_recovered_and_significant():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 14, 9])
    data = rng.normal(size=(43, 6)) + 9 * np.eye(6)[labels]
    np.testing.assert_array_equal(ward_clusters(data).labels, labels)
    assert ward_clusters(data, 5).labels.max() == 4
    assert p_of(data, rng) <= 0.01


@given(st.integers(0, 10**6))
def test_the_silhouette_and_the_agreement_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    data, (labels, others) = rng.normal(size=(9, 2)), rng.integers(4, size=(2, 9))
    labels[:4] = range(4)
    assert np.isclose(silhouette(cdist(data, data), labels), metrics.silhouette_score(data, labels))
    counts = metrics.cluster.contingency_matrix(labels, others)
    assert np.isclose(adjusted_rand(counts), metrics.adjusted_rand_score(labels, others))


def test_one_long_cloud_is_not_called_clustered():
    rng = np.random.default_rng(0)
    assert sum(p_of(rng.normal(size=(24, 3)) * [9, 2, 1], rng) <= 0.05 for _ in range(20)) <= 3


@given(st.integers(0, 10**6), st.sampled_from([3, 30]))
def test_a_members_distance_is_what_it_would_be_as_a_stranger(seed, modes):
    data = np.random.default_rng(seed).normal(size=(14, modes))
    labels, blocks = np.arange(14) % 2, np.arange(14) // 3
    whole = Typicality(data, labels, blocks)
    rest = Groups.of(data[3:], labels[3:])._replace(ridge=whole.groups.ridge)
    as_strangers = rest.distances(data[:3])[0]
    np.testing.assert_allclose(as_strangers[range(3), labels[:3]], whole.held_out[:3])


def test_about_one_typical_stranger_in_a_hundred_is_flagged():
    rng, flagged = np.random.default_rng(0), []
    for _ in range(100):
        data = rng.normal(size=(80, 50)) / np.arange(1, 51)
        usual = Typicality(data[:30], np.zeros(30, int), np.arange(30))
        flagged.append(usual.scores(data[30:]) > usual.threshold)
    assert 0.002 < np.mean(flagged) < 0.025


def test_a_relative_between_two_groups_is_like_neither():
    """Its offset is small beside the variation along the other 99 modes."""
    rng, labels, flagged = np.random.default_rng(0), np.arange(60) % 2, []
    for _ in range(10):
        data = rng.normal(size=(140, 100))
        data[:, 0] += 5 * np.r_[2 * labels - 1, np.ones(40), np.zeros(40)]
        usual = Typicality(data[:60], labels, np.arange(60))
        flagged.append(usual.scores(data[60:]).min(axis=1).reshape(2, 40) > usual.threshold)
    members, relatives = np.mean(flagged, axis=(0, 2))
    assert members < 0.04
    assert relatives > 0.6
