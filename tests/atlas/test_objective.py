from dataclasses import replace

import numpy as np
import pytest

from compute.atlas.objective import Objective, Problem
from compute.attachment.distances import Attachment
from compute.deformation.model import Deformation
from compute.deformation.shooting import Scheme
from compute.kernels.threads import using_threads
from compute.shapes.mesh import Mesh, all_points, with_points
from tests.atlas.problems import (
    assert_close,
    evaluate,
    mixed_problem,
    outline,
    planted,
    transformed,
)

MIDPOINT = Scheme("midpoint", 3)
precisions = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)]
)


@pytest.fixture(scope="module", params=[2, 3], ids=["2d", "3d"])
def mixed(request):
    problem, momenta = mixed_problem(request.param)
    return problem, momenta[::-1] / 2


@precisions
@pytest.mark.parametrize("metric", ["current", "varifold"])
@pytest.mark.parametrize("kind", ["curve", "surface"])
def test_the_objective_and_its_gradients_match_the_oracle(shared, kind, metric, dtype, tolerance):
    with np.load(shared / f"oracles/deformetrica/atlas_{kind}.npz") as arrays:
        oracle = {name.removeprefix(f"{metric}_euler11_"): arrays[name] for name in arrays}
    template, *targets = (
        {"shape": Mesh(oracle[f"{name}_points"], oracle[f"{name}_cells"])}
        for name in ("template", "subject0", "subject1", "subject2")
    )
    noise, narrow, wide = (
        float(oracle[name])
        for name in ("noise_std", "attachment_kernel_width", "deformation_kernel_width")
    )
    attachments = {"shape": Attachment(metric, noise, narrow)}
    problem = Problem(template, targets, attachments, oracle["control_points"], wide)
    terms, *gradients = evaluate(problem, oracle["momenta"], Scheme("euler", 10), dtype)
    names = ["attachment", "regularity", "objective"]
    names += ["gradient_template", "gradient_control_points", "gradient_momenta"]
    found = [*terms.sum(axis=0), terms.sum(), *gradients]
    assert_close(found, [oracle[name] for name in names], tolerance)


@pytest.mark.parametrize("scheme", [Scheme("euler", 4), MIDPOINT])
@pytest.mark.parametrize("unknown", ["template", "control_points", "momenta"])
def test_every_gradient_passes_finite_differences(mixed, scheme, unknown):
    problem, momenta = replace(mixed[0], width=1.3), mixed[1]
    gradient = getattr(evaluate(problem, momenta, scheme), unknown)
    direction = np.random.default_rng(0).normal(size=gradient.shape)

    def value(h):
        at = {
            "template": all_points(problem.template),
            "control_points": problem.control_points,
            "momenta": momenta,
        }
        at[unknown] = at[unknown] + h * direction
        template = with_points(problem.template, at["template"])
        moved = replace(problem, template=template, control_points=at["control_points"])
        return evaluate(moved, at["momenta"], scheme).terms.sum()

    slope = (value(1e-6) - value(-1e-6)) / 2e-6
    assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-6)


@precisions
def test_translation_by_ten_thousand_changes_nothing(mixed, dtype, tolerance):
    problem, momenta = mixed
    far = evaluate(transformed(problem, lambda x: x + 1e4), momenta, MIDPOINT, dtype)
    assert_close(far, evaluate(problem, momenta, MIDPOINT), tolerance)


@precisions
@pytest.mark.parametrize("unit", [1e-6, 25.4, 1e6])
def test_a_change_of_unit_scales_the_objective_by_its_square(mixed, unit, dtype, tolerance):
    problem, momenta = mixed
    attachments = {
        name: replace(
            each,
            noise=each.noise * (unit if problem.template[name].kind == "surface" else 1),
            width=each.width and each.width * unit,
        )
        for name, each in problem.attachments.items()
    }
    scaled = transformed(problem, lambda x: x * unit, attachments=attachments, width=unit)
    terms, *gradients = evaluate(problem, momenta, MIDPOINT)
    expected = [terms * unit**2, *(gradient * unit for gradient in gradients)]
    assert_close(evaluate(scaled, momenta * unit, MIDPOINT, dtype), expected, tolerance)


def test_a_cohort_in_batches_and_threads_is_the_sum_of_its_subjects():
    attachments = {"shape": Attachment("current", 0.1, 0.05)}
    problem, momenta = planted({"shape": outline(2500)}, attachments, subjects=7)
    alone = [
        evaluate(replace(problem, targets=[target]), each[None] / 2, MIDPOINT)
        for target, each in zip(problem.targets, momenta, strict=True)
    ]
    terms, template, control_points, each = zip(*alone, strict=True)
    expected = np.concatenate(terms), sum(template), sum(control_points), np.concatenate(each)
    with using_threads(3):
        assert_close(evaluate(problem, momenta / 2, MIDPOINT), expected, 1e-10)


def test_crowded_control_points_with_cancelling_momenta_keep_float32_accurate(mixed):
    problem, momenta = mixed
    twins = problem.control_points + 0.02 * np.random.default_rng(0).normal(size=momenta.shape[1:])
    crowded = replace(problem, control_points=np.vstack([problem.control_points, twins]))
    opposed = 10 * np.concatenate([momenta, -momenta], axis=1)
    found = evaluate(crowded, opposed, MIDPOINT, np.float32)
    assert_close(found, evaluate(crowded, opposed, MIDPOINT), 1e-4)


@pytest.mark.parametrize("scheme", [Scheme("euler", 10), MIDPOINT])
def test_the_estimated_integration_error_is_the_true_one(mixed, scheme):
    problem, momenta = mixed[0], 4 * mixed[1]
    points, objective = all_points(problem.template), Objective(problem)
    ends, exact = (
        Deformation(problem.control_points, problem.width, *each).carry(momenta, points)
        for each in (scheme, Scheme("midpoint", 100))
    )
    error = np.linalg.norm(ends - exact) / np.linalg.norm(exact - points)
    estimate = objective.integration_error(objective.parameters(momenta), scheme)
    assert estimate == pytest.approx(error, rel=0.1)
