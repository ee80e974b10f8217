import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from compute.statistics.linear import Design, LinearTest, indicators
from compute.statistics.permutations import constant_within, donors, holm, members_of, p_value

seeds = st.integers(0, 10**6)


def model(variable, rng, covariates=None, blocks=None, permutations=39):
    count = len(variable)
    covariates = np.empty((count, 0)) if covariates is None else covariates[:, None]
    design = Design(
        variable[:, None] * 1.0, covariates, np.arange(count) if blocks is None else blocks
    )
    return LinearTest(design, permutations, rng)


def uneven_blocks(rng):
    return rng.permutation(np.r_[np.arange(9), rng.integers(9, size=12)])


@given(seeds)
def test_a_value_of_whole_blocks_moves_between_whole_blocks(seed):
    blocks = uneven_blocks(rng := np.random.default_rng(seed))
    shuffled = blocks[donors(blocks, blocks, 20, rng)]
    assert (shuffled[0] == blocks).all()
    assert (shuffled[1:] != blocks).any()
    assert all(constant_within(row, blocks) and len(set(row)) == 9 for row in shuffled)


@given(seeds)
def test_a_value_that_varies_within_blocks_stays_with_its_fellows_and_in_its_stratum(seed):
    blocks = uneven_blocks(rng := np.random.default_rng(seed))
    for order in donors(np.arange(21), blocks, 10, rng, strata=blocks % 2):
        assert sorted(order) == list(range(21))
        assert all(len(set(blocks[order[members]])) == 1 for members in members_of(blocks))
        assert (blocks[order] % 2 == blocks % 2).all()


def test_ties_and_the_observed_value_count_against_significance():
    assert p_value(np.array([0.3, 0.1 + 0.2 - 1e-16, 0.2, 0.1])) == 0.5
    assert p_value(np.zeros(5)) == 1


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


def test_one_response_gives_students_p():
    rng, labels = np.random.default_rng(1), np.arange(40) % 2
    values = rng.normal(size=40) + 0.6 * labels
    test, expected = (
        model(labels, rng, permutations=9999),
        ttest_ind(values[::2], values[1::2]).pvalue,
    )
    assert abs(p_value(test.statistics(values[:, None])) - expected) < 0.01
    assert abs(test.vertex_p_values([values[:, None, None]])[0] - expected) < 0.01
    assert np.isclose(test.explained(values[:, None]), np.corrcoef(labels, values)[0, 1] ** 2)


@given(seeds)
def test_slopes_are_least_squares(seed):
    rng = np.random.default_rng(seed)
    variable, covariates = indicators(np.arange(15) % 3), rng.normal(1e3, 1, (15, 2))
    responses = rng.normal(size=(15, 4))
    expected = np.linalg.lstsq(np.c_[variable, covariates, np.ones(15)], responses)[0][:2]
    test = LinearTest(Design(variable, covariates, np.arange(15)), 1, rng)
    np.testing.assert_allclose(test.slopes(responses), expected, atol=1e-7)


def test_a_confounder_fools_the_test_only_until_it_is_adjusted_for():
    rng, rejections = np.random.default_rng(0), np.zeros(2)
    for _ in range(200):
        age = rng.normal(size=30)
        dose, shapes = age + rng.normal(size=30), rng.normal(size=(30, 8)) + age[:, None]
        rejections += [p_value(model(dose, rng, c).statistics(shapes)) <= 0.05 for c in (None, age)]
    assert rejections[0] > 120
    assert rejections[1] <= 18


def test_relatives_fool_the_test_only_until_they_are_marked():
    rng, rejections = np.random.default_rng(0), np.zeros(2)
    blocks = np.repeat(np.arange(12), [2, 3, 4] * 4)
    for _ in range(200):
        shapes = rng.normal(size=(12, 8))[blocks] + 0.3 * rng.normal(size=(36, 8))
        tests = (model(blocks % 2, rng, blocks=each) for each in (None, blocks))
        rejections += [p_value(test.statistics(shapes)) <= 0.05 for test in tests]
    assert rejections[0] > 120
    assert rejections[1] <= 18


def test_a_small_group_that_only_varies_more_is_seldom_called_different():
    """Without studentising, both tests reject in over half of the cohorts."""
    rng, labels, rejections = np.random.default_rng(0), np.arange(32) < 8, np.zeros(2)
    for _ in range(100):
        shapes, test = rng.normal(size=(32, 60)) * (1 + labels[:, None]), model(labels, rng)
        p = p_value(test.statistics(shapes)), test.vertex_p_values([shapes[..., None]]).min()
        rejections += np.less_equal(p, 0.05)
    assert rejections.max() <= 15


def test_a_map_is_not_fooled_by_four_subjects_that_vary_more():
    rng, labels, rejections = np.random.default_rng(0), np.arange(17) < 4, 0
    for _ in range(100):
        field = rng.normal(size=(17, 300, 1)) * (1 + 2 * labels[:, None, None])
        rejections += model(labels, rng).vertex_p_values([field]).min() <= 0.05
    assert rejections <= 10


def test_maps_control_the_family_wise_error_over_unlike_objects():
    rng, false_alarms, found = np.random.default_rng(0), 0, 0
    for _ in range(200):
        labels = np.arange(20) % 2
        fields = [rng.normal(size=(20, 60, 1)), 100 * rng.normal(size=(20, 10, 3))]
        fields[0][:, 0, 0] += 4 * labels
        fields[1][:, -1] = 0
        p = model(labels, rng).vertex_p_values(fields)
        found, false_alarms = found + (p[0] <= 0.05), false_alarms + (p[1:].min() <= 0.05)
        assert p[-1] == 1
    assert found > 190
    assert false_alarms <= 18
