"""`anatlas inspect`, on synthetic files and on real ones."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from compute.cli.inspect import describe
from compute.cli.main import main
from compute.errors import InputError
from tests.files.samples import POINTS, SAMPLES, lines

NO_SHAPES = {
    "mha/Atlas_defFieldLPS_t19.mha": "vector field",
    "nifti/example4d.nii.gz": "4D series",
    "nifti/example_nifti2.nii.gz": "4D series",
}


@pytest.fixture
def inspect(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["inspect", *map(str, arguments)])
        return capsys.readouterr().out, ended.value.code

    return run


@pytest.fixture
def cohort(write):
    for name, points in {"a": POINTS, "b": POINTS * 1.1, "c": POINTS[:3]}.items():
        path = write(f"cohort/{name}.txt", lines(points))
    return path.parent


def test_json_holds_the_counts_and_the_checks(inspect, cohort):
    printed, status = inspect(cohort, "--json")
    report = json.loads(printed)
    assert (report["kind"], report["specimens"], report["points"], status) == ("landmarks", 3, 4, 0)
    assert [(each["code"], each["subject"]) for each in report["findings"]] == [
        ("landmark-count", "c")
    ]
    assert json.loads(inspect(cohort, "--json", "--no-check")[0])["findings"] == []


def test_words_give_the_groups_of_a_table(inspect, cohort, write):
    printed, _ = inspect(cohort, "--table", write("t.csv", "id,group\na,old\nb,old\nc,new\n"))
    assert "old (2), new (1)" in printed
    assert "c: The shape has 3 landmarks" in printed


def test_a_bad_file_is_named_and_fails_the_command(inspect, cohort, write):
    path = write("cohort/d.txt", "")
    assert inspect(path) == ("", "Error: d.txt is empty. Export it again, or use a whole copy.")
    printed, status = inspect(cohort)
    assert "d.txt is empty" in printed
    assert status.startswith("Error: d could not be read")


def test_landmarks_need_no_heavy_library_or_second_process(write):
    script = (
        "import sys; from pathlib import Path; from compute.cli.inspect import describe;"
        "describe(Path(sys.argv[1])); from compute.files.isolation import _children;"
        "print(*_children, *{'vtkmodules', 'nibabel', 'SimpleITK', 'numba'} & set(sys.modules))"
    )
    path = write("a.tps", SAMPLES["a.tps"] * 3)
    assert not subprocess.check_output([sys.executable, "-c", script, path]).strip()


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_real_files_agree_with_their_published_counts(shared):
    for row in rows_of(shared / "data/formats/expected.csv"):
        path = shared / "data/formats" / row["file"]
        if row["file"] in NO_SHAPES:
            with pytest.raises(InputError, match=NO_SHAPES[row["file"]]):
                describe(path)
            continue
        report = describe(path, check=False)
        report["points"] = "x".join(map(str, np.atleast_1d(report["points"])))
        keys = [key for key in ("kind", "dimension", "specimens", "points", "cells") if row[key]]
        assert [str(report[key]) for key in keys] == [row[key] for key in keys], path
        if first := [float(each) for each in row["first_point"].split()]:
            assert report["first_point"] == pytest.approx(first, rel=1e-6, abs=1e-9), path


def test_every_real_cohort_is_read_whole(shared):
    for folder in (shared / "data/cohorts").iterdir():
        report = describe(folder, check=False)
        groups = {row["subject"]: row["group"] for row in rows_of(folder / "subjects.csv")}
        assert dict(zip(report["subjects"], report["table"]["group"], strict=True)) == groups
        assert {each["severity"] for each in report["findings"]} <= {"note"}, folder
