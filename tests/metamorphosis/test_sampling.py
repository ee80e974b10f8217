import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.checkpoints import checkpointing
from compute.metamorphosis import diagnostics
from compute.metamorphosis.lattice import Landscape, Lattice
from compute.metamorphosis.sampling import Posterior, Sampler

METHODS = ["mala", "pcn"]


def posterior_of(potential, axes=2):
    lattice = Lattice(axes, 0.4, 11)
    return Posterior(potential, Landscape(lattice, potential(lattice.nodes[:, None])[0]))


def gaussian(centroids):
    """With the prior, every coordinate is N(0.6, 1/4)."""
    return 1.5 * ((centroids - 0.8) ** 2).sum(axis=(1, 2)), 3 * (centroids - 0.8)


def wells(centroids):
    """Two narrow modes at x = ±1.2, the right one three times as heavy."""
    offsets = centroids - np.array([[-1.2, 0], [1.2, 0]])
    logs = np.log([1, 3]) - (offsets**2).sum(axis=2) / (2 * 0.1**2)
    total = np.logaddexp(*logs.T)
    return -total, (np.exp(logs - total[:, None])[..., None] * offsets).sum(1, keepdims=True) / 0.01


def mixing(drawn):
    series = diagnostics.invariant_series(drawn.samples, drawn.potentials)
    return diagnostics.mixing_of(list(series.values()))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("axes", "centroids"), [(2, 1), (3, 2)])
def test_a_known_posterior_is_sampled(method, axes, centroids):
    drawn = Sampler(posterior_of(gaussian, axes), method, centroids, 128, 500).run()
    assert drawn.samples.mean(axis=(0, 1)) == pytest.approx(0.6, abs=0.04)
    assert drawn.samples.var(axis=(0, 1)) == pytest.approx(0.25, abs=0.025)
    assert drawn.acceptance == pytest.approx({"mala": 0.55, "pcn": 0.35}[method], abs=0.06)


def test_jumps_weigh_separate_modes_and_a_stuck_walk_is_reported():
    jumping, walking = (Sampler(posterior_of(wells), m, 1, 16, 1000).run() for m in METHODS)
    assert (jumping.samples[..., 0] > 0).mean() == pytest.approx(0.75, abs=0.04)
    assert mixing(jumping).mixed
    assert mixing(walking).r_hat > 1.2
    assert not mixing(walking).mixed


@pytest.mark.parametrize("method", METHODS)
def test_failed_solves_are_counted_and_rejected(method):
    failures = []

    def fragile(centroids):
        broken = centroids[:, 0, 0] > 0.6
        failures.append((broken & (abs(centroids) < 4.6).all(axis=(1, 2))).sum())
        values, gradients = gaussian(centroids)
        return np.where(broken, np.nan, values), np.where(broken[:, None, None], np.nan, gradients)

    posterior = posterior_of(gaussian)._replace(potential=fragile)
    drawn = Sampler(posterior, method, 1, 32, 400).run()
    assert drawn.samples.shape == (32, 400, 1, 2)
    assert drawn.failed == sum(failures) > 1000
    assert drawn.samples[..., 0].max() <= 0.6
    assert drawn.samples[..., 0].mean() == pytest.approx(0.6 - 0.5 * (2 / np.pi) ** 0.5, abs=0.03)


def test_a_seed_fixes_the_chain_and_a_cancelled_one_resumes():
    class Store(dict):
        read, write = dict.get, dict.__setitem__

    def cancel(progress):
        if progress.iteration == 110:
            raise KeyboardInterrupt

    sampler, store, seen = Sampler(posterior_of(gaussian), "mala", 2, 4, 30, seed=5), Store(), []
    with pytest.raises(KeyboardInterrupt), checkpointing(store, seconds=0):
        sampler.run(cancel)
    with checkpointing(store):
        resumed = sampler.run(seen.append)
    assert seen[1].iteration == 110
    np.testing.assert_equal(resumed, sampler.run())
    other = Sampler(posterior_of(gaussian), "mala", 2, 4, 30, seed=6).run()
    assert (other.samples != resumed.samples).all()


@pytest.mark.parametrize("rho", [0, 0.9])
def test_effective_samples_of_an_autoregression(rho):
    series = np.random.default_rng(0).normal(size=(8, 5000))
    for t in range(1, 5000):
        series[:, t] = rho * series[:, t - 1] + (1 - rho**2) ** 0.5 * series[:, t]
    expected = series.size * (1 - rho) / (1 + rho)
    assert diagnostics.effective_samples(series) == pytest.approx(expected, rel=0.12)
    assert diagnostics.autocorrelation(series)[:4] == pytest.approx(rho ** np.arange(4), abs=0.02)
    assert diagnostics.r_hat(series) < 1.01


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x + np.arange(4)[:, None] / 2,
        lambda x: x * np.array([[1], [1], [1], [4]]),
        lambda x: x + np.linspace(0, 2, 500),
        lambda x: 0 * x,
    ],
    ids=["means differ", "spreads differ", "drift", "stuck"],
)
def test_chains_that_disagree_have_not_mixed(spoil):
    series = np.random.default_rng(0).normal(size=(4, 500))
    assert diagnostics.mixing_of([series]).mixed
    assert diagnostics.r_hat(spoil(series)) > 1.05


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([2, 3]))
def test_summaries_ignore_how_centroids_are_numbered(seed, count, axes):
    random = np.random.default_rng(seed)
    samples, potentials = random.normal(size=(2, 20, count, axes)), random.normal(size=(2, 20))
    order = random.random((2, 20, count, 1)).argsort(axis=2)
    shuffled = np.take_along_axis(samples, order, axis=2)
    np.testing.assert_equal(*(diagnostics.relabelled(s, potentials) for s in (samples, shuffled)))
    series = (
        list(diagnostics.invariant_series(s, potentials).values()) for s in (samples, shuffled)
    )
    np.testing.assert_allclose(*series, atol=1e-12)


def test_batches_of_chains_differ_and_do_not_depend_on_each_other():
    whole, first = (Sampler(posterior_of(gaussian), "mala", 1, n, 20).run(batch=2) for n in (5, 2))
    np.testing.assert_equal(whole.samples[:2], first.samples)
    assert len(np.unique(whole.samples[:, -1])) == 5 * 2
