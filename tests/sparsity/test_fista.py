"""Nothing here needs VTK or pydantic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.atlas.descent import Descent, Rules
from compute.atlas.objective import Objective, Problem
from compute.atlas.sparse import Penalty, SparseDescent, emptying_gamma
from compute.attachment.distances import Attachment
from compute.deformation.model import Deformation
from compute.kernels.arrays import to_host
from compute.progress import drive
from compute.shapes.mesh import landmarks
from tests.gpu.devices import card, stand_in, xp  # noqa: F401

GRID = np.mgrid[0:5, 0:5].reshape(2, -1).T * 1.0
PLANTED = [6, 18]


def two_bumps(**options):
    """Four subjects whose momenta are at two of 25 control points."""
    random = np.random.default_rng(0)
    points, momenta = random.uniform(0, 4, (120, 2)), np.zeros((4, *GRID.shape))
    momenta[:, PLANTED] = 0.15 * random.normal(size=(4, 2, 2))
    ends = Deformation(GRID, 1.0).carry(momenta, points) + 0.005 * random.normal(size=(4, 120, 2))
    targets, fixed = [{"a": landmarks(end)} for end in ends], {"move_template": False}
    attachments = {"a": Attachment("landmark", 0.1)}
    return Problem({"a": landmarks(points)}, targets, attachments, GRID, 1.0, **fixed | options)


def solved(problem, share, grouped=True, module=np, dtype=np.float64, tolerance=1e-6):
    descent = Descent(Objective(problem, dtype, module), Rules(steps=2, tolerance=tolerance))
    smooth = drive(descent, "").state
    penalty = Penalty(share * emptying_gamma(descent, smooth, grouped), grouped)
    found = drive(SparseDescent(descent, smooth, penalty, refit=False), "")
    return descent, penalty, found


def active(descent, found):
    momenta = descent.parameters(found.state.best.sample.x).momenta
    return np.flatnonzero(descent.objective.control.vectors_out(momenta).any(axis=(0, 2))).tolist()


@given(st.integers(0, 99), st.booleans(), st.floats(0.01, 3))
def test_shrinking_minimises_the_penalty_plus_the_distance(seed, grouped, step):
    random, penalty = np.random.default_rng(seed), Penalty(0.7, grouped)
    start = random.normal(size=(3, 2, 5))

    def cost(momenta):
        return penalty.by_subject(momenta).sum() + ((momenta - start) ** 2).sum() / (2 * step)

    best = penalty.shrunk(start, step)
    assert all(cost(best) <= cost(best + 0.01 * each) for each in random.normal(size=(20, 3, 2, 5)))


@pytest.mark.parametrize("grouped", [True, False])
def test_the_planted_points_remain_and_the_answer_is_a_fixed_point(grouped):
    descent, penalty, found = solved(two_bumps(move_control_points=False), 0.1, grouped)
    sample = found.state.best.sample
    momenta, slope = (descent.parameters(each).momenta for each in (sample.x, sample.gradient))
    assert found.state.best.stop_reason == "converged"
    assert active(descent, found) == PLANTED
    assert (np.diff([value for _, value in found.trace]) < 0).all()
    assert abs(penalty.shrunk(momenta - 1e-3 * slope, 1e-3) - momenta).max() < 1e-4


def test_the_emptying_gamma_is_the_least_that_empties():
    problem = two_bumps(move_control_points=False)
    assert [bool(active(*solved(problem, share)[::2])) for share in (0.97, 1.03)] == [True, False]


def test_moving_points_find_bumps_between_the_nodes():
    shifted = replace(two_bumps(), control_points=GRID + 0.4)
    descent, _, found = solved(shifted, 0.1, tolerance=1e-4)
    places = descent.objective.control.points_out(descent.parameters(found.state.best.sample.x)[1])
    np.testing.assert_allclose(np.sort(places[active(descent, found)], 0), GRID[PLANTED], atol=0.1)


def test_a_device_finds_the_same_points(xp):  # noqa: F811
    problem = two_bumps(move_control_points=False)
    runs = [solved(problem, 0.1, True, each, np.float32, 2e-3) for each in (np, xp)]
    assert active(*runs[0][::2]) == active(*runs[1][::2]) == PLANTED
    values = [to_host(found.state.best.sample.terms).sum() for *_, found in runs]
    assert values[1] == pytest.approx(values[0], rel=0.01)
