import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest

from compute.analyses.catalogue import ANALYSES
from compute.analyses.methods import WORKS, methods_text
from compute.cli.main import main
from compute.shapes.mesh import all_points

STATISTICS = ["modes", "classify", "compare", "regress", "cluster", "atypicality", "place"]


def anatlas(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(each) for each in arguments])
    return stop.value.code


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_classify_keeps_its_contract_and_takes_a_newer_table(rings, tmp_path, capsys):
    table, out = tmp_path / "new.csv", tmp_path / "out"
    rows = [f"{name};{'ab'[s >= 12]}" for s, name in enumerate(rings.cohort.names)]
    table.write_text("\n".join(["Subject;Kind", *rows[::-1]]))
    options = ["--by", "kind", "--scheme", "leave-2-out", "--table", table, "--device", "cpu"]
    assert anatlas("classify", rings.folder, "--out", out, *options) == 0
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["correct"], summary["total"], summary["p_value"]) == (288, 288, 1 / 1001)
    assert "288 of 288" in capsys.readouterr().out
    assert "Give the folder of an atlas" in anatlas("modes", out, "--out", tmp_path / "other")


def test_a_file_is_placed(rings, ring_cohort, tmp_path, capsys):
    file, out = tmp_path / "new.csv", tmp_path / "out"
    points = all_points(ring_cohort(seed=1).specimens[15])
    np.savetxt(file, points, delimiter=",", header="x,y", comments="")
    assert anatlas("place", rings.folder, file, "--by", "group", "--out", out) == 0
    assert "new: mutant" in capsys.readouterr().out
    np.savetxt(file, points[1:], delimiter=",", header="x,y", comments="")
    assert re.search("new.*7.*8", anatlas("place", rings.folder, file, "--out", out / "2"))


def test_exports_name_subjects_as_text_or_number_them(ask, rings, tmp_path):
    result = ask("classify", {"group": ["=A1"] * 12 + ["@b"] * 12}, permutations=19)
    assert anatlas("export", result.folder, "--out", tmp_path / "named") == 0
    rows = rows_of(tmp_path / "named" / "predictions.csv")
    assert [row[:3] for row in rows[1:3]] == [
        ["<b>x</b>", "'=A1", "'=A1"],
        ["'=1+1", "'=A1", "'=A1"],
    ]
    assert rows_of(tmp_path / "named" / "confusion.csv")[0] == ["true group", "'=A1", "'@b"]
    assert anatlas("export", rings.folder, "--out", tmp_path / "atlas") == 0
    assert "'=1+1" in [row[0] for row in rows_of(tmp_path / "atlas" / "momenta.csv")]
    assert anatlas("export", rings.folder, "--anonymous", "--out", tmp_path / "bare") == 0
    numbers = np.array(rows_of(tmp_path / "bare" / "momenta.csv")[1:], float)
    np.testing.assert_array_equal(numbers[:, 2:].reshape(rings.momenta.shape), rings.momenta)


@pytest.mark.parametrize("name", STATISTICS)
def test_one_file_holds_the_names_and_the_methods_list_what_they_cite(ask, ring_cohort, name):
    more = {"specimens": ring_cohort().select([4]), "by": "group"} if name == "place" else {}
    result = ask(name, related="litter", **more)
    files = [path for path in result.folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"Mouse" in path.read_bytes()] == ["subjects.json"]
    text, works = (result.folder / "methods.txt").read_text("utf-8").split("Works to cite")
    cited = set(re.findall(r"[A-Z]\w+(?: et al\.| and \w+)?, \d{4}", text))
    assert sorted(WORKS[key] for key in cited) == sorted(works.strip().splitlines())


def test_the_methods_give_the_atlas_once_and_the_settings_used(ask, rings):
    text = methods_text(
        rings, ask("modes"), ask("compare", adjust=["age"], permutations=77, seed=5)
    )
    assert text.count(f"deformation width was {rings.deformation.width:.4g}") == 1
    assert "77 permutations (seed 5)" in text
    assert "adjusted for 'age'" in text


def test_an_atlas_may_word_its_own_methods_and_caveat(ask, rings):
    atlas = type(rings)(rings.folder)
    atlas.summary["wording"] = {"built": "It was imported", "caveat": "These are rates."}
    result = ask("modes", atlas=atlas)
    assert result.notes == ["These are rates."]
    assert "It was imported, by large" in methods_text(result)


def test_settings_are_read_without_importing_the_heavy_libraries():
    assert all(ANALYSES[name].source == "atlas" for name in STATISTICS)
    imports = "; ".join(f"import compute.analyses.{name}" for name in STATISTICS)
    code = f"{imports}; import sys; print({{'numba', 'sklearn', 'vtkmodules'}} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_one_table_of_points_is_placed_in_an_atlas_of_outlines(tmp_path, capsys):
    (cohort := tmp_path / "cohort").mkdir()
    for subject in range(4):
        t = np.linspace(0, 2 * np.pi, 30 + subject, endpoint=False)
        radii = 1 + 0.2 * np.cos(3 * t) + 0.2 * np.sin(2 * t + 1 + subject / 5)
        np.savetxt(cohort / f"s{subject}.txt", np.c_[1.5 * radii * np.cos(t), radii * np.sin(t)])
    assert anatlas("atlas", cohort, "--out", tmp_path / "atlas") == 0
    assert anatlas("place", tmp_path / "atlas", cohort / "s1.txt", "--out", tmp_path / "out") == 0
    assert "s1: typical" in capsys.readouterr().out
