"""Descents that meet the limits of rounding, or of what a coarse mesh can tell."""

import numpy as np
import pytest

from compute.attachment.distances import Attachment
from tests.atlas.problems import ellipsoid, fit, outline, planted


@pytest.mark.parametrize("metric", ["landmark", "current", "varifold"])
@pytest.mark.parametrize("shape", [outline(200), ellipsoid(200)], ids=["curve", "surface"])
@pytest.mark.parametrize("noise", [1, 0.01])
def test_subjects_equal_to_the_template_converge_where_they_are(shape, metric, noise):
    attachment = Attachment(metric, noise, None if metric == "landmark" else 0.5)
    problem, _ = planted({"a": shape}, {"a": attachment}, size=0)
    result = fit(problem)
    assert result.state.stop_reason == "converged"
    assert result.state.steps == 2
    assert result.state.evaluations < 40
    assert (result.found.terms >= 0).all()
    np.testing.assert_allclose(result.ends(problem)[0], shape.points, atol=5e-3)


def test_a_match_that_is_exact_to_rounding_has_converged():
    attachments = {"a": Attachment("varifold", 0.02, 0.6)}
    frozen = {"move_template": False, "move_control_points": False}
    problem, _ = planted({"a": outline(120)}, attachments, 1, **frozen)
    assert fit(problem, coarse_first=False).state.stop_reason == "converged"


@pytest.mark.parametrize(
    ("rules", "margin"),
    [({"max_iterations": 30}, 2), ({"max_iterations": 200, "tolerance": 1e-5}, 1.1), ({}, 1.1)],
)
def test_a_coarse_level_never_takes_the_iterations_that_the_fine_one_needs(rules, margin):
    problem, _ = planted({"a": outline(60)}, {"a": Attachment("varifold", 0.05, 0.5)})
    staged, direct = (fit(problem, coarse_first=each, **rules) for each in (True, False))
    assert staged.found.terms.sum() < margin * direct.found.terms.sum()
    assert staged.state.evaluations < 2 * direct.state.evaluations
