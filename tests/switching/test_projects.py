import shutil
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.analyses.adopt import adopt
from compute.analyses.deformetrica import ProjectSettings, run_files
from compute.analyses.methods import methods_text
from compute.analyses.modes import modes
from compute.analyses.place import place
from compute.analyses.project_parts import default_grid
from compute.analyses.transport import CARRIED
from compute.cli.main import main
from compute.deformation.model import Deformation
from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.files.deformetrica_data import Form, Outputs, read_arrays, read_shape
from compute.files.limits import Limits
from compute.shapes.mesh import Mesh, all_points, landmarks

ESTIMATED = "DeterministicAtlas__EstimatedParameters__"
BRIEF = ProjectSettings(max_iterations=15)
PEER = {
    "skulls_atlas": (177338.44, 18828),
    "brain_structures_atlas": (12659.50, 11552),
    "bundle_putamen_registration": (5.913130e7, 1.5977e6),
    "digits_atlas": (55123.12, 3052),
}
"""Deformetrica 4.3.0's first and last objectives, from benchmarks/switching.py."""


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def points_in(path, dimension=2):
    return read_shape(path, Limits())[0].points[:, :dimension]


@pytest.mark.parametrize("name", PEER)
def test_real_projects_start_as_the_peer_does_and_end_lower(shared, tmp_path, name):
    result = run_files(shared / "data/formats/deformetrica" / name, tmp_path)
    first, last = PEER[name]
    assert result.summary["starting_objective"] == pytest.approx(first, rel=1e-4)
    assert result.summary["objective"] < last
    assert result.summary["turned_cells"] < 0.02
    repairs = [str(each) for each in result.cohort.findings if each.severity == "repaired"]
    inside_out = ['Template: Object "amygdala" is wound inside out. Reversed.']
    assert repairs == inside_out * (name == "brain_structures_atlas")
    for key, mesh in result.template.items():
        sizes = [target[key].measures().sum() for target in result.targets]
        if result.analysis == "atlas":
            assert 0.7 < mesh.measures().sum() / np.mean(sizes) < 1.3


def test_the_default_grid_is_the_oracles(shared):
    for kind in ("curve", "surface"):
        oracle = np.load(shared / f"oracles/deformetrica/atlas_{kind}.npz")
        template = {"shape": Mesh(oracle["template_points"], oracle["template_cells"])}
        assert np.allclose(default_grid(template, 0.7), oracle["default_grid"])


def test_the_command_writes_outputs_that_shoot_to_its_reconstructions(project, tmp_path):
    folder = project(deformation="<Number-Of-Timepoints> 6 </Number-Of-Timepoints>")
    out = tmp_path / "out"
    files = [str(folder / f"{name}.xml") for name in ("model", "data_set", "optimization")]
    with pytest.raises(SystemExit) as stop:
        main(["deformetrica", *files, "--out", str(out)])
    assert not stop.value.code
    points = np.loadtxt(out / f"{ESTIMATED}ControlPoints.txt")
    header, *rows = (out / f"{ESTIMATED}Momenta.txt").read_text().splitlines()
    assert (header, rows[0], rows[len(points) + 1]) == (f"3 {len(points)} 2", "", "")
    momenta = np.loadtxt(rows).reshape(3, -1, 2)
    template = points_in(out / f"{ESTIMATED}Template_ring.vtk")
    ends = Deformation(points, 8.0, "euler", 5).carry(momenta, template)
    for end, name in zip(ends, "cab", strict=True):
        for kind, last in (("Reconstruction", ""), ("flow", "__tp_5")):
            path = out / f"DeterministicAtlas__{kind}__ring__subject_{name}{last}.vtk"
            assert np.allclose(points_in(path), end, atol=1e-4)
    assert np.loadtxt(out / f"{ESTIMATED}Residuals.txt").shape == (3,)


def test_settings_that_affect_the_model_are_honoured(project, planted, tmp_path):
    tags = "<freeze-template>On</freeze-template><freeze-control-points>off</freeze-control-points>"
    folder = project(
        more="<initial-cp-spacing>12</initial-cp-spacing><dtype>float64</dtype>",
        optimization=f"{tags}<use-rk2>On</use-rk2><max-iterations>7</max-iterations>",
    )
    result, grid = run_files(folder, tmp_path / "out"), default_grid({"": planted.ring()}, 12)
    assert np.allclose(all_points(result.template), planted.points)
    assert 0 < abs(result.control_points - grid).max() < 6
    settings = result.summary["settings"]
    assert (settings["integrator"], settings["precision"]) == ("midpoint", "float64")
    assert result.summary["iterations"] == 7


def test_a_project_goes_on_from_its_own_outputs(project, tmp_path):
    folder = project()
    first = run_files(folder, folder / "output", BRIEF)
    for path in first.folder.glob(f"{ESTIMATED}*"):
        shutil.copy(path, folder / path.name.removeprefix(ESTIMATED))
    edit(folder / "model.xml", "data/template.vtk", "Template_ring.vtk")
    tags = "<initial-control-points>ControlPoints.txt</initial-control-points>"
    edit(
        folder / "model.xml",
        "</model>",
        f"{tags}<initial-momenta>Momenta.txt</initial-momenta></model>",
    )
    again = run_files(folder, tmp_path / "again", BRIEF)
    assert again.summary["starting_objective"] == pytest.approx(first.summary["objective"], 1e-3)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "model",
            "DeterministicAtlas",
            "LongitudinalAtlas",
            "LongitudinalAtlas, which Anatlas lacks",
        ),
        ("model", "PolyLine", "PointCloud", "PointCloud, which Anatlas lacks"),
        ("model", "PolyLine", "SurfaceMesh", "template.vtk holds curves"),
        ("model", "</model>", "<initial-sources>s</initial-sources></model>", "<initial-sources>"),
        ("model", "<template>", "<template><dense-mode>On</dense-mode>", "<dense-mode>"),
        ("model", "<noise-std>0.5</noise-std>", "", "no usable <noise-std>"),
        ("model", ">8<", ">wide<", "model.xml has <kernel-width> wide"),
        ("model", ">8<", ">1e-9<", "over 20,000 control points"),
        ("model", "<model>", '<!DOCTYPE m [<!ENTITY a "b">]><model>', "entities"),
        ("model", "</model>", "", "not whole XML"),
        ("optimization", "</opt", "<initialization-heuristic/></opt", "<initialization-heuristic>"),
        ("data_set", 'id="a"', 'id="c"', "subject 'c' 2 times"),
        ("data_set", 'object_id="ring"', 'object_id="rung"', "no file for the object 'ring'"),
        ("data_set", "</data-set>", '<subject id="d"/></data-set>', "subject 'd' no <visit>"),
        ("data_set", "s1.vtk", 'x</filename><filename object_id="ring">y', "several files"),
        ("data_set", 'id="a"', 'ID="a"', "<subject> with no id"),
        ("data_set", "s1.vtk", "gone.vtk", "names data/gone.vtk"),
    ],
)
def test_what_is_lacking_or_wrong_is_refused_by_name(project, tmp_path, file, old, new, message):
    folder = project()
    edit(folder / f"{file}.xml", old, new)
    with pytest.raises(InputError, match=message):
        run_files(folder, tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_tags_count_in_any_letter_case_and_with_underscores(project, tmp_path):
    folder = project(optimization="<MAX_ITERATIONS>1</MAX_ITERATIONS><Gpu_Mode>full</Gpu_Mode>")
    assert run_files(folder, tmp_path / "out").summary["iterations"] == 1


def test_a_zip_runs_but_opens_nothing_outside_itself(project, tmp_path):
    folder = project()
    edit(folder / "data_set.xml", "data/s0.vtk", r"C:\study\data\s0.vtk")
    edit(folder / "data_set.xml", 'id="a"', 'id="../a"')
    archive = shutil.make_archive(str(tmp_path / "sent"), "zip", tmp_path, "project")
    result = run_files(archive, tmp_path / "out", BRIEF)
    assert result.cohort.names == ["c", "../a", "b"]
    assert (result.folder / "DeterministicAtlas__Reconstruction__ring__subject_..%2Fa.vtk").exists()

    outside = shutil.copy(folder / "data/s1.vtk", tmp_path / "outside.vtk")
    model = (folder / "model.xml").read_text()
    for path in (str(outside), "../outside.vtk"):
        with ZipFile(tmp_path / "alone.zip", "w") as alone:
            alone.writestr("model.xml", model.replace("data/template.vtk", path))
        with pytest.raises(InputError, match="not among the project's files"):
            run_files(tmp_path / "alone.zip", tmp_path / "other")


def test_one_of_several_models_is_named(project, tmp_path):
    folder = project()
    shutil.copy(folder / "model.xml", folder / "wide.xml")
    edit(folder / "wide.xml", ">8<", ">11<")
    with pytest.raises(InputError, match=r"model\.xml, wide\.xml"):
        run_files(folder, tmp_path / "out")
    result = run_files(
        folder, tmp_path / "out", ProjectSettings(model="wide.xml", max_iterations=0)
    )
    assert result.deformation.width == 11


def test_a_regression_takes_its_ages_from_the_data_set(project, tmp_path):
    folder = project("Regression", deformation="<t0>1</t0>", ages=[0, 0.5, 1.5, 2])
    result = run_files(folder, tmp_path / "out")
    assert result.explained > 0.98
    assert result.cohort.names == read_cohort(folder).names
    [velocity] = read_arrays(
        result.folder / "GeodesicRegression__EstimatedParameters__Momenta.txt", Limits()
    )
    kernel = np.exp(-((result.control_points[:, None] - result.control_points) ** 2).sum(2) / 64)
    assert result.summary["regularity"] == pytest.approx(np.vdot(velocity, kernel @ velocity), 1e-3)
    last, flow = (
        points_in(result.folder / f"GeodesicRegression__{kind}__ring__tp_{n}__age_2.00.vtk")
        for kind, n in (("Reconstruction", 3), ("GeodesicFlow", 20))
    )
    assert np.allclose(last, all_points(result.fit(3)), atol=1e-4)
    assert np.allclose(last, flow, atol=1e-4)


def test_a_bayesian_atlas_writes_its_noise(project, tmp_path):
    result = run_files(project("BayesianAtlas"), tmp_path / "out", BRIEF)
    written = np.loadtxt(result.folder / "BayesianAtlas__EstimatedParameters__NoiseStd.txt")
    assert written == pytest.approx(result.summary["noise"]["objects"]["ring"]["level"])


def with_momenta(project, planted, kind, times):
    names = "control-points", "momenta", "momenta-to-transport"
    folder = project(kind, "".join(f"<initial-{n}>{n}.txt</initial-{n}>" for n in names), times)
    arrays = planted.deformation.control_points, planted.momenta(), planted.momenta()
    for name, array in zip(names, arrays, strict=True):
        np.savetxt(folder / f"{name}.txt", array)
    return folder, *arrays


def test_shooting_goes_both_ways_from_t0(project, planted, tmp_path):
    times = "<tmin>1</tmin><t0>1.5</t0><tmax>3</tmax>"
    folder, points, momenta, _ = with_momenta(project, planted, "Shooting", times)
    out = run_files(folder, tmp_path / "out").folder
    for label, length, steps in (("0__age_1.00", -0.5, 5), ("20__age_3.00", 1.5, 15)):
        deformation = Deformation(points, 8.0, "euler", steps)
        ends = [deformation.carry(length * momenta, each) for each in (planted.points, points)]
        stem = f"{out}/Shooting__GeodesicFlow__"
        assert np.allclose(points_in(out / f"{stem}ring__tp_{label}.vtk"), ends[0], atol=1e-4)
        assert np.allclose(np.loadtxt(f"{stem}ControlPoints__tp_{label}.txt"), ends[1], atol=1e-4)


def test_a_transport_writes_the_parallel_curve(project, planted, tmp_path):
    times = "<tmin>0</tmin><tmax>1</tmax>"
    folder, points, _, change = with_momenta(project, planted, "ParallelTransport", times)
    result = run_files(folder, tmp_path / "out")
    first, last = (
        points_in(result.folder / f"ring_parallel_curve_tp_{label}.vtk")
        for label in ("0__age_0.00", "10__age_1.00")
    )
    assert np.allclose(
        first, Deformation(points, 8.0, "euler").carry(change, planted.points), atol=1e-4
    )
    assert np.allclose(last, all_points(result.shots[CARRIED].at(1)), atol=1e-4)
    lengths = result.summary["norms"]
    assert lengths["carried"] == pytest.approx(lengths["observed"], rel=1e-4)


def test_outputs_are_imported_with_their_project_or_alone(project, tmp_path):
    folder = project(more="<initial-cp-spacing>6</initial-cp-spacing>")
    fitted = run_files(folder, tmp_path / "fitted", BRIEF)
    (folder / "output").mkdir()
    for path in fitted.folder.glob("Deterministic*"):
        shutil.copy(path, folder / "output")
    whole, alone = adopt(folder, tmp_path / "whole"), adopt(folder / "output", tmp_path / "alone")
    assert whole.summary["objective"] == pytest.approx(fitted.summary["objective"], rel=1e-3)
    for result in (whole, alone):
        assert (result.cohort.names, result.deformation.width) == (["c", "a", "b"], 8)
        assert np.allclose(result.momenta, fitted.momenta)
    answer = modes(alone, tmp_path / "modes")
    assert np.allclose(answer.scores, modes(fitted, tmp_path / "own").scores, atol=1e-5)
    assert "estimated with Deformetrica" in methods_text(answer)
    placed = place(whole, tmp_path / "placed", specimens=whole.cohort.select([0]))
    assert placed.residuals[0] < whole.summary["distances"]["before"][0] / 2

    edit(folder / "model.xml", ">8<", ">9<")
    with pytest.raises(InputError, match="miss the reconstructions"):
        adopt(folder, tmp_path / "wrong")


@given(st.integers(1, 4), st.integers(1, 5), st.integers(2, 3), st.booleans())
def test_arrays_are_read_as_they_were_written(tmp_path_factory, subjects, points, axes, whole):
    values = np.random.default_rng(points).uniform(1, 4, (subjects, points + 1, axes))
    values, outputs = (
        values.round() if whole else values,
        Outputs(tmp_path_factory.mktemp("a"), {"o": Form()}),
    )
    outputs.momenta("momenta", values)
    outputs.rows("points", values[0])
    outputs.shapes("", "", {"o": landmarks(values[0])})
    assert np.allclose(read_arrays(outputs.folder / "momenta.txt", Limits()), values)
    assert np.allclose(read_arrays(outputs.folder / "points.txt", Limits()), values[:1])
    assert np.allclose(points_in(outputs.folder / "o.vtk", axes), values[0])


def test_an_import_ignores_no_file_that_it_is_given(project, tmp_path):
    folder = project()
    output = run_files(folder, tmp_path / "output", BRIEF).folder
    with pytest.raises(SystemExit, match=r"Add its data_set\.xml"):
        main(["adopt", str(output), str(folder / "model.xml"), "--out", str(tmp_path / "atlas")])
