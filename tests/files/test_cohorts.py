"""Which files make which subjects."""

import numpy as np
import pytest

from compute.errors import InputError
from compute.files.cohorts import read_cohort
from tests.files.samples import LPS, POINTS, SAMPLES, XYZ, lines, markups, zipped

MESH = SAMPLES["a.off"]


@pytest.fixture(params=["folder", "zip"])
def cohort_of(request, write, tmp_path):
    def read(files):
        if request.param == "zip":
            return read_cohort(write("a.zip", zipped({f"in/{n}": files[n] for n in files})))
        for name, data in files.items():
            write(name, data)
        return read_cohort(tmp_path)

    return read


def test_sub_folders_give_groups_and_clutter_is_passed_over(cohort_of):
    files = ["wild/s10.off", "wild/s2.off", "mutant/s3.off", "__MACOSX/s4.off", "wild/._s2.off"]
    cohort = cohort_of(dict.fromkeys(files, MESH) | {"README.txt": "Scans of 2021"})
    assert cohort.names == ["s3", "s2", "s10"]
    assert cohort.table == {"group": ["mutant", "wild", "wild"]}
    assert [each.severity for each in cohort.findings] == ["note"]


def test_folders_that_hold_the_same_names_are_subjects(cohort_of):
    cohort = cohort_of({f"{s}/{part}.off": MESH for s in "ab" for part in ("jaw", "skull")})
    assert cohort.names == ["a", "b"]
    assert [list(each) for each in cohort.specimens] == [["jaw", "skull"]] * 2


def test_a_table_names_files_and_objects(cohort_of):
    table = "subject,object,file,age\nb,jaw,1.off,3\nb,marks,2.txt,3\nc,jaw,absent.off,4\n"
    cohort = cohort_of({"subjects.csv": table, "1.off": MESH, "2.txt": XYZ, "3.off": MESH})
    assert (cohort.names, cohort.table) == (["b"], {"age": ["3"]})
    assert [mesh.kind for mesh in cohort.specimens[0].values()] == ["surface", "landmarks"]
    assert [each.code for each in cohort.findings] == ["unmatched-row", "not-in-table"]


def test_a_table_joins_the_specimens_of_one_file(cohort_of):
    tps = "".join(f"LM3=4\n{XYZ}ID={name}\n" for name in "ab")
    cohort = cohort_of({"all.tps": tps, "Subjects.csv": "id;group\nb;late\na;early\n"})
    assert (cohort.names, cohort.table) == (["a", "b"], {"group": ["early", "late"]})


def test_a_mesh_with_no_frame_follows_its_landmarks(cohort_of):
    table = "subject,object,file\na,bone,a.off\na,marks,a.json\n"
    mesh = MESH.replace(XYZ.encode(), lines(LPS).encode())
    specimen = cohort_of({"subjects.csv": table, "a.off": mesh, "a.json": markups(LPS)}).specimens[
        0
    ]
    np.testing.assert_allclose([each.points for each in specimen.values()], [POINTS, POINTS])


def test_named_landmarks_are_matched_by_name(cohort_of):
    rows = [f"{name},{x},{y},{z}\n" for name, (x, y, z) in zip("pqrs", POINTS, strict=True)]
    orders = {"a.csv": rows, "b.csv": rows, "c.csv": rows[::-1]}
    cohort = cohort_of({name: "landmark,x,y,z\n" + "".join(orders[name]) for name in orders})
    np.testing.assert_allclose(cohort.specimens[2]["shape"].points, POINTS)
    assert [(each.code, each.subject) for each in cohort.findings] == [("landmark-order", "c")]


def wide(names, points):
    header = ",".join(f"{name}_{axis}" for name in names for axis in "xyz")
    return f"{header}\n{','.join(map(str, points.ravel()))}\n"


def long(names, points):
    rows = (f"{name},{x},{y},{z}\n" for name, (x, y, z) in zip(names, points, strict=True))
    return "landmark,x,y,z\n" + "".join(rows)


@pytest.mark.parametrize("table", [wide, long])
@pytest.mark.parametrize("names", [["p", "q", "r", "s"], ["lm1", "lm2", "lm3", "lm4"]])
def test_names_match_in_any_layout_and_case_though_nobody_has_all(write, tmp_path, table, names):
    held = {"a": [0, 1, 2], "b": [3, 1, 0], "c": [2, 3, 0], "d": [3, 2, 1]}
    for subject, rows in held.items():
        own = [names[row].upper() if subject == "b" else names[row] for row in rows]
        write(f"{subject}.csv", table(own, POINTS[rows]))
    for specimen, rows in zip(read_cohort(tmp_path).specimens, held.values(), strict=True):
        order = [names.index(name.lower()) for name in specimen["shape"].names]
        expected = np.where(np.isin(order, rows)[:, None], POINTS[order], np.nan)
        assert sorted(order) == [0, 1, 2, 3]
        np.testing.assert_array_equal(specimen["shape"].points, expected)


@pytest.mark.parametrize(("names", "severities"), [("pqrz", []), ("qprz", ["error"])])
def test_a_misspelt_name_is_an_error_only_if_the_order_differs_too(cohort_of, names, severities):
    lists = {"a.csv": "pqrs", "b.csv": "pqrs", "c.csv": names}
    cohort = cohort_of({file: long(own, POINTS) for file, own in lists.items()})
    assert [each.severity for each in cohort.findings] == severities


def test_labels_that_name_their_subject_are_not_kept(cohort_of):
    cohort = cohort_of({f"{s}.csv": long([f"{s}_{n}" for n in "pqrs"], POINTS) for s in "ab"})
    assert [each["shape"].names for each in cohort.specimens] == [(), ()]


def ring(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return lines(np.c_[np.cos(angles), np.sin(angles)], "{} {}\n")


def test_traced_points_that_differ_in_number_are_outlines(cohort_of):
    cohort = cohort_of({"cells.txt": "\n".join(map(ring, (30, 40, 50)))})
    assert [each["shape"].cells.shape for each in cohort.specimens] == [(30, 2), (40, 2), (50, 2)]


def test_the_table_can_say_that_points_are_an_outline(cohort_of):
    files = {"a.txt": ring(30), "subjects.csv": "file,kind\na.txt,outline\n"}
    assert cohort_of(files).specimens[0]["shape"].cells.shape == (30, 2)


def test_a_cohort_without_shapes_says_what_is_read(cohort_of):
    with pytest.raises(InputError, match=r"holds no file of shapes.*\.vtk"):
        cohort_of({"paper.pdf": "x"})
