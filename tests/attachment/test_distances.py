import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from compute.attachment.cells import Corners
from compute.attachment.distances import Attachment, compared_cells, distance_to
from compute.deformation.frame import Frame
from compute.shapes.mesh import Mesh
from tests.atlas.problems import assert_close, ellipsoid, outline

KERNEL_METRICS = ["current", "varifold"]


def distances(source, targets, metric, width=0.5, dtype=np.float64):
    """Each target's d², and its gradient in the source's points."""
    attachment, frame = Attachment(metric, 1, width), Frame(source.points.mean(axis=0), 1.0, dtype)
    corners = Corners(np, compared_cells(source, attachment))
    points = frame.array(np.stack([(source.points - frame.centre).T] * len(targets)))
    squared, in_corners = distance_to(targets, attachment, frame, source)(corners.read(points))
    corners.add(in_corners, into=(gradient := np.zeros_like(points)))
    return squared, gradient.swapaxes(1, 2)


def shaken(mesh, seed=0):
    return mesh.moved_to(
        mesh.points + 0.05 * np.random.default_rng(seed).normal(size=mesh.points.shape)
    )


@pytest.fixture(params=[outline, ellipsoid])
def shape(request):
    return request.param


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
@pytest.mark.parametrize("metric", [*KERNEL_METRICS, "landmark"])
@pytest.mark.parametrize("kind", ["curve", "surface"])
def test_distances_match_the_oracle(shared, kind, metric, dtype, tolerance):
    with np.load(shared / f"oracles/deformetrica/distance_{kind}.npz") as oracle:
        source = Mesh(oracle["source_points"], oracle["source_cells"])
        target = Mesh(oracle["target_points"], oracle["target_cells"])
        if metric == "landmark":
            target = source.moved_to(oracle["landmark_target_points"])
        squared, gradient = distances(
            source, [target], metric, float(oracle["kernel_width"]), dtype
        )
        expected = oracle[metric], oracle[f"{metric}_gradient"]
    assert_close((squared[0], gradient[0]), expected, tolerance)


@pytest.mark.parametrize("metric", [*KERNEL_METRICS, "landmark"])
def test_gradients_pass_finite_differences(shape, metric):
    source, targets = shaken(shape(45)), [shaken(shape(45), 1)]
    direction = np.random.default_rng(2).normal(size=source.points.shape)
    ahead, behind = (
        distances(source.moved_to(source.points + h * direction), targets, metric)[0][0]
        for h in (1e-6, -1e-6)
    )
    slope = np.vdot(distances(source, targets, metric)[1], direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


@pytest.mark.parametrize("metric", KERNEL_METRICS)
def test_a_shape_is_at_no_distance_from_itself_in_any_order(shape, metric):
    mesh, rng = shaken(shape(50)), np.random.default_rng(0)
    order = rng.permutation(50)
    shuffled = Mesh(mesh.points[order], rng.permutation(np.argsort(order)[mesh.cells]))
    squared, gradient = distances(mesh, [shuffled], metric)
    assert abs(squared[0]) < 1e-12
    assert np.abs(gradient).max() < 1e-12


def test_only_a_varifold_ignores_orientation(shape):
    mesh = shape(50)
    flipped = Mesh(mesh.points, mesh.cells[:, ::-1])
    assert abs(distances(mesh, [flipped], "varifold")[0][0]) < 1e-12
    assert distances(mesh, [flipped], "current")[0][0] > 10


@pytest.mark.parametrize("metric", KERNEL_METRICS)
def test_the_distance_is_symmetric_and_ignores_rotation(metric):
    a, b, turn = shaken(ellipsoid(50)), ellipsoid(71), Rotation.from_rotvec([0.3, -1, 2])
    turned_a, turned_b = (mesh.moved_to(turn.apply(mesh.points)) for mesh in (a, b))
    expected = distances(a, [b], metric)[0]
    np.testing.assert_allclose(distances(turned_b, [turned_a], metric)[0], expected, rtol=1e-10)


@pytest.mark.parametrize("metric", KERNEL_METRICS)
def test_targets_of_unequal_size_share_a_batch(shape, metric):
    source, targets = shaken(shape(40)), [shape(count) for count in (12, 90, 33)]
    alone = zip(*(distances(source, [target], metric) for target in targets), strict=True)
    assert_close(distances(source, targets, metric), map(np.concatenate, alone), 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", KERNEL_METRICS)
def test_empty_cells_count_for_nothing(shape, metric, dtype):
    def with_empty_cell(mesh):
        return Mesh(mesh.points, np.vstack([mesh.cells, np.full(mesh.cells.shape[1], 3)]))

    source, target = shaken(shape(30)), shape(41)
    found = distances(with_empty_cell(source), [with_empty_cell(target)], metric, dtype=dtype)
    assert_close(found, distances(source, [target], metric), 1e-4)
