import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from compute.statistics import validation
from compute.statistics.gaussian import Classifier, probabilities
from compute.statistics.permutations import means_by, p_value
from compute.statistics.rates import area_under, positive_rates, roc
from compute.statistics.validation import Sample

seeds = st.integers(0, 10**6)
SCHEMES = ["leave-1-out", "leave-2-out", "folds"]


def noise(rng, subjects, modes):
    return rng.normal(size=(subjects, modes)) / np.arange(1, modes + 1) ** 0.5


def accuracy(sample, scheme="leave-1-out"):
    held = validation.predict(
        sample, validation.folds_of(sample, scheme, 5, np.random.default_rng(0))
    )
    return np.mean(held.log_likelihoods.argmax(axis=1) == sample.labels[held.subjects])


@given(seeds, st.integers(2, 4), st.sampled_from([1, 5, 40]))
def test_likelihoods_are_those_of_the_plain_formula(seed, groups, modes):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(14) % groups, 0, 0, 0]
    data, new = noise(rng, 17, modes) + noise(rng, groups, modes)[labels], noise(rng, 3, modes)
    classifier = Classifier(data, np.arange(17))
    verdict = classifier.classify(labels[None], groups, new)
    kept, share = verdict.dimensions[0], verdict.shrinkages[0]
    if kept < min(16, modes):
        axes = np.linalg.svd(data - data.mean(axis=0))[2][:kept].T
        data, new = data @ axes, new @ axes
    means, sizes = means_by(data, labels), np.bincount(labels)
    scatter = (data - means[labels]).T @ (data - means[labels])
    inverse = np.linalg.inv(scatter + classifier.scale * share / (1 - share) * np.eye(len(scatter)))
    gaps = new[:, None] - means
    expected = -np.einsum("sga,ab,sgb->sg", gaps, inverse, gaps) * sizes / (sizes + 1)
    found = verdict.log_likelihoods[0]
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_held_out_label_cannot_reach_its_own_prediction(scheme):
    rng = np.random.default_rng(0)
    sample = Sample(noise(rng, 18, 30), np.arange(18) // 6, np.arange(18) // 2)
    folds = validation.folds_of(sample, scheme, 3, rng)
    folds, labels = folds._replace(held=folds.held[:1]), sample.labels.copy()
    labels[folds.held[0]] = (labels[folds.held[0]] + 1) % 3
    before, after = (validation.predict(s, folds) for s in (sample, sample._replace(labels=labels)))
    np.testing.assert_array_equal(before.log_likelihoods, after.log_likelihoods)


@given(seeds, st.sampled_from(SCHEMES))
def test_relatives_are_held_out_together_and_everyone_is_held_out(seed, scheme):
    rng = np.random.default_rng(seed)
    blocks = rng.permutation(np.r_[np.arange(8), rng.integers(8, size=10)])
    folds = validation.folds_of(Sample(noise(rng, 18, 2), blocks % 2, blocks), scheme, 3, rng)
    assert set(np.concatenate(folds.held)) == set(range(18))
    assert all(np.isin(blocks, blocks[held]).sum() == len(held) for held in folds.held)


def test_twins_give_their_labels_away_unless_they_are_marked():
    rng, pairs = np.random.default_rng(0), np.arange(60) // 2
    data = noise(rng, 30, 80)[pairs] + 0.05 * noise(rng, 60, 80)
    assert accuracy(Sample(data, pairs % 2, np.arange(60))) > 0.95
    assert accuracy(Sample(data, pairs % 2, pairs)) < 0.7


def test_relatives_do_not_talk_the_classifier_out_of_shrinking():
    rng, pairs = np.random.default_rng(0), np.arange(60) // 2
    data = noise(rng, 30, 80)[pairs] + 0.05 * noise(rng, 60, 80)
    alone, marked = (
        Classifier(data, blocks).classify(pairs[None] % 2, 2, data[:1]).shrinkages[0]
        for blocks in (np.arange(60), pairs)
    )
    assert alone < 0.1 < marked


def test_a_difference_in_a_minor_mode_is_found():
    data, labels = noise(np.random.default_rng(0), 40, 10), np.arange(40) % 2
    data[:, 0] *= 30
    data[:, 9] += 2 * labels
    assert accuracy(Sample(data, labels, np.arange(40))) >= 0.95


@pytest.mark.parametrize("scheme", ["leave-1-out", "folds"])
def test_noise_is_classified_at_chance_and_seldom_significant(scheme):
    rng, accuracies, rejections = np.random.default_rng(0), [], 0
    for _ in range(100):
        sample = Sample(noise(rng, 17, 60), np.arange(17) % 2, np.arange(17))
        folds = validation.folds_of(sample, scheme, 5, rng)
        labellings = validation.permuted_labels(sample, folds, 39, rng)
        found = validation.balanced_accuracies(sample, folds, labellings)
        accuracies.append(found[0])
        rejections += p_value(found) <= 0.05
    assert 0.45 < np.mean(accuracies) < 0.55
    assert rejections <= 10


def test_probabilities_are_about_as_sure_as_they_are_right():
    rng, labels, sure, right = np.random.default_rng(0), np.arange(230) % 2, [], []
    for _ in range(30):
        data = noise(rng, 230, 100) + 0.06 * labels[:, None]
        verdict = Classifier(data[:30], np.arange(30)).classify(labels[None, :30], 2, data[30:])
        chances = probabilities(verdict.log_likelihoods[0])
        sure.append(chances.max(axis=1))
        right.append(chances.argmax(axis=1) == labels[30:])
    assert abs(np.mean(sure) - np.mean(right)) < 0.1


def test_noise_is_never_classified_with_certainty():
    """Plain GCV gives log odds of over 20 here."""
    rng = np.random.default_rng(0)
    data = noise(rng, 47, 60) / np.arange(1, 61)
    labellings = rng.permuted(np.tile(np.arange(27) % 2, (2000, 1)), axis=1)
    verdict = Classifier(data[:27], np.arange(27)).classify(labellings, 2, data[27:])
    assert np.ptp(verdict.log_likelihoods, axis=2).max() < 10


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_the_area_under_the_roc_is_scikit_learns_even_with_ties(cases):
    positive, scores = map(np.array, zip((True, 2), (False, 3), *cases, strict=True))
    assert np.isclose(area_under(*roc(positive, scores * 1.0)), roc_auc_score(positive, scores))


def test_rates_of_a_known_confusion():
    true, false = positive_rates(np.array([[56, 8], [2, 62]]))
    assert (true[0], false[0]) == (0.875, 0.03125)
