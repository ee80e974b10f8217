import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from compute.attachment.comparisons import Direct, Pursued
from compute.attachment.diracs import charges_of, diracs_of
from compute.attachment.distances import Attachment, distance_to
from compute.attachment.pursuit import compress
from compute.cli.main import main
from compute.deformation.frame import Frame
from compute.files.vtk import write_vtk
from compute.kernels.arrays import to_host
from compute.preparation.winding import wind
from compute.shapes.mesh import landmarks
from tests.atlas.problems import ellipsoid, outline
from tests.fibres.bundles import bundle, corners_of, distance_by, error

both = pytest.mark.parametrize("varifold", [False, True])


def true_error(centres, charges, kept, weights):
    """By the dense kernel, in float64. All are (axis or channel, point)."""
    points, both = np.c_[centres, kept].T, np.c_[charges, -weights]
    kernel, own = np.exp(-cdist(points, points, "sqeuclidean")), centres.shape[1]
    whole = (charges @ kernel[:own, :own] * charges).sum()
    return np.sqrt((both @ kernel * both).sum() / whole)


def table_of(mesh, width, varifold):
    return diracs_of(mesh, mesh.points.mean(axis=0), width, width, varifold)


@settings(max_examples=12, deadline=None)
@given(
    shape=st.sampled_from([(bundle(50), 6), (ellipsoid(500), 0.6), (outline(400), 0.3)]),
    varifold=st.booleans(),
    allowed=st.floats(0.01, 0.3),
)
def test_the_error_is_within_what_was_asked_and_is_the_one_reported(shape, varifold, allowed):
    table = table_of(*shape, varifold)
    centres, charges, reported = compress(table.astype(np.float32), varifold, allowed)
    true = true_error(table[0, 0], charges_of(table[0, 1], varifold), centres, charges)
    assert reported <= allowed
    assert true == pytest.approx(reported, abs=1e-3)
    assert centres.shape[1] <= table.shape[3] / (2 if allowed > 0.1 else 1)


def test_three_distant_diracs_are_recovered_from_their_many_parts():
    places, vectors = np.array([[0.0, 9, 0], [0, 0, 7], [0, 1, 2]]), np.diag([1.0, 0.8, -0.3])
    table = np.stack([places.repeat(20, axis=1), vectors.repeat(20, axis=1) / 20])[None]
    centres, charges, _ = compress(table, False, 0.01)
    np.testing.assert_allclose([centres, charges], [places, vectors], atol=1e-9)


def test_a_current_that_cancels_itself_needs_no_dirac():
    table = np.zeros((1, 2, 3, 2))
    table[0, 1, 0] = 1, -1
    assert compress(table, False, 0.05).centres.shape == (3, 0)


@both
def test_a_compressed_target_stands_in_for_the_whole(varifold):
    source, target = wind(bundle(20, bend=4)).mesh, wind(bundle(170, 1)).mesh
    frame, metric = Frame(np.zeros(3), 6, np.float64), "varifold" if varifold else "current"
    corners, rng = corners_of(source, frame), np.random.default_rng(0)
    exact, short = (
        distance_to([target], Attachment(metric, 1, 6, compression=each), frame, source)
        for each in (None, 0.02)
    )
    assert short(corners)[0] == pytest.approx(exact(corners)[0], rel=0.01)
    assert 1e-4 < error(short(corners)[1], exact(corners)[1]) < 0.1
    direction = rng.normal(size=corners.shape)
    ahead, behind = (short(corners + h * direction)[0][0] for h in (1e-6, -1e-6))
    slope = np.vdot(short(corners)[1], direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_pursuit_runs_on_a_device(xp):
    source, target, frame = bundle(4, bend=4), bundle(12, 1), Frame(np.zeros(3), 9, np.float32, xp)
    table, corners = diracs_of(target, frame.centre, 9, 9, True), corners_of(source, frame)
    found, expected = (
        to_host(distance_by(compare, True)(corners)[0])
        for compare in (Pursued(frame, table, True, 0.05), Direct(frame, [table], True))
    )
    assert found == pytest.approx(expected, rel=0.02)


def test_the_command_writes_diracs_in_the_datas_units(tmp_path):
    mesh = bundle(80)
    write_vtk(tmp_path / "arch.vtk", mesh)
    main_ok(["compress", tmp_path / "arch.vtk", "--width", "6", "--out", tmp_path / "out"])
    rows = np.loadtxt(tmp_path / "out/diracs.csv", delimiter=",", skiprows=1, encoding="utf-8")
    combed = wind(mesh).mesh
    assert true_error(combed.centres().T / 6, combed.vectors().T, rows.T[:3] / 6, rows.T[3:]) < 0.05


def test_a_real_bundle_loses_most_of_its_cells_and_little_else(shared, tmp_path):
    path = shared / "data/cohorts/large_bundles/UF_left.tck"
    main_ok(["compress", path, "--width", "3", "--out", tmp_path])
    found = json.loads((tmp_path / "summary.json").read_text())["objects"]["shape"]
    assert found["compression"] > 0.85
    assert 0 < found["error"] < 0.05


@pytest.mark.parametrize(
    ("mesh", "options", "message"),
    [
        (landmarks(np.eye(3)), [], "Only curves and surfaces"),
        (bundle(5), ["--width", "1e-9"], "does not suit"),
        (bundle(5), ["--error", "0"], "error = 0"),
    ],
)
def test_the_command_says_what_is_wrong(tmp_path, mesh, options, message):
    write_vtk(tmp_path / "shape.vtk", mesh)
    with pytest.raises(SystemExit, match=message):
        main(["compress", str(tmp_path / "shape.vtk"), "--out", str(tmp_path / "out"), *options])


def main_ok(arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert stop.value.code == 0
