import numpy as np
import pytest

from compute.atlas.levels import clustered, coarse_levels
from compute.atlas.objective import Objective, Parameters
from compute.attachment.distances import Attachment
from compute.deformation.shooting import Scheme
from compute.shapes.mesh import Mesh, landmarks
from tests.atlas.problems import ellipsoid, fit, outline, planted


@pytest.fixture(scope="module")
def fine():
    template = {"marks": landmarks(ellipsoid(5).points), "shape": ellipsoid(600)}
    attachments = {"marks": Attachment("landmark", 0.1), "shape": Attachment("current", 0.1, 0.5)}
    return planted(template, attachments, 2)


@pytest.mark.parametrize("mesh", [outline(400), ellipsoid(2000)], ids=["curve", "surface"])
def test_a_clustered_mesh_is_the_same_closed_shape_on_fewer_of_its_vertices(mesh):
    coarse, kept = clustered(mesh, 0.25)
    np.testing.assert_array_equal(coarse.points, mesh.points[kept])
    assert len(coarse.cells) < len(mesh.cells) / 3
    assert coarse.measures().sum() == pytest.approx(mesh.measures().sum(), rel=0.03)
    np.testing.assert_allclose(coarse.vectors().sum(axis=0), 0, atol=1e-12)


def test_clustering_keeps_a_curves_ends_and_close_neighbours_apart():
    line = np.column_stack([np.linspace(0, 3, 100), np.zeros(100)])
    cells = np.arange(99)[:, None] + np.arange(2)
    pair = Mesh(np.vstack([line, line + 1e-3]), np.vstack([cells, cells + 100]))
    coarse, kept = clustered(pair, 0.7)
    assert {0, 99, 100, 199} <= set(kept)
    assert coarse.measures().sum() == pytest.approx(6)


def test_a_shape_smaller_than_a_voxel_does_not_vanish():
    assert len(clustered(ellipsoid(50), 100)[0].cells) > 0


def test_a_coarse_mesh_has_no_coarser_level():
    problem, _ = planted({"a": outline(20)}, {"a": Attachment("current", 0.1, 0.3)})
    assert coarse_levels(Objective(problem)) == []


def test_a_coarse_levels_gradient_passes_finite_differences_in_the_fine_unknowns(fine):
    objective, rng, scheme = (
        Objective(fine[0], np.float64),
        np.random.default_rng(0),
        Scheme("midpoint", 2),
    )
    level, at = coarse_levels(objective)[0], objective.parameters(fine[1] / 2)
    direction = [rng.normal(size=part.shape) for part in at]

    def value(h):
        moved = Parameters(*(part + h * way for part, way in zip(at, direction, strict=True)))
        return level.evaluate(moved, scheme).terms.sum()

    slope = sum(map(np.vdot, level.evaluate(at, scheme).gradient, direction))
    assert slope == pytest.approx((value(1e-6) - value(-1e-6)) / 2e-6, rel=1e-6)
    np.testing.assert_allclose(level.restrict(at).template, level.objective.parameters().template)


def test_starting_coarse_ends_as_low_as_starting_fine(fine):
    staged, direct = fit(fine[0]), fit(fine[0], coarse_first=False)
    assert staged.state.level > 0
    assert staged.state.stop_reason == direct.state.stop_reason == "converged"
    assert staged.trace[-1] < 1.05 * direct.trace[-1]
