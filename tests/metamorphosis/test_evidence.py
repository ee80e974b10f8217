from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import growth_calibration as simulated
from compute.analyses.growth_pairs import fitted
from compute.metamorphosis import evidence
from compute.metamorphosis.frame import frame_of
from compute.metamorphosis.geodesic_posterior import Calibrated
from compute.metamorphosis.hamiltonian import Configuration
from compute.metamorphosis.lattice import log_sum_exp
from compute.metamorphosis.sites import find_sites, find_sites_at_fitting_width, holding
from compute.metamorphosis.starts import Pair

seeds, dimensions = st.integers(0, 10**6), st.sampled_from([2, 3])


def normalised(source, target):
    return frame_of(source, normalised=True).pair(source, fitted(target, source), np)


def noisy_pair(seed, axes, count=12):
    return normalised(*simulated.pair(np.random.default_rng(seed), axes, count, bump=5)[:2])


def dense(frozen, centroids):
    """The log likelihood at each floor and amplitude, straight from its formula."""
    (axes, count), moves = frozen.midpoints.shape, frozen.moves[0]
    logs = np.zeros((len(frozen.floors), len(frozen.amplitudes)))
    for levels in np.ndindex(logs.shape):
        cometric = Configuration(frozen.metric(*levels), centroids, frozen.midpoints).cometric
        action = (moves.T * np.linalg.solve(cometric, moves.T)).sum() / 2
        logs[levels] = -axes / 2 * (count * np.log(action) + np.linalg.slogdet(cometric)[1])
    return logs


@settings(max_examples=10)
@given(seeds, dimensions)
def test_the_potential_and_its_gradient_follow_the_formula(seed, axes):
    frozen, random = evidence.freeze(noisy_pair(seed, axes)), np.random.default_rng(seed)
    centroids = frozen.midpoints.T[:2] + 0.2 * random.normal(size=(2, axes))
    step = 1e-5 * random.normal(size=centroids.shape)
    here, up, down = (-log_sum_exp(dense(frozen, centroids + k * step), (0, 1)) for k in (0, 1, -1))
    values, gradients = frozen.potential(np.stack([centroids, -centroids]))
    assert values[0] == pytest.approx(here, abs=5e-3)
    assert (gradients[0] * step).sum() == pytest.approx((up - down) / 2, rel=5e-3, abs=1e-7)
    assert frozen.potential(centroids[None])[0][0] == pytest.approx(values[0], abs=1e-9)


@pytest.mark.parametrize("axes", [2, 3])
def test_leaving_out_is_a_fresh_analysis_without_that_landmark(axes):
    pair = noisy_pair(3, axes, 9)
    frozen = evidence.freeze(pair)
    every = replace(frozen, moves=np.repeat(frozen.moves, 9, axis=0), leave_out=True)
    factors = evidence.weigh(every).log10_bayes_factors()
    for left_out in (0, 5):
        fewer = evidence.freeze(Pair(*(np.delete(end, left_out, axis=1) for end in pair)))
        expected = evidence.weigh(fewer).log10_bayes_factors()[0]
        assert factors[left_out] == pytest.approx(expected, abs=2e-3)


def test_the_likelihood_of_full_geodesics_is_the_frozen_one_given_the_frozen_action():
    pair = noisy_pair(0, 3)
    frozen = evidence.freeze(pair, amplitude=1, floor=0.01)
    centroids, step = frozen.midpoints.T[None, :2] + 0.1, np.full((1, 2, 3), 1e-6)
    likelihood = Calibrated(pair, frozen.metric(0, 0))

    def potential(at):
        return likelihood(at, frozen.action(at[0])[0], 0 * at)

    assert potential(centroids)[0] == pytest.approx(frozen.potential(centroids)[0], abs=2e-3)
    slopes = np.random.default_rng(0).normal(size=step.shape)
    up, here, down = (
        likelihood(centroids + k * step, 2 + k * (slopes * step).sum()[None], slopes)
        for k in (1, 0, -1)
    )
    assert (here[1] * step).sum() == pytest.approx((up[0] - down[0])[0] / 2, rel=1e-4)


@pytest.mark.parametrize("name", ["null", "growth3", "collapse"])
def test_the_outlines_meet_the_oracle(name, outlines):
    expected = outlines[name]
    pair = normalised(np.array(expected["q0_mm"]), np.array(expected["q1_mm"]))
    frozen, found, sites, _ = find_sites_at_fitting_width(evidence.freeze(pair))
    landscape = evidence.frozen_posterior(frozen, found, 1).landscape
    assert found.log10_bayes_factors()[0] == pytest.approx(expected["log10_bayes_factor"], abs=1e-3)
    assert sites.ravel() == pytest.approx(expected["posterior_mode"])
    mean = landscape.weights() @ landscape.lattice.nodes
    assert mean == pytest.approx(expected["posterior_mean"], abs=3e-3)
    assert evidence.frozen_error(frozen, pair, found.modes()) < 0.02


@pytest.mark.parametrize(
    ("design", "width"), [("pair", simulated.SMOOTH), ("cohort", simulated.FINE)]
)
def test_smooth_changes_raise_few_false_alarms(design, width):
    assert simulated.alarms(np.random.default_rng(0), design, 2, 30, width, 20) <= 1


def test_a_held_site_weighs_as_a_second_centroid():
    frozen = evidence.freeze(noisy_pair(1, 2), amplitude=3)
    sites = frozen.midpoints.T[[0, 6]] + 0.1
    held = holding(frozen, sites[:1]).potential(sites[None, 1:])[0][0]
    assert held == pytest.approx(-log_sum_exp(dense(frozen, sites), (0, 1)), abs=5e-3)


def test_the_support_for_two_sites_is_a_close_lower_bound():
    pair = normalised(*simulated.two_bumps(np.random.default_rng(1), 2, 30, 8)[:2])
    frozen = evidence.freeze(pair, amplitude=3, floor=0.01)
    found = find_sites(frozen)
    lattice, none = found.one.lattice, evidence.log_without_growth(frozen)
    near = np.linalg.norm(lattice.nodes[:, None] - found.sites, axis=2).min(axis=1) < 0.4
    rows = [holding(frozen, node[None]) for node in lattice.nodes[near]]
    terms = [
        evidence.weigh(row).log10_bayes_factors() * np.log(10) + evidence.log_without_growth(row)
        for row in rows
    ]
    summed = log_sum_exp(lattice.log_prior[near] + np.ravel(terms) - none, 0) / np.log(10)
    assert len(found.sites) == 2
    assert summed - 2 < found.support + evidence.CONVINCING <= summed


def test_a_bump_is_located():
    assert simulated.finds(np.random.default_rng(0), 2, 30, 5, 20)[0] >= 18
