import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group
from sklearn.decomposition import PCA

from compute.statistics.space import embed, generalisation, mode_momenta, products

seeds = st.integers(0, 10**6)


@given(seeds, st.sampled_from([2, 3]), st.sampled_from([3, 40, 600]))
def test_coordinates_keep_the_kernels_distances(seed, axes, count):
    rng = np.random.default_rng(seed)
    points, momenta = rng.uniform(0, 9, (count, axes)), rng.normal(size=(9, count, axes))
    kernel, gap = np.exp(-cdist(points, points, "sqeuclidean") / 1.5**2), momenta[0] - momenta[1]
    scores = embed(momenta, points + 1e4, 1.5)
    assert np.isclose(((scores[0] - scores[1]) ** 2).sum(), np.trace(gap.T @ kernel @ gap))


@given(seeds, st.floats(1e-3, 1e3))
def test_scores_ignore_pose_and_order_and_follow_the_unit(seed, unit):
    rng = np.random.default_rng(seed)
    points, momenta = rng.normal(size=(6, 3)), rng.normal(size=(8, 6, 3))
    turn, order = unit * special_ortho_group.rvs(3, random_state=rng), rng.permutation(8)
    moved = embed(momenta[order] @ turn, points @ turn, unit)
    np.testing.assert_allclose(moved / unit, embed(momenta, points, 1)[order], atol=1e-6)


def test_modes_are_orthonormal_and_rebuild_the_momenta():
    rng = np.random.default_rng(0)
    points, momenta = rng.normal(size=(6, 2)), rng.normal(size=(7, 6, 2))
    scores = embed(momenta, points, 1)
    modes = mode_momenta(momenta, scores)
    np.testing.assert_allclose(products(modes, points, 1), np.eye(6), atol=1e-9)
    np.testing.assert_allclose(momenta.mean(axis=0) + np.tensordot(scores, modes, 1), momenta)


def test_generalisation_is_what_pca_of_the_others_rebuilds():
    data, lost, total = np.random.default_rng(0).normal(size=(9, 12)), 0, 0
    for subject in range(9):
        pca, own = PCA(3).fit(np.delete(data, subject, axis=0)), data[[subject]]
        lost += ((own - pca.inverse_transform(pca.transform(own))) ** 2).sum()
        total += ((own - pca.mean_) ** 2).sum()
    assert np.isclose(generalisation(data, np.arange(9)[:, None])[2], 1 - lost / total)
