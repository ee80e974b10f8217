import numpy as np
import pytest

from compute.atlas.objective import Objective, Parameters
from compute.atlas.preconditioner import KernelInverse, Preconditioner
from compute.attachment.distances import Attachment
from tests.atlas.problems import outline, planted


def test_the_preconditioner_is_symmetric_and_never_points_uphill():
    problem, momenta = planted({"a": outline(15)}, {"a": Attachment("current", 0.1, 0.5)}, 2)
    objective = Objective(problem, np.float64)
    at = objective.parameters(momenta)
    ends = np.cumsum([part.size for part in at])
    units = zip(np.split(np.eye(ends[-1]), ends[:-1], axis=1), at, strict=True)
    gradients = Parameters(*(unit.reshape(ends[-1], *like.shape) for unit, like in units))
    smooth = Preconditioner(objective)(at, KernelInverse(at.control_points), gradients)
    matrix = np.hstack([part.reshape(ends[-1], -1) for part in smooth if part.size])
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-9)
    assert np.linalg.eigvalsh(matrix).min() > 0


@pytest.mark.parametrize("count", [1, 40, 1700])
def test_the_inverse_stays_positive_when_control_points_coincide(count):
    inverse = KernelInverse(np.zeros((3, count), np.float32))
    vectors = np.random.default_rng(0).normal(size=(5, 3, count)).astype(np.float32)
    assert ((inverse(vectors) * vectors).sum(axis=(1, 2)) > 0).all()
