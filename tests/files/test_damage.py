"""A damaged file ends in an error that names it, or in a valid shape."""

import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from compute.errors import InputError
from compute.files.cohorts import read_cohort, read_specimen
from compute.files.limits import LimitError, Limits
from tests.files.samples import POINTS, SAMPLES, SURFACES, VTK, zipped

INSERTS = [
    *(b"", b"\n", b" ", b",", b";", b"\t", b'"', b"-", b"0", b"=", b"#", b"\0", b"\xff", b"\r"),
    *(b"-1", b"nan", b"inf", b"1e999", b"99999999999", b"[", b"{", b"<", "²".encode(), b"x", b"@1"),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 2000), st.integers(0, 12), st.sampled_from(INSERTS)),
    min_size=1,
    max_size=4,
)
TABLE = b"subject,file,group,age\na,a.txt,x,1.5\nb,b.txt,y,2\n"
fuzz = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


def mutated(data, edits):
    for place, length, insert in edits:
        start = place % (len(data) + 1)
        data = data[:start] + insert + data[start + length :]
    return data


def cohort_or_named_error(path, table=None):
    """The specimens, after checking that they are well formed and that errors name the file."""
    try:
        cohort = read_cohort(path, table)
    except InputError as error:
        faults, specimens = [str(error)], []
    else:
        faults = [each.fault for each in cohort.findings if each.code == "unreadable"]
        specimens = cohort.specimens
    assert faults or specimens
    assert table or all(path.name in fault for fault in faults)
    for mesh in (mesh for specimen in specimens for mesh in specimen.values()):
        assert mesh.dimension in (2, 3)
        assert ((mesh.cells >= 0) & (mesh.cells < len(mesh.points))).all()
    return specimens


@pytest.mark.parametrize("name", SAMPLES)
@fuzz
@given(edits=EDITS)
def test_mutations(write, name, edits):
    cohort_or_named_error(write(name, mutated(SAMPLES[name], edits)))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_file_never_gives_points_that_it_did_not_hold(write, name):
    """Only the last number can be wrong: in text, nothing tells 21.7 from 21.75 cut short."""
    data = SAMPLES[name]
    for end in range(0, len(data), len(data) // 120 + 1):
        for specimen in cohort_or_named_error(write(name, data[:end])):
            mesh = specimen["shape"]
            if mesh.kind == "surface" and name != "a.obj":
                assert len(mesh.cells) == 4
            for point in mesh.points[:-1]:
                assert np.isclose(POINTS[:, : len(point)], point).all(axis=1).any()


@fuzz
@given(edits=EDITS)
def test_mutated_subject_tables(write, edits):
    folder = write("cohort/a.txt", SAMPLES["bare.txt"]).parent
    write("cohort/b.txt", SAMPLES["bare.txt"])
    cohort_or_named_error(folder, write("table.csv", mutated(TABLE, edits)))


@fuzz
@given(edits=EDITS)
def test_mutated_zips(write, edits):
    path = write("a.zip", mutated(zipped({"a.zip.tps": SAMPLES["a.tps"]}), edits))
    cohort_or_named_error(path)


@pytest.mark.parametrize("name", [*SAMPLES, "a.nii.gz", "a.nrrd", "a.mha", "a.png", "a.xlsx"])
@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 4], ids=["empty", "noise"])
def test_empty_and_foreign_files_are_named(write, name, data):
    with pytest.raises(InputError, match=name):
        read_specimen(write(name, data))


def test_vtk_text_that_stops_among_its_points_is_refused(write):
    with pytest.raises(InputError, match="cut short"):
        read_specimen(write("a.vtk", VTK[:-20]))


def test_every_bad_file_of_a_cohort_is_listed_and_the_rest_is_read(write, tmp_path):
    whole = SAMPLES["a.vtk"]
    for name, data in {"a": whole, "b": whole[:-9], "c": b"", "d": whole}.items():
        write(f"{name}.vtk", data)
    cohort = read_cohort(tmp_path)
    assert cohort.names == ["a", "d"]
    assert [(each.severity, each.fault.split()[0]) for each in cohort.findings] == [
        ("error", "b.vtk"),
        ("error", "c.vtk"),
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.vtk", SURFACES["a.vtk"].replace("POINTS 4", "POINTS 4000000")),
        ("a.ply", SURFACES["text.ply"].replace("vertex 4", "vertex 4000000")),
        ("a.off", SURFACES["a.off"].replace("4 4 0", "4000000 4 0")),
        ("a.stl", bytes(80) + struct.pack("<I", 4_000_000) + bytes(200)),
        ("lh.white", b"\xff\xff\xfe\n\n" + struct.pack(">2i", 4_000_000, 4)),
        ("a.nts", "1 4000000 3 0\n1 2 3\n"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_a_header_that_claims_too_much_is_refused(write, name, data):
    with pytest.raises(InputError, match=r"claims [\d,]{9}"):
        read_specimen(write(name, data))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_limit_on_cells_holds_in_every_format(write, name):
    with pytest.raises(LimitError, match=f"{name}.*ANATLAS_MAX_CELLS"):
        read_cohort(write(name, SAMPLES[name]), limits=Limits(cells=3))


def test_the_limit_on_subjects_comes_from_the_environment(write, monkeypatch):
    path = write("a.tps", SAMPLES["a.tps"] * 3)
    monkeypatch.setenv("ANATLAS_MAX_SUBJECTS", "3")
    assert len(read_cohort(path)) == 3
    monkeypatch.setenv("ANATLAS_MAX_SUBJECTS", "2")
    with pytest.raises(LimitError, match="3 is over the limit of 2 subjects"):
        read_cohort(path)


def test_a_zip_is_measured_unpacked(write):
    path = write("a.zip", zipped({"a.txt": b"1 2\n" * 50_000}))
    assert path.stat().st_size < 10_000
    with pytest.raises(LimitError, match="200,000 is over"):
        read_cohort(path, limits=Limits(upload_bytes=10_000))


@pytest.mark.parametrize("inner", ["../a.txt", "in/../../a.txt", "..\\a.txt"])
def test_a_zip_cannot_reach_outside(write, inner):
    with pytest.raises(InputError, match="leads outside"):
        read_cohort(write("a.zip", zipped({inner: SAMPLES["bare.txt"]})))


@pytest.mark.parametrize("absolute", [False, True])
def test_a_table_cannot_reach_outside(write, absolute):
    outside = write("other.txt", SAMPLES["bare.txt"])
    write("cohort/a.txt", SAMPLES["bare.txt"])
    named = outside if absolute else "../other.txt"
    cohort = read_cohort(write("cohort/subjects.csv", f"subject,file\na,a.txt\nb,{named}\n").parent)
    assert cohort.names == ["a"]
    assert "other.txt" in cohort.findings[0].fault


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.mhd", "NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = {}\n"),
        (
            "a.nhdr",
            "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nencoding: raw\ndata file: {}\n",
        ),
    ],
    ids=["mhd", "nhdr"],
)
def test_a_header_cannot_reach_outside(write, name, header):
    outside = write("other.raw", b"\0\1\1\0")
    write("in/beside.raw", b"\0\1\1\0")
    assert read_specimen(write(f"in/{name}", header.format("beside.raw")), labels=True)
    for target in ("../other.raw", outside):
        with pytest.raises(InputError, match="other than one file beside it"):
            read_specimen(write(f"in/{name}", header.format(target)), labels=True)
