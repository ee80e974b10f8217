from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der

from compute.atlas.lbfgs import MEMORY, History, Sample, line_search


def sampler(value, gradient):
    return lambda x: Sample(x, np.array([value(x)]), gradient(x))


def positive_definite(rng, size):
    factor = rng.normal(size=(size, size))
    return factor @ factor.T + size * np.eye(size)


parabola = sampler(lambda x: (x[0] - 1) ** 2, lambda x: 2 * (x - 1))


@given(seed=st.integers(0, 2**32 - 1), count=st.integers(1, MEMORY + 5))
def test_the_direction_is_that_of_dense_bfgs_over_the_last_pairs(seed, count):
    rng, size = np.random.default_rng(seed), 30
    hessian, smoothing = positive_definite(rng, size), positive_definite(rng, size)
    function = sampler(lambda x: x @ hessian @ x / 2, lambda x: hessian @ x)
    places = rng.normal(size=(count + 1, size))
    history = History.empty(places[0])
    for before, now in pairwise(places):
        history = history.after(function(before), function(now))
    moves = np.diff(places, axis=0)[-MEMORY:]
    changes = moves @ hessian
    inverse = smoothing * (moves[-1] @ changes[-1]) / (changes[-1] @ smoothing @ changes[-1])
    for s, y in zip(moves, changes, strict=True):
        left = np.eye(size) - np.outer(s, y) / (s @ y)
        inverse = left @ inverse @ left.T + np.outer(s, s) / (s @ y)
    gradient = rng.normal(size=size)
    direction = history.direction(gradient, lambda rows: rows @ smoothing)
    np.testing.assert_allclose(direction, -inverse @ gradient, atol=1e-10)


def test_a_pair_that_curves_downward_is_left_out():
    hill, history = sampler(lambda x: -x @ x, lambda x: -2 * x), History.empty(np.zeros(2))
    assert len(history.after(hill(np.zeros(2)), hill(np.ones(2)))) == 0


def test_rosenbrocks_valley_is_descended_with_about_one_trial_a_step():
    function = sampler(rosen, rosen_der)
    sample, evaluations = function(np.array([-1.2, 1.0])), 0
    history = History.empty(sample.x)
    while sample.value > 1e-16 and evaluations < 70:
        direction = history.direction(sample.gradient, lambda rows: rows)
        found, trials = line_search(function, sample, direction, 1 / np.abs(direction).max())
        sample, history, evaluations = found, history.after(sample, found), evaluations + trials
    np.testing.assert_allclose(sample.x, 1, atol=1e-7)


@given(exponent=st.floats(-4, 5))
def test_the_line_search_meets_the_wolfe_conditions_from_any_first_length(exponent):
    start = parabola(np.zeros(1))
    found, _ = line_search(parabola, start, np.array([10**exponent]), np.inf)
    assert found.value <= start.value + 1e-4 * start.gradient @ found.x
    assert found.gradient >= 0.95 * start.gradient


def test_the_line_search_goes_no_farther_than_allowed():
    found, _ = line_search(parabola, parabola(np.zeros(1)), np.array([1e-3]), 7)
    assert found.x == pytest.approx(7e-3)


@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("part", ["terms", "gradient"])
def test_the_line_search_backs_away_from_where_the_function_fails(failure, part):
    def function(x):
        return parabola(x)._replace(**{part: np.array([failure])} if x[0] > 0.3 else {})

    found, _ = line_search(function, parabola(np.zeros(1)), np.ones(1), np.inf)
    assert 0 < found.x[0] <= 0.3


def test_the_line_search_gives_up_uphill_and_on_a_wrong_gradient():
    start = parabola(np.zeros(1))
    assert line_search(parabola, start, -np.ones(1), np.inf) == (None, 0)
    assert line_search(parabola, start._replace(gradient=np.ones(1)), -np.ones(1), 1)[0] is None
