"""`anatlas atlas` and `anatlas register`, as a user types them."""

import json
import subprocess
import sys

import numpy as np
import pytest

from compute.analyses.catalogue import open_result
from compute.cli.main import main
from compute.files.cohorts import read_specimen
from compute.files.vtk import write_vtk
from compute.shapes.distance import mean_distance
from tests.atlas.problems import ellipsoid

CONTRACT = [
    "objective",
    "attachment",
    "regularity",
    "evaluations",
    "fit_seconds",
    "trace",
    "stop_reason",
]


@pytest.fixture
def cohort(tmp_path):
    mesh, folder = ellipsoid(150), tmp_path / "cohort"
    folder.mkdir()
    for name, stretch in {"ann": 0.9, "bob": 1.0, "cat": 1.15}.items():
        write_vtk(folder / f"{name}.vtk", mesh.moved_to(mesh.points * [stretch, 1, 1] + 50))
    return folder


def run(*words):
    """The exit code, or the error's message."""
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


def test_an_atlas_writes_what_scripts_rely_on(cohort, tmp_path):
    out = tmp_path / "out"
    assert run("atlas", cohort, "--out", out) == 0
    summary = json.loads((out / "summary.json").read_text())
    momenta, points = np.load(out / "momenta.npy"), np.load(out / "control_points.npy")
    assert set(CONTRACT) <= set(summary)
    assert summary["stop_reason"] == "converged"
    assert summary["objective"] == pytest.approx(summary["attachment"] + summary["regularity"])
    assert summary["trace"][-1][1] == pytest.approx(summary["objective"], rel=1e-3)
    assert momenta.shape == (3, summary["active_control_points"], 3) == (3, *points.shape)
    fitted, target = (read_specimen(out / f"vtk/{stem}_0003.vtk") for stem in ("fit", "subject"))
    assert mean_distance(fitted["shape"], target["shape"]) < 0.01
    named = [file.name for file in out.rglob("*.*") if b'"ann"' in file.read_bytes()]
    assert named == ["subjects.json"]


def test_a_registration_keeps_its_source_and_honours_the_options(cohort, tmp_path):
    np.savetxt(tmp_path / "points.txt", points := ellipsoid(12).points + 50)
    options = "--metric current --integrator euler --steps 4 --align none --freeze-control-points"
    files = cohort / "ann.vtk", cohort / "cat.vtk", "--control-points", tmp_path / "points.txt"
    assert run("register", *files, "--out", tmp_path / "out", *options.split()) == 0
    result = open_result(tmp_path / "out")
    used = result.summary["settings"]
    assert (used["metric"], used["integrator"], used["steps"]) == ("current", "euler", 4)
    np.testing.assert_allclose(result.control_points, points)
    assert mean_distance(result.template["shape"], read_specimen(files[0])["shape"]) < 1e-6


def test_running_out_of_iterations_is_not_convergence(cohort, tmp_path, capsys):
    assert run("atlas", cohort, "--out", tmp_path / "out", "--max-iterations", 2) == 0
    assert open_result(tmp_path / "out").summary["stop_reason"] == "iteration_limit"
    assert "Not converged" in capsys.readouterr().out


@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_damaged_file_is_named_and_nothing_is_left(cohort, tmp_path, kept):
    data = (cohort / "bob.vtk").read_bytes()
    (cohort / "bob.vtk").write_bytes(data[: int(len(data) * kept)])
    assert "bob.vtk" in run("atlas", cohort, "--out", tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--noise 0", "noise = 0"),
        ("--noise nan", "noise = nan"),
        ("--noise 1e-30", "not a finite number"),
        ("--deformation-width 1e-6", "far too small"),
        ("--metric image", "needs images"),
        ("--objects liver.noise=2", "no object 'liver'"),
    ],
)
def test_a_bad_setting_is_named(cohort, tmp_path, options, cause):
    assert cause in run("atlas", cohort, "--out", tmp_path / "out", *options.split())


def test_a_missing_gpu_is_an_error(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("compute.device._card", lambda: "There is no card.")
    assert "No GPU" in run("atlas", cohort, "--out", tmp_path / "out", "--device", "gpu")


def test_a_fit_too_large_for_the_memory_is_refused(cohort, tmp_path, monkeypatch):
    monkeypatch.setenv("ANATLAS_MAX_MEGABYTES", "100")
    assert "fewer subjects" in run("atlas", cohort, "--out", tmp_path / "out")


def test_nothing_is_overwritten(cohort):
    assert "is not empty" in run("atlas", cohort, "--out", cohort)
    assert len(list(cohort.iterdir())) == 3


def test_the_help_loads_no_heavy_library():
    script = "import sys; from compute.cli.main import main; main(['--help']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "register" in printed
    assert not {"numpy", "numba", "django", "typer"} & set(printed.split())
