"""Each format gives the shape that was written."""

import numpy as np
import pytest

from compute.errors import InputError
from compute.files.cohorts import read_cohort, read_points, read_specimen
from compute.files.tables import write_csv
from compute.files.vtk import write_vtk
from compute.shapes.mesh import Mesh, landmarks
from tests.files.samples import (
    FACES,
    FIBRES,
    LANDMARKS,
    LPS,
    POINTS,
    SAMPLES,
    SURFACES,
    VTK,
    XYZ,
    lines,
    markups,
)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_cells(write, name):
    mesh = read_specimen(write(name, SAMPLES[name]))["shape"]
    cells = FACES if name in SURFACES else [[0, 1], [2, 3]] if name in FIBRES else np.c_[:4]
    np.testing.assert_allclose(mesh.points[mesh.cells], POINTS[cells], atol=1e-5)
    assert len(mesh.points) == 4


@pytest.mark.parametrize("name", [*LANDMARKS, "a.obj", "a.off"])
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n"), ("ascii", "\r")]
)
def test_encodings_and_line_ends_change_nothing(write, name, encoding, end):
    data = SAMPLES[name].decode().replace("\n", end).encode(encoding)
    np.testing.assert_allclose(read_specimen(write(name, data))["shape"].points, POINTS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vtk", f"{VTK}TRIANGLE_STRIPS 1 5\n4 0 1 2 3\n"),
        ("a.off", "COFF\n4 1 0\n0 0 0 1 1 1\n1 0 0 1 1 1\n1 1 0 1 1 1\n0 1 0 1 1 1\n4 0 1 2 3\n"),
    ],
)
def test_strips_and_polygons_become_triangles(write, name, text):
    mesh = read_specimen(write(name, text))["shape"]
    assert mesh.cells.shape == (2, 3)
    assert mesh.dimension == 3
    assert set(mesh.cells.ravel()) == {0, 1, 2, 3}


def test_a_mesh_that_declares_lps_is_turned(write):
    text = SURFACES["a.vtk"].replace("shape", "3D Slicer output. SPACE=LPS")
    np.testing.assert_allclose(read_specimen(write("a.vtk", text))["shape"].points, LPS)


@pytest.mark.parametrize(
    "mesh", [Mesh(POINTS, FACES), Mesh(POINTS[:, :2], [[0, 1], [2, 3]]), landmarks(POINTS)]
)
def test_what_is_written_reads_back(tmp_path, mesh):
    write_vtk(tmp_path / "a.vtk", mesh, {"motion": mesh.points})
    again = read_specimen(tmp_path / "a.vtk")["shape"]
    np.testing.assert_array_equal(again.points, mesh.points)
    np.testing.assert_array_equal(again.cells, mesh.cells)


def test_a_written_table_holds_no_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "value"], [["=1+1", "-2.5"]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["name,value", "'=1+1,-2.5"]


def test_tps_is_scaled_and_its_curves_are_an_object(write):
    text = "LM=2\n10 20\n30 40\nCURVES=1\nPOINTS=3\n0 0\n2 2\n4 0\nSCALE=0,5\n"
    specimen = read_specimen(write("a.tps", text))
    assert specimen["landmarks"].points.tolist() == [[5, 10], [15, 20]]
    assert specimen["curves"].points.tolist() == [[0, 0], [1, 1], [2, 0]]
    assert specimen["curves"].cells.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(("other", "missing"), [("-5 6", True), ("-1 600", True), ("-1 1", False)])
def test_minus_one_is_missing_except_on_a_small_grid(write, other, missing):
    points = read_specimen(write("a.tps", f"LM=3\n-1 -1\n{other}\n7 9\n"))["shape"].points
    assert np.isnan(points[0]).all() == missing


@pytest.mark.parametrize("axes", [2, 3])
def test_nts_points_show_their_undeclared_axes_or_are_refused(write, axes):
    points = np.random.default_rng(0).normal(size=(120, axes)).round(3)

    def read(points):
        text = f"1 1 {points.size} 0\n{' '.join(map(str, points.ravel()))}"
        return read_specimen(write("a.nts", text))["shape"].points

    np.testing.assert_allclose(read(points.cumsum(axis=0)), points.cumsum(axis=0))
    with pytest.raises(InputError, match="are 2D or 3D"):
        read(points)


def test_what_a_spreadsheet_adds_to_an_fcsv_is_no_landmark(write):
    text, empty = LANDMARKS["ras.fcsv"], "," * 10
    titled = f"Skull 7,,,{empty}\n,mm,mm,mm{empty}\n{text}"
    np.testing.assert_allclose(read_specimen(write("a.fcsv", titled))["shape"].points, POINTS)
    with pytest.raises(InputError, match="ends in a row of Totals"):
        read_specimen(write("a.fcsv", f"{text}Total,1,2,3{empty}\n"))


def test_tps_namesakes_are_kept_and_a_lacking_scale_is_reported(write):
    record = "LM=2\n1 2\n3 5\nID={}\n{}\n".format
    text = record("a", "SCALE=2") + record("a", "SCALE=2") + record("b", "")
    cohort = read_cohort(write("a.tps", text))
    assert cohort.names == ["a (1)", "a (2)", "b"]
    assert {(each.code, each.subject) for each in cohort.findings} == {
        ("duplicate-id", ""),
        ("no-scale", "b"),
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", markups(LPS, statuses=["undefined", "Defined", "defined", "defined"])),
        ("a.pp", LANDMARKS["a.pp"].replace('active="1"', 'active="0"', 1)),
        ("a.nts", "1 1 12 1 999 dim=3\n999 999 999\n" + lines(POINTS[1:])),
        ("a.csv", "x,y,z\n#DIV/0!,2,3\n" + lines(POINTS[1:], "{},{},{}\n")),
        ("a.txt", "9999 9999 9999\n" + lines(POINTS[1:])),
    ],
)
def test_a_missing_landmark_keeps_its_place(write, name, text):
    points = read_specimen(write(name, text))["shape"].points
    assert np.isnan(points[0]).all()
    np.testing.assert_allclose(points[1:], POINTS[1:])


def test_an_unknown_status_is_not_taken_for_a_missing_landmark(write):
    with pytest.raises(InputError, match="status is 'placed'"):
        read_specimen(write("a.json", markups(LPS, statuses=["placed"] * 4)))


def test_a_closed_markup_is_a_ring(write):
    mesh = read_specimen(write("a.json", markups(LPS, kind="ClosedCurve")))["shape"]
    assert mesh.cells.tolist() == [[0, 1], [1, 2], [2, 3], [3, 0]]


def test_morphologika_gives_names_groups_and_labels(write):
    text = (
        "[individuals]\n2\n[landmarks]\n4\n[dimensions]\n3\n[names]\nape one\nape two\n"
        f"[groups]\nPan 1 Pongo 1\n[labels]\nSex\n[labelvalues]\nF\nM\n[rawpoints]\n{XYZ}{XYZ}"
    )
    cohort = read_cohort(write("a.txt", text))
    assert cohort.names == ["ape one", "ape two"]
    assert cohort.table == {"group": ["Pan", "Pongo"], "Sex": ["F", "M"]}


def test_bare_points_keep_a_constant_third_axis(write):
    assert read_points(write("a.txt", "0 0 0\n1 0 0\n\n0 1 0\n")).shape == (3, 3)
