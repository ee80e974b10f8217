"""The inverse map, the image distance and its gradients. Nothing here needs VTK or pydantic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from compute.atlas.objective import Objective, Problem
from compute.attachment.distances import Attachment
from compute.deformation.images import Warp
from compute.deformation.model import Deformation
from compute.deformation.sampling import Reading
from compute.deformation.shooting import Scheme
from compute.kernels.arrays import to_host
from compute.shapes.image import Image
from tests.atlas.problems import ellipsoid, fit, outline
from tests.gpu.devices import card, stand_in, xp  # noqa: F401
from tests.images.blobs import pictured

SCHEME = Scheme("midpoint", 2)


def image_problem(dimension, with_mesh=False, **options):
    stand = (outline if dimension == 2 else ellipsoid)(20)

    def specimen(swelling):
        objects = {"scan": replace(stand, image=pictured(dimension, 1.5, swelling))}
        return objects | (
            {"rim": stand.moved_to(stand.points * (4 + swelling))} if with_mesh else {}
        )

    attachments = {"scan": Attachment("image", 0.2), "rim": Attachment("varifold", 1, 3)}
    points = np.random.default_rng(0).uniform(-8, 8, (12, dimension))
    return Problem(specimen(0), [specimen(1), specimen(-1)], attachments, points, 6.0, **options)


def some_momenta(problem):
    return 0.7 * np.random.default_rng(1).normal(size=(2, *problem.control_points.shape))


def test_the_inverse_map_converges_to_the_oracle(shared, monkeypatch):
    oracle = np.load(shared / "oracles/deformetrica/image_2d.npz")
    image, exact = Image(oracle["image"], np.eye(3)), oracle["backward_rk2_1001_inverse_map"]

    def error(steps):
        flow = Deformation(oracle["control_points"], 6.0, "midpoint", steps, np.float64)
        moves = Warp(flow, image).moves(oracle["momenta"], inverse=True)
        return abs(np.moveaxis(moves + np.indices(image.values.shape), 0, -1) - exact).max()

    assert error(10) < 0.02  # pixels, where the peer's default is off by 0.13
    monkeypatch.setattr("compute.deformation.lattice._NODES_PER_WIDTH", 6)
    assert error(16) < error(8) / 3.5
    assert error(400) < 1e-5


@given(st.lists(st.integers(2, 6), min_size=2, max_size=3), st.integers(0, 99))
def test_reading_is_linear_interpolation_and_has_its_transpose(shape, seed):
    random = np.random.default_rng(seed)
    image, places = random.normal(size=shape), random.uniform(-2, 7, (len(shape), 30))
    reading, weights, spread = Reading(image, places), random.normal(size=30), np.zeros(shape)
    expected = map_coordinates(image, places, order=1, mode="nearest")
    np.testing.assert_allclose(reading.values, expected, atol=1e-12)
    reading.add_in_image(weights, spread)
    assert (spread * image).sum() == pytest.approx(weights @ expected)


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize(("with_mesh", "spacing"), [(False, None), (True, None), (False, 3.0)])
def test_gradients_pass_finite_differences(dimension, with_mesh, spacing):
    problem = image_problem(dimension, with_mesh, image_spacing=spacing)
    objective, random = Objective(problem, np.float64), np.random.default_rng(2)
    at = objective.parameters(some_momenta(problem))
    gradient = objective.evaluate(at, SCHEME).gradient
    for name, values in at._asdict().items():
        step = 1e-8 * random.normal(size=values.shape)
        high, low = (
            objective.evaluate(at._replace(**{name: values + each}), SCHEME).terms.sum()
            for each in (step, -step)
        )
        assert (high - low) / 2 == pytest.approx((getattr(gradient, name) * step).sum(), rel=1e-4)


@pytest.mark.parametrize("dimension", [2, 3])
def test_at_rest_the_objective_is_the_integral_of_squared_differences(dimension):
    problem = image_problem(dimension)
    objective = Objective(problem, np.float64)
    terms = objective.evaluate(objective.parameters(), SCHEME).terms * problem.width**2
    gap = problem.template["scan"].image.values - problem.targets[0]["scan"].image.values
    assert terms[0, 0] == pytest.approx((gap**2).sum() * 1.5**dimension / 0.2**2)


def test_the_jacobian_is_the_growth_of_a_small_cell():
    problem = image_problem(2)
    image, momenta = problem.template["scan"].image, some_momenta(problem)[0]
    flow = Deformation(problem.control_points, problem.width, dtype=np.float64)
    ends = flow.carry(momenta, image.positions(np.array([[9, 8.0]])) + 1e-4 * np.eye(3, 2, -1))
    expected = np.linalg.det((ends[1:] - ends[0]) / 1e-4)
    assert abs(expected - 1) > 0.05
    assert Warp(flow, image).jacobian(momenta).values[9, 8] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_device_gives_the_same_objective(dimension, xp):  # noqa: F811
    problem, answers = image_problem(dimension, image_spacing=2.0), []
    for objective in (Objective(problem, np.float32, each) for each in (np, xp)):
        terms, gradient = objective.evaluate(objective.parameters(some_momenta(problem)), SCHEME)
        answers.append([to_host(each) for each in (terms, *gradient[1:])])
    for mine, theirs in zip(*answers, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-3 * abs(theirs).max())


def test_a_device_runs_a_whole_fit(xp):  # noqa: F811
    ends = [fit(image_problem(2), xp=each, max_iterations=25).trace[-1] for each in (np, xp)]
    assert ends[1] == pytest.approx(ends[0], rel=0.1)
