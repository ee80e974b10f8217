"""Whole fits on device arrays, against the CPU's."""

from collections import Counter

import numpy as np
import pytest

from compute.atlas.descent import Descent, Rules
from compute.atlas.objective import Objective
from compute.attachment.distances import Attachment
from compute.checkpoints import Checkpoint
from compute.deformation.shooting import Scheme
from compute.kernels.threads import using_threads
from tests.atlas.problems import assert_close, evaluate, fit, mixed_problem, outline, planted
from tests.gpu.standin import counts


class Memory(dict):
    read, write = dict.get, dict.__setitem__


@pytest.fixture(scope="module")
def fine_curves():
    return planted({"a": outline(100)}, {"a": Attachment("varifold", 0.1, 0.6)})[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
@pytest.mark.parametrize("scheme", [Scheme("euler", 10), Scheme("midpoint", 3)])
@pytest.mark.parametrize("dimension", [2, 3])
def test_the_objective_and_its_gradient_are_the_cpus(xp, dimension, scheme, dtype, tolerance):
    problem, momenta = mixed_problem(dimension)
    found = evaluate(problem, momenta / 2, scheme, dtype, xp)
    assert_close(found, evaluate(problem, momenta / 2, scheme), tolerance)


@pytest.mark.parametrize("dimension", [2, 3])
def test_in_float64_the_descent_takes_the_cpus_steps(xp, dimension):
    problem, _ = mixed_problem(dimension)
    found, expected = (fit(problem, np.float64, each, max_iterations=23) for each in (xp, np))
    np.testing.assert_allclose(found.trace, expected.trace, rtol=1e-7)
    assert_close(found.found, expected.found, 1e-6)


@pytest.mark.parametrize("case", ["surfaces", "coarse_first"])
def test_a_whole_fit_ends_where_the_cpus_does(xp, case, fine_curves):
    problem = fine_curves if case == "coarse_first" else mixed_problem(3)[0]
    with using_threads(2):
        found, expected = fit(problem, xp=xp), fit(problem)
    assert isinstance(found.state.sample.x, xp.ndarray)
    assert (found.state.stop_reason, found.state.level) == ("converged", expected.state.level)
    assert found.trace[-1] == pytest.approx(expected.trace[-1], rel=0.02)
    assert np.linalg.norm(found.ends(problem) - expected.ends(problem), axis=2).mean() < 0.01


def test_a_checkpoint_comes_back_to_the_device(xp, fine_curves):
    descent = Descent(Objective(fine_curves, np.float64, xp), Rules())
    saved, checkpoint = descent.step(descent.start()), Checkpoint(Memory(), "fit", 0)
    checkpoint.offer(saved, last=False)
    resumed = descent.step(checkpoint.restore(descent.start()))
    assert resumed.sample.value == pytest.approx(descent.step(saved).sample.value, rel=1e-9)


def test_an_evaluation_never_waits_for_the_host_and_batches_its_subjects(stand_in):
    used = []
    for subjects in (2, 40):
        with using_threads(16):
            objective = Objective(mixed_problem(3, subjects)[0], xp=stand_in)
        parameters = objective.parameters()
        counts.clear()
        objective.evaluate(parameters, Scheme("midpoint", 2))
        used.append(Counter(counts))
    assert used[0]["reads"] == used[0]["uploads"] == 0
    assert used[1]["pair_sum"] == used[0]["pair_sum"] > 0
    assert used[1]["launches"] < 1.1 * used[0]["launches"]
