"""Tables as people save them give the same result as clean ones, or a message with the cause."""

import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from compute.errors import InputError
from compute.files.cohorts import read_cohort, read_specimen
from compute.files.subject_table import join_table
from tests.files.samples import POINTS, lines

NAMES, GROUPS = ["José", "Ann Lee", "s3"], ["trisomía", "wild type", "trisomía"]
SHAPES = [POINTS * scale for scale in (1, 100.5, -0.5)]
SUBJECTS = list(zip(NAMES, GROUPS, SHAPES, strict=True))
LAYOUTS = {
    "long": [
        ["subject", "group", "landmark", "x", "y", "z"],
        *([name, group, n + 1, *shape[n]] for n in (2, 0, 3, 1) for name, group, shape in SUBJECTS),
    ],
    "wide": [
        ["ID", "Group", *(f"{axis}{n}" for n in range(1, 5) for axis in "XYZ")],
        *([name, group, *shape.ravel()] for name, group, shape in SUBJECTS),
    ],
}
TABLE = [["Subject ID", "group", "weight"], *zip(NAMES, GROUPS, [1200.25, 3.5, 7.0], strict=True)]


@st.composite
def savers(draw):
    """Rows to bytes, in the manner of some program and locale."""
    separator, mark = draw(st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]))
    end, quoting = draw(st.sampled_from(["\n", "\r\n", "\r"])), draw(st.sampled_from([0, 1]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    form = draw(st.sampled_from(["NFC", "NFD"] if encoding != "cp1252" else ["NFC"]))
    titles = draw(st.sampled_from([[], [["Skulls of 2021"]], [["Étude", "v2"], []]]))
    gap, blank = draw(st.integers(1, 4)), draw(st.sampled_from([[], [[]], [["", "", ""]]]))

    def save(rows):
        rows = [[str(c).replace(".", mark) for c in row] for row in rows]
        writer = csv.writer(
            text := io.StringIO(), delimiter=separator, lineterminator=end, quoting=quoting
        )
        writer.writerows([*titles, *rows[:gap], *blank, *rows[gap:]])
        return unicodedata.normalize(form, text.getvalue()).encode(encoding)

    return save


def assert_is_the_cohort(cohort):
    assert (cohort.names, cohort.table, cohort.findings) == (NAMES, {"group": GROUPS}, [])
    np.testing.assert_allclose([each["shape"].points for each in cohort.specimens], SHAPES)


def workbook(rows):
    book = Workbook()
    for row in [["A title"], [], *rows]:
        book.active.append([None, *row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


many = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("layout", LAYOUTS)
@many
@given(save=savers())
def test_landmark_tables(write, layout, save):
    assert_is_the_cohort(read_cohort(write("a.csv", save(LAYOUTS[layout]))))


@many
@given(save=savers())
def test_subject_tables(write, save):
    columns, findings = join_table(write("a.csv", save(TABLE)), NAMES[::-1])
    assert columns == {"group": GROUPS[::-1], "weight": ["7.0", "3.5", "1200.25"]}
    assert findings == []


def test_workbooks(write):
    for layout, rows in LAYOUTS.items():
        assert_is_the_cohort(read_cohort(write(f"{layout}.xlsx", workbook(rows))))
    columns, _ = join_table(write("table.xlsx", workbook(TABLE)), NAMES)
    assert columns == {"group": GROUPS, "weight": ["1200.25", "3.5", "7"]}


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\nmm,mm,(mm)\n" + lines(POINTS, "{},{},{}\n"),
        "Z (mm);X (mm);Y (mm)\n" + lines(POINTS, "{2};{0};{1}\n"),
        '"x" "y" "z"\n' + "".join(f'"{n + 1}" {lines([p])}' for n, p in enumerate(POINTS)),
        lines(POINTS).replace(".", ",").replace("-", "\u2212"),
    ],
    ids=["units row", "other order", "R", "decimal commas"],
)
def test_one_specimen(write, text):
    np.testing.assert_allclose(read_specimen(write("a.csv", text))["shape"].points, POINTS)


def test_an_empty_z_column_means_2d(write):
    mesh = read_specimen(write("a.csv", "x,y,z\n" + lines(POINTS, "{},{},\n")))["shape"]
    np.testing.assert_allclose(mesh.points, POINTS[:, :2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x;y\n1,5;2.5\n3;4\n", "mixes decimal marks"),
        ("x;y\n1,234;20\n3;4\n", "decimals or thousands"),
        ("x,y\n1,2\n3,about 4\n", "'about 4' on line 3"),
        ("1 2 3 4 5 6\n2 3 4 5 6 8\n", "could be 2D or 3D"),
        ("subject,group,x,y\na,p,1,2\na,q,3,4\n", "puts a in the groups p, q"),
        ("id,x1,y1,x2,y2\na,1,2,3,4\nTotal,1,2,3,4\n", "Delete that row"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(write, text, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read_specimen(write("a.csv", text))


def joined(write, cells):
    names = [f"s{n}" for n in range(len(cells))]
    text = "subject,group\n" + lines(list(zip(names, cells, strict=True)), "{},{}\n")
    columns, findings = join_table(write("a.csv", text), names)
    return columns["group"], [each.code for each in findings]


def test_letter_case_does_not_split_a_group(write):
    assert joined(write, ["Male", "male", "male.", "male"]) == (["male"] * 4, [])


@pytest.mark.parametrize(
    ("cells", "tidy"),
    [
        (["WT", "WT", "wt", "Het", "Het", "het"], ["WT"] * 3 + ["Het"] * 3),
        (["M", "M", "m", "F", "?", "na"], ["M", "M", "M", "F", "", ""]),
        (["P7", "P7", "p7"], ["P7"] * 3),
        (["31", "-999", "45", "9999"], ["31", "", "45", ""]),
        (["-999", "-700", "20"], ["-999", "-700", "20"]),
        (
            ["2021-3-4", "04.03.2021", "4th Mar 2021", "March 4 2021", "04-MAR-21"],
            ["2021-03-04"] * 5,
        ),
        (["3/4/2021", "3/24/65", "NA"], ["2021-03-04", "1965-03-24", ""]),
        (["3/4/2021", "24/3/2021"], ["2021-04-03", "2021-03-24"]),
        (["3/4/2021", "4/3/2021"], ["3/4/2021", "4/3/2021"]),
    ],
)
def test_cells_as_they_are_typed(write, cells, tidy):
    assert joined(write, cells) == (tidy, [])


@pytest.mark.parametrize(
    "cells", [["AA", "Aa"], ["A", "a"], ["AABB", "aabb"], ["T1T1", "T1t1"], ["Shh/Shh", "Shh/shh"]]
)
def test_genotypes_stay_apart(write, cells):
    assert joined(write, cells) == (cells, ["spelling"])


def test_a_word_among_numbers_is_reported(write):
    assert joined(write, ["1", "2", "3", "NA", "4 kg"])[1] == ["not-a-number"]


def test_rows_match_by_file_name_and_the_unmatched_are_listed(write):
    table = write("a.csv", "file,age\nscans\\B.PLY,2\n7,3\nz.ply,4\n")
    columns, findings = join_table(table, ["a", "b", "007"])
    assert columns == {"age": ["", "2", "3"]}
    assert [(each.code, each.subject) for each in findings] == [
        ("unmatched-row", ""),
        ("no-row", "a"),
    ]
    assert "Line 4" in findings[0].fault


@pytest.mark.parametrize(
    "text",
    [
        "My study,2021,final\nMouse,group,age\n2,a,9\n3,b,9\n70,c,9",
        "My study,spring,final\n\nMouse,group,age\n2,a,9\n3,b,9\n70,c,9",
        "Mouse,group,age\n\n2,a,9\n3,b,9\n70,c,9",
        "Nr,Mouse,group\n1,2,a\n2,3,b\n3,70,c",
        "id,Mouse,group\n1,2,a\n2,3,b\n3,70,c",
        "id,subject,group\n3,2,a\n70,3,b\n2,70,c",
    ],
)
def test_wide_titles_and_running_numbers_do_not_mislead(write, text):
    columns, findings = join_table(write("a.csv", text), ["2", "3", "70"])
    assert (columns["group"], findings) == (["a", "b", "c"], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,wt\n2,wt\n3,ko", "no header above the row of 1"),
        ("id,age\n1,3,5\n2,4,5\n3,6,1", "too few names"),
        ("id,specimen,group\n1,3,a\n2,2,a\n3,1,b", "both name the subjects"),
    ],
)
def test_a_doubtful_join_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        join_table(write("a.csv", text), ["1", "2", "3"])


def test_a_mistyped_identifier_does_not_hand_the_join_to_a_covariate(write):
    table = write("a.csv", "id,rank\n1,3\n2,1\n33,2")
    assert join_table(table, ["1", "2", "3"])[0] == {"rank": ["3", "1", ""]}


def test_an_exported_name_finds_its_subject(write):
    assert join_table(write("a.csv", "id,x\n'=1+1,a"), ["=1+1"]) == ({"x": ["a"]}, [])
