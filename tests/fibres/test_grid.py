"""The grid against the direct sum, and the choice between them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.attachment.comparisons import STEP, Direct, Gridded
from compute.attachment.diracs import diracs_of
from compute.attachment.distances import Attachment, distance_to
from compute.deformation.frame import Frame
from compute.files.cohorts import read_specimen
from compute.kernels import grid
from compute.kernels.arrays import to_host
from compute.kernels.threads import using_threads
from compute.shapes.mesh import Mesh
from tests.atlas.problems import ellipsoid, outline
from tests.fibres.bundles import bundle, corners_of, distance_by, error

both = pytest.mark.parametrize("varifold", [False, True])


def compared(way, source, target, width, varifold, dtype=np.float64, xp=np, **more):
    """d² and its gradient in the corners."""
    frame = Frame(target.points.mean(axis=0), width, dtype, xp)
    diracs = diracs_of(target, frame.centre, width, width, varifold)
    compare = way(frame, [diracs] if way is Direct else diracs, varifold, **more)
    return tuple(map(to_host, distance_by(compare, varifold)(corners_of(source, frame))))


def swollen(mesh):
    return mesh.moved_to(1.1 * mesh.points + 0.05)


@both
@pytest.mark.parametrize("shape", ["bundle", "surface", "outline"])
def test_the_grid_is_close_and_halving_its_step_cuts_the_error_fourfold(shape, varifold):
    source, target, width = {
        "bundle": (bundle(40), bundle(50, 1, bend=3), 5),
        "surface": (ellipsoid(200), swollen(ellipsoid(260)), 0.5),
        "outline": (outline(80), swollen(outline(90)), 0.4),
    }[shape]
    value, gradient = compared(Direct, source, target, width, varifold)
    coarse, usual = (
        compared(Gridded, source, target, width, varifold, step=step) for step in (2 * STEP, STEP)
    )
    assert usual[0] == pytest.approx(value, rel=1e-3)
    assert error(usual[1], gradient) < min(0.01, error(coarse[1], gradient) / 4)


@both
def test_the_gradient_is_that_of_the_grids_own_value(varifold):
    """On a grid so coarse that the true gradient would fail."""
    source, target = bundle(8), bundle(9, 1, bend=3)
    frame, rng = Frame(np.zeros(3), 5, np.float64), np.random.default_rng(0)
    compare = Gridded(frame, diracs_of(target, frame.centre, 5, 5, varifold), varifold, step=1)
    distance, corners = distance_by(compare, varifold), corners_of(source, frame)
    direction = rng.normal(size=corners.shape)
    ahead, behind = (distance(corners + h * direction)[0][0] for h in (1e-6, -1e-6))
    slope = np.vdot(distance(corners)[1], direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 99), room=st.lists(st.sampled_from([0, 3, 130]), min_size=1, max_size=2))
def test_the_box_changes_nothing_even_when_it_takes_an_fft(seed, room):
    rng = np.random.default_rng(seed)
    places, charges = rng.uniform(-6, 6, (len(room) + 1, 30)), rng.normal(size=(3, 30))
    tight = grid.Box.around(places)
    wide = tight._replace(high=tuple(np.add(tight.high, (*room, 1)).tolist()))
    found, expected = (
        grid.read(grid.convolve(grid.spread(places, charges, box), STEP), places, charges, box)
        for box in (wide, tight)
    )
    np.testing.assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-12)


@both
@pytest.mark.parametrize("width", [5, 1.5], ids=["by matrix", "by FFT"])
def test_a_device_gives_the_cpus_answer(xp, width, varifold):
    shapes = bundle(5), bundle(6, 1, bend=3), width, varifold, np.float32
    found, expected = compared(Gridded, *shapes, xp), compared(Gridded, *shapes)
    assert max(map(error, found, expected)) < 1e-4


def test_threads_change_nothing():
    shapes = bundle(300), bundle(300, 1, bend=3), 3, True, np.float32
    with using_threads(3):
        found = compared(Gridded, *shapes)
    assert max(map(error, found, compared(Gridded, *shapes))) < 1e-5


@pytest.mark.parametrize("shift", [1e4, 1e9, np.nan])
def test_a_shape_that_strays_off_any_grid_is_summed_directly(shift):
    target = bundle(5)
    source = target.moved_to(target.points + np.array([shift, shift, 0]))
    frame = Frame(np.zeros(3), 5, np.float64)
    diracs, strayed = diracs_of(target, frame.centre, 5, 5, False), np.ones((1, 2, 3, 7))
    strayed[0, 0] = source.points[:7].T
    found, expected = (
        Gridded(frame, diracs, False)(strayed),
        Direct(frame, [diracs], False)(strayed),
    )
    np.testing.assert_array_equal(found[0], expected[0])


def is_exact(source, targets, width, dtype):
    """For each target, whether `distance_to` gives the very numbers of the direct sum."""
    frame = Frame(source.points.mean(axis=0), width, dtype)
    corners = np.repeat(corners_of(source, frame), len(targets), axis=0)
    found = distance_to(targets, Attachment("varifold", 1, width), frame, source)(corners)[1]
    tables = [diracs_of(each, frame.centre, width, width, True) for each in targets]
    exact = distance_by(Direct(frame, tables, True), True)(corners)[1]
    assert error(found, exact) < 0.01
    return [error(*pair) < 2e-5 for pair in zip(found, exact, strict=True)]


def test_the_grid_is_chosen_only_where_it_is_allowed_and_cheaper():
    large, other = bundle(200), bundle(210, 1, bend=3)
    far = other.moved_to(other.points + 400)
    assert is_exact(large, [other, far], 5, np.float32) == [False, True]
    assert is_exact(large, [other], 5, np.float64) == [True]
    assert is_exact(large, [other], 0.7, np.float32) == [True]
    assert is_exact(bundle(100), [other], 5, np.float32) == [True]


def test_real_bundles_at_three_millimetres(shared):
    left, right = (
        read_specimen(shared / f"data/cohorts/large_bundles/ILF_{side}.tck")["shape"]
        for side in ("left", "right")
    )
    left, right = Mesh(left.points, left.cells[::7]), Mesh(right.points, right.cells[::5])
    shapes = left, right.moved_to(right.points * [-1, 1, 1]), 3, False, np.float32
    (value, gradient), expected = compared(Gridded, *shapes), compared(Direct, *shapes)
    assert value == pytest.approx(expected[0], rel=1e-3)
    assert error(gradient, expected[1]) < 0.01
