import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.deformation.model import Deformation
from compute.metamorphosis.examples import AS_COMPUTED, PRINTED, criss_cross, squeeze
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.matching import SLACK, lowest_action, match, match_smoothly
from compute.metamorphosis.shooting import Shooter
from compute.metamorphosis.starts import Pair

METRIC = Metric(1.0, 0.4, 1.5, 0.02)
EXAMPLES = {"criss_cross": criss_cross(), "squeeze": squeeze()}
seeds, dimensions = st.integers(0, 10**6), st.sampled_from([2, 3])


def problem(seed, axes, move=0.2):
    random = np.random.default_rng(seed)
    source = random.normal(size=(axes, 5))
    pair = Pair(source, source + move * random.normal(size=source.shape))
    return pair, source.T[:2] + 0.2 * random.normal(size=(2, axes))


@given(seeds, dimensions)
def test_derivatives_of_the_hamiltonian_match_differences(seed, axes):
    (q, p), centroids = problem(seed, axes)
    direction = np.random.default_rng(seed).normal(size=q.shape)
    here, up, down = (Configuration(METRIC, centroids, q + h * direction) for h in (0, 1e-6, -1e-6))

    def slope(of):
        return (of(up) - of(down)) / 2e-6

    def along(matrix):
        return np.tensordot(matrix, direction, 2)

    energy = slope(lambda at: (p * (p @ at.cometric)).sum() / 2)
    assert along(here.force(p)) == pytest.approx(energy, abs=1e-6)
    assert along(here.shear(p)) == pytest.approx(slope(lambda at: p @ at.cometric), abs=1e-6)
    assert along(here.curvature(p)) == pytest.approx(slope(lambda at: at.force(p)), abs=1e-5)


@settings(max_examples=8)
@given(seeds, dimensions)
def test_a_match_lands_conserves_h_and_is_the_same_backwards(seed, axes):
    pair, centroids = problem(seed, axes)
    found = match(pair, METRIC, centroids)
    assert found.geodesic.positions[-1] == pytest.approx(pair.target, abs=1e-7)
    assert found.geodesic.hamiltonians() == pytest.approx(found.action, rel=1e-5)
    backwards = lowest_action(Pair(*pair[::-1]), METRIC, centroids)
    assert backwards == pytest.approx(found.action, rel=1e-4)


@settings(max_examples=5)
@given(seeds, dimensions, st.sampled_from([1e-3, 40.0]))
def test_the_action_follows_units_and_ignores_pose_and_order(seed, axes, scale):
    pair, centroids = problem(seed, axes)
    turn = scale * np.linalg.qr(np.random.default_rng(seed).normal(size=(axes, axes)))[0]
    moved = Pair(*(turn @ end[:, ::-1] + 1e3 * scale for end in pair))
    metric = METRIC._replace(width=scale * METRIC.width, growth_width=scale * METRIC.growth_width)
    action = lowest_action(moved, metric, centroids[::-1] @ turn.T + 1e3 * scale)
    assert action == pytest.approx(scale**2 * lowest_action(pair, METRIC, centroids), rel=1e-4)


@pytest.mark.parametrize("axes", [2, 3])
def test_without_nu_shooting_is_the_atlas_s(axes):
    pair, centroids = problem(1, axes)
    momenta, carried = 3 * (pair.target - pair.source), centroids
    geodesic = Shooter(pair, Metric(0.8, 1, 0, 0), centroids[:0], 64).shoot(momenta)
    atlas = Deformation(pair.source.T, 0.8, "midpoint", 400, np.float64)
    ends = atlas.carry(momenta.T, np.concatenate([pair.source.T, carried]))
    assert pytest.approx(ends[:5], abs=1e-5) == geodesic.positions[-1].T
    assert pytest.approx(ends[5:], abs=1e-5) == geodesic.carry(carried.T)[-1].T


def test_lddmm_is_exact_where_it_can_be():
    pair, none = problem(2, 3)[0], np.zeros((0, 3))
    found = match_smoothly(pair, 1.0)
    assert found.exact
    assert found.miss < 1e-7
    nearly = lowest_action(pair, Metric(1.0, 1, 0, 1e-8), none)
    assert found.action == pytest.approx(nearly, rel=1e-4)


@pytest.mark.parametrize("name", EXAMPLES)
def test_classical_and_inexact_matches_meet_the_oracle(name, oracle):
    pair, expected = EXAMPLES[name], oracle[name]
    assert np.stack(pair).mT == pytest.approx(np.array([expected["q0"], expected["q1"]]))
    for nu in ("2", "0.2", "0.001", "0.0001"):
        action = match(pair, PRINTED._replace(floor=float(nu)), np.zeros((0, 2))).action
        assert action == pytest.approx(expected["constant_nu"][nu], rel=1e-4)
    smooth = match_smoothly(pair, PRINTED.width)
    total = smooth.action + 10 * smooth.miss**2 / (2 * SLACK**2)
    assert not smooth.exact
    assert total == pytest.approx(expected["inexact_lddmm"]["0.1"]["total"], rel=1e-4)


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("convention", ["paper", "code"])
def test_actions_and_gradients_meet_the_oracle(name, convention, oracle):
    pair, metric = EXAMPLES[name], {"paper": PRINTED, "code": AS_COMPUTED}[convention]
    for point in oracle[name][convention]["points"]:
        centroids = np.array([point["h"]], float)
        found = match(pair, metric, centroids)
        assert found.action == pytest.approx(point["S"], rel=1e-4)
        if point["h"] in ([0.2, 0.3], [0.6, 0.5]):
            gradient = found.geodesic.gradient()[0]
            assert gradient == pytest.approx(point["dS_dh_of_this_branch"], abs=1e-4)
    shooter = Shooter(pair, metric, centroids, 400)
    end = shooter.shoot(np.transpose(point["p0"])).positions[-1]
    assert end == pytest.approx(pair.target, abs=1e-6)
