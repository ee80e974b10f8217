from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.atlas.descent import INTEGRATION_ERROR
from compute.atlas.objective import Objective
from compute.attachment.distances import Attachment
from compute.deformation.model import Deformation
from compute.deformation.shooting import Scheme
from compute.errors import FitError
from compute.kernels.threads import using_threads
from compute.shapes.mesh import all_points, landmarks, with_points
from tests.atlas.problems import (
    ellipsoid,
    evaluate,
    fit,
    mixed_problem,
    outline,
    planted,
    transformed,
)

FROZEN = {"move_template": False, "move_control_points": False}


def mean_gap(a, b):
    return np.linalg.norm(a - b, axis=-1).mean()


def targets_of(problem):
    return np.stack([all_points(target) for target in problem.targets])


def objective_at(problem, result):
    """The objective of what a fit returned, computed afresh on the full meshes in float64."""
    _, template, control_points, momenta = result.found
    template = with_points(problem.template, template)
    moved = replace(problem, template=template, control_points=control_points)
    return evaluate(moved, momenta, Scheme("midpoint", result.state.steps)).terms.sum()


@pytest.fixture(scope="module")
def curves():
    return planted({"shape": outline(60)}, {"shape": Attachment("varifold", 0.05, 0.5)})[0]


@pytest.mark.parametrize("dimension", [2, 3])
def test_planted_momenta_are_recovered_from_landmarks(dimension):
    cloud = landmarks(np.random.default_rng(1).uniform(-1, 1, (400, dimension)))
    problem, momenta = planted({"a": cloud}, {"a": Attachment("landmark", 1e-3)}, 1, **FROZEN)
    result = fit(problem, np.float64, steps=10, tolerance=1e-5)
    assert result.state.stop_reason == "converged"
    assert mean_gap(result.ends(problem), targets_of(problem)) < 1e-4
    unseen = np.random.default_rng(2).uniform(-1, 1, (100, dimension))
    flow = Deformation(problem.control_points, problem.width)
    truth = flow.carry(momenta, unseen)
    assert mean_gap(flow.carry(result.found.momenta, unseen), truth) < mean_gap(unseen, truth) / 500
    np.testing.assert_allclose(result.found.template, cloud.points, atol=1e-12)
    np.testing.assert_allclose(result.found.control_points, problem.control_points, atol=1e-12)


@pytest.mark.parametrize("metric", ["current", "varifold"])
@pytest.mark.parametrize("shape", [outline(120), ellipsoid(300)], ids=["curve", "surface"])
def test_a_planted_deformation_is_matched_at_no_more_than_its_own_cost(shape, metric):
    problem, momenta = planted({"a": shape}, {"a": Attachment(metric, 0.05, 0.6)}, 1, **FROZEN)
    result = fit(problem)
    truth, before = (
        evaluate(problem, each, Scheme("midpoint", 10)) for each in (momenta, 0 * momenta)
    )
    assert result.state.stop_reason == "converged"
    assert result.found.terms[0, 0] < before.terms[0, 0] / 500
    assert result.found.terms.sum() < truth.terms.sum()


def test_the_atlas_finds_the_planted_template_from_one_of_the_subjects():
    shape = landmarks(ellipsoid(80).points)
    problem, _ = planted({"a": shape}, {"a": Attachment("landmark", 0.02)}, 8, size=0.06)
    result = fit(replace(problem, template=problem.targets[0]))
    assert result.state.stop_reason == "converged"
    first_gap = mean_gap(all_points(problem.targets[0]), shape.points)
    assert mean_gap(result.found.template, shape.points) < first_gap / 5


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_objective_falls_to_the_value_of_what_is_returned(dimension):
    problem, _ = mixed_problem(dimension)
    result = fit(problem, steps=3, coarse_first=False)
    assert result.state.stop_reason == "converged"
    assert (np.diff(result.trace) < 0).all()
    assert result.trace[-1] == pytest.approx(objective_at(problem, result), rel=1e-3)


@pytest.mark.parametrize("limit", [0, 1, 7, 10])
def test_running_out_of_iterations_is_not_convergence(curves, limit):
    result = fit(curves, max_iterations=limit)
    assert (result.state.stop_reason, result.state.iteration) == ("iteration_limit", limit)
    assert result.found.terms.sum() == pytest.approx(objective_at(curves, result), rel=1e-3)


def test_a_descent_that_cannot_follow_its_gradient_has_stalled(curves, monkeypatch):
    honest = Objective.evaluate

    def uphill(*arguments):
        evaluation = honest(*arguments)
        for part in evaluation.gradient:
            part *= -1
        return evaluation

    monkeypatch.setattr(Objective, "evaluate", uphill)
    assert fit(curves).state.stop_reason == "stalled"


def test_steps_are_added_until_the_flow_is_accurate():
    marks = {"a": landmarks(outline(40).points)}
    problem, _ = planted(marks, {"a": Attachment("landmark", 0.02)}, 1, size=0.6, **FROZEN)
    result = fit(problem)
    exact = result.ends(problem, steps=200)
    error = np.linalg.norm(result.ends(problem) - exact) / np.linalg.norm(exact - marks["a"].points)
    assert result.state.steps > 2
    assert error < 1.1 * INTEGRATION_ERROR


def test_a_fit_is_repeatable_and_does_not_depend_on_place(curves):
    with using_threads(2):
        first, second = fit(curves), fit(curves)
    np.testing.assert_array_equal(first.found.momenta, second.found.momenta)
    near, far = (
        fit(transformed(curves, move), coarse_first=False) for move in (np.copy, lambda x: x + 1e4)
    )
    assert far.trace[-1] == pytest.approx(near.trace[-1], rel=0.02)
    assert mean_gap(far.found.template - 1e4, near.found.template) < 0.01


@settings(max_examples=40)
@given(
    metric=st.sampled_from(["landmark", "current", "varifold"]),
    shape=st.sampled_from([outline(12), ellipsoid(12)]),
    noise=st.sampled_from([1e-30, 1e-12, 1e-6, 1, 1e6, 1e30]),
    width=st.sampled_from([1e-12, 1e-3, 1, 1e3, 1e12]),
    narrow=st.sampled_from([1e-12, 1e-3, 1, 1e3, 1e12]),
)
def test_absurd_settings_give_finite_numbers_or_a_clear_error(metric, shape, noise, width, narrow):
    attachment = Attachment(metric, noise, None if metric == "landmark" else narrow)
    problem, _ = planted({"a": shape}, {"a": attachment}, 2)
    try:
        with np.errstate(all="ignore"):
            result = fit(replace(problem, width=width), max_iterations=12)
    except FitError as error:
        assert "leave them out" in str(error)  # noqa: PT017
    else:
        assert all(np.isfinite(part).all() for part in (*result.found, result.trace))


@pytest.mark.parametrize("metric", ["landmark", "varifold"])
def test_a_subject_with_a_nan_is_an_error_and_no_result(metric):
    attachment = Attachment(metric, 0.1, None if metric == "landmark" else 0.5)
    problem, _ = planted({"a": outline(40)}, {"a": attachment})
    problem.targets[1]["a"].points[7, 0] = np.nan
    with pytest.raises(FitError, match="not a finite number"):
        fit(problem)
