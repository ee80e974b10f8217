"""Small synthetic problems, and the objective and its descent in the data's units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from compute.atlas.control_points import grid_near
from compute.atlas.descent import Descent, DescentState, Rules
from compute.atlas.objective import Objective, Problem
from compute.attachment.distances import Attachment
from compute.deformation.model import Deformation
from compute.kernels.arrays import to_host
from compute.progress import drive
from compute.shapes.mesh import Mesh, all_points, landmarks, with_points


def outline(count):
    """A closed curve in 2D with three lobes."""
    angle, index = np.linspace(0, 2 * np.pi, count, endpoint=False), np.arange(count)
    points = (1.5 + 0.3 * np.cos(3 * angle))[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1)
    return Mesh(points, np.stack([index, np.roll(index, -1)], axis=1))


def ellipsoid(count):
    height, angle = 1 - (2 * np.arange(count) + 1) / count, 2.399963 * np.arange(count)
    ring = np.sqrt(1 - height**2)
    points = np.stack([1.6 * ring * np.cos(angle), 1.1 * ring * np.sin(angle), 0.8 * height], 1)
    hull = Mesh(points, ConvexHull(points).simplices)
    inward = (hull.vectors() * hull.centres()).sum(axis=1, keepdims=True) < 0
    return Mesh(points, np.where(inward, hull.cells[:, ::-1], hull.cells))


def planted(template, attachments, subjects=3, size=0.12, **options):
    """A problem whose subjects are the template, shot along momenta with a mean of zero."""
    points = all_points(template)
    control_points = grid_near([points], points.mean(axis=0), 1.0)
    momenta = size * np.random.default_rng(0).normal(size=(subjects, *control_points.shape))
    momenta -= momenta.mean(axis=0) * (subjects > 1)
    ends = Deformation(control_points, 1.0, dtype=np.float64).carry(momenta, points)
    targets = [with_points(template, end) for end in ends]
    return Problem(template, targets, attachments, control_points, 1.0, **options), momenta


def mixed_problem(dimension, subjects=3):
    """Every metric at once, on subjects that are meshed more or less finely than the template."""
    shape = outline if dimension == 2 else ellipsoid
    curve = outline(21)
    curve = curve.moved_to(np.pad(curve.points, [(0, 0), (0, dimension - 2)]))
    attachments = {
        "a": Attachment("varifold", 0.2, 0.6),
        "b": Attachment("current", 0.3, 0.8),
        "curve": Attachment("varifold", 0.4, 0.7),
        "marks": Attachment("landmark", 0.5),
    }

    def meshed(count):
        marks = landmarks(shape(7).points)
        return {"a": shape(count), "b": shape(count - 9), "curve": curve, "marks": marks}

    problem, momenta = planted(meshed(40), attachments, subjects)
    deformation = Deformation(problem.control_points, problem.width)
    targets = [deformation.apply(each, meshed(35 + 4 * s)) for s, each in enumerate(momenta)]
    return replace(problem, targets=targets), momenta


def transformed(problem, move, **changes):
    """The problem with `move` applied to every point in it."""

    def moved(specimen):
        return with_points(specimen, move(all_points(specimen)))

    return replace(
        problem,
        template=moved(problem.template),
        targets=[moved(target) for target in problem.targets],
        control_points=move(problem.control_points),
        **changes,
    )


class Values(NamedTuple):
    terms: np.ndarray
    template: np.ndarray
    control_points: np.ndarray
    momenta: np.ndarray


def evaluate(problem, momenta, scheme, dtype=np.float64, xp=np):
    """The objective's terms, and its gradient in each unknown."""
    objective = Objective(problem, dtype, xp)
    terms, gradient = objective.evaluate(objective.parameters(momenta), scheme)
    assert all(part.dtype == dtype for part in gradient)
    return Values(
        to_host(terms) * problem.width**2,
        objective.template.vectors_out(gradient.template),
        objective.control.vectors_out(gradient.control_points),
        objective.control.vectors_out(gradient.momenta),
    )


class Fit(NamedTuple):
    state: DescentState
    trace: np.ndarray
    found: Values

    def ends(self, problem, steps=None):
        """The deformed templates."""
        _, template, control_points, momenta = self.found
        flow = Deformation(control_points, problem.width, "midpoint", steps or self.state.steps)
        return flow.carry(momenta, template)


def fit(problem, dtype=np.float32, xp=np, **rules):
    objective = Objective(problem, dtype, xp)
    descent = Descent(objective, Rules(**rules))
    solution = drive(descent, "Fitting")
    found = descent.parameters(solution.state.sample.x)
    values = Values(
        solution.state.sample.terms * problem.width**2,
        objective.template.points_out(found.template),
        objective.control.points_out(found.control_points),
        objective.control.vectors_out(found.momenta),
    )
    return Fit(solution.state, np.array([value for _, value in solution.trace]), values)


def assert_close(found, expected, tolerance):
    """Each part, against its own largest entry."""
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())
