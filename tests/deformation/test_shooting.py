import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.deformation.model import Deformation
from compute.deformation.shooting import Scheme, State, end_of, pull_back, shoot, squared_norm

TOLERANCE = {np.float64: 1e-9, np.float32: 1e-4}


@pytest.fixture(params=["shooting_2d", "shooting_3d"])
def oracle(request, shared):
    with np.load(shared / "oracles/deformetrica" / f"{request.param}.npz") as arrays:
        return dict(arrays)


def start_from(oracle, dtype):
    control, momenta, points = (
        (oracle[name].T / oracle["kernel_width"]).astype(dtype)
        for name in ("control_points", "momenta", "points")
    )
    return State(np.stack([control, momenta])[None], points[None, None])


def trajectories(oracle, scheme, dtype):
    """Control points, momenta and carried points at every step, laid out as the oracle's are."""
    start = start_from(oracle, dtype)
    states = [start, *(step.end for step in shoot(start, scheme))]
    phase, points = (np.concatenate(part).swapaxes(2, 3) for part in zip(*states, strict=True))
    assert phase.dtype == points.dtype == dtype
    found = {"control_points": phase[:, 0], "momenta": phase[:, 1], "points": points[:, 0]}
    return {name: path * oracle["kernel_width"] for name, path in found.items()}


def random_state(rng, dimension, batch=2):
    phase = rng.normal(size=(batch, 2, dimension, 19)) * np.array([1, 0.3])[:, None, None]
    return State(phase, rng.normal(size=(batch, 1, dimension, 23)))


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_euler_steps_match_the_oracle(oracle, dtype):
    for name, path in trajectories(oracle, Scheme("euler", 10), dtype).items():
        np.testing.assert_allclose(path, oracle[f"euler11_{name}"], rtol=0, atol=TOLERANCE[dtype])
    norm = squared_norm(start_from(oracle, dtype).phase)[0] * oracle["kernel_width"] ** 2
    np.testing.assert_allclose(norm, oracle["norm_squared"], rtol=TOLERANCE[dtype])


def test_the_midpoint_geodesic_matches_the_oracle(oracle):
    found = trajectories(oracle, Scheme("midpoint", 10), np.float64)
    for name in ("control_points", "momenta"):
        np.testing.assert_allclose(found[name], oracle[f"rk2_11_{name}"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("midpoint", 2)])
def test_each_scheme_converges_at_its_order(oracle, integrator, order):
    ends = [trajectories(oracle, Scheme(integrator, n), np.float64)["points"][-1] for n in (20, 40)]
    coarse, fine = (np.abs(end - oracle["rk2_1001_points"][-1]).max() for end in ends)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 3e-6), (np.float32, 1e-4)])
def test_fine_midpoint_steps_reach_the_converged_oracle(oracle, dtype, tolerance):
    for name, path in trajectories(oracle, Scheme("midpoint", 1000), dtype).items():
        np.testing.assert_allclose(path[::100], oracle[f"rk2_1001_{name}"], rtol=0, atol=tolerance)


@given(
    seed=st.integers(0, 2**32 - 1),
    dimension=st.integers(2, 3),
    scheme=st.builds(Scheme, st.sampled_from(["euler", "midpoint"]), st.integers(1, 4)),
)
def test_the_adjoint_passes_finite_differences(seed, dimension, scheme):
    rng = np.random.default_rng(seed)
    start, direction, weights = (random_state(rng, dimension) for _ in range(3))

    def product(a, b):
        return np.vdot(a.phase, b.phase) + np.vdot(a.points, b.points)

    ahead, behind = (
        product(end_of(start.plus(h, direction), scheme), weights) for h in (1e-6, -1e-6)
    )
    slope = product(pull_back(list(shoot(start, scheme)), weights), direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_geodesic_keeps_its_energy_and_its_total_momentum(dimension):
    start = random_state(np.random.default_rng(0), dimension)
    end = end_of(start, Scheme("midpoint", 100))
    np.testing.assert_allclose(squared_norm(end.phase)[0], squared_norm(start.phase)[0], rtol=1e-4)
    np.testing.assert_allclose(end.phase[:, 1].sum(axis=2), start.phase[:, 1].sum(axis=2))


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shift", [0, 1e4])
def test_a_deformation_carries_points_in_their_own_order_and_units(oracle, dtype, shift):
    control_points, width = oracle["control_points"] + shift, float(oracle["kernel_width"])
    deformation = Deformation(control_points, width, "euler", 10, dtype)
    momenta = np.stack([oracle["momenta"], 0 * oracle["momenta"]])
    moved, still = deformation.carry(momenta, oracle["points"] + shift)
    np.testing.assert_allclose(moved - shift, oracle["euler11_points"][-1], 0, TOLERANCE[dtype])
    np.testing.assert_array_equal(still, oracle["points"] + shift)


def test_a_path_follows_the_flow_between_its_steps(oracle):
    deformation = Deformation(oracle["control_points"], float(oracle["kernel_width"]), steps=23)
    path = deformation.path(oracle["momenta"], oracle["points"], 10)
    np.testing.assert_allclose(path, oracle["rk2_1001_points"], rtol=0, atol=2e-3)
    np.testing.assert_allclose(path[-1], deformation.carry(oracle["momenta"], oracle["points"]))
