import numpy as np
import pytest

from compute.deformation.model import Deformation
from compute.shapes.mesh import Mesh, landmarks
from compute.shapes.synthetic import demo_anatomy
from compute.statistics.fields import fields_of, outward_normals

ANGLES = np.arange(60) * np.pi / 30
RING = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
CIRCLE = Mesh(RING, np.c_[np.arange(60), (np.arange(60) + 1) % 60])


class Prescribed(Deformation):
    """Its `momenta` are functions of the points."""

    def carry(self, momenta, points):
        return np.array([move(points) for move in momenta])


def fields(mesh, moves, align="none"):
    return fields_of({"shape": mesh}, Prescribed(mesh.points, 1), moves, align)[0]


@pytest.mark.parametrize("mesh", [CIRCLE, demo_anatomy()["amygdala"]])
def test_outward_does_not_depend_on_winding(mesh):
    normals = outward_normals(mesh)
    assert ((mesh.points - mesh.points.mean(axis=0)) * normals).sum(axis=1).min() > 0
    np.testing.assert_allclose(outward_normals(Mesh(mesh.points, mesh.cells[:, ::-1])), normals)


def test_shapes_with_no_one_outside_have_no_normals():
    surface = demo_anatomy()["amygdala"]
    mixed = np.concatenate([surface.cells[::2], surface.cells[1::2, ::-1]])
    for mesh in (landmarks(RING), Mesh(RING, CIRCLE.cells[1:]), Mesh(surface.points, mixed)):
        assert outward_normals(mesh) is None


@pytest.mark.parametrize(
    ("mesh", "power"), [(CIRCLE, 1), (landmarks(RING), 2), (demo_anatomy()["amygdala"], 2)]
)
def test_enlargement_has_its_known_size_and_none_under_similarity(mesh, power):
    moves = [lambda x: 1.01 * x, lambda x: x, lambda x: x / 1.01]
    np.testing.assert_allclose(fields(mesh, moves).log_size[0], power * np.log(1.01))
    for field in fields(mesh, moves, "similarity"):
        np.testing.assert_allclose(field, 0, atol=2e-4)


def test_the_shift_that_alignment_spreads_from_a_bulge_is_taken_out():
    rng, bulge = np.random.default_rng(0), 0.2 * np.exp(-((RING - (1, 0)) ** 2).sum(axis=1) / 0.1)
    spread = bulge[:, None] * RING - (bulge[:, None] * RING).mean(axis=0)
    moves = [lambda x, s=s: x + s * spread + rng.normal(0, 0.002, x.shape) for s in [0, 1] * 20]
    plain, resistant = (
        fields(CIRCLE, moves, a).displacement[1::2, :, 0] for a in ("none", "rigid")
    )
    assert plain[:, 30].mean() > 0.015
    np.testing.assert_allclose(resistant.mean(axis=0), bulge, atol=0.002)
