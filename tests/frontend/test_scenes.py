"""What is drawn is what was computed, however large the shape."""

import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.files.cohorts import read_specimen
from compute.shapes.distance import distances_to
from compute.shapes.mesh import Mesh, all_points
from compute.shapes.synthetic import demo_anatomy
from frontend.sketch import sketch
from frontend.traces import Style, mesh_trace, polylines
from frontend.view import View

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def unpacked(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


def positions(trace, frame=None):
    rest = np.column_stack([unpacked(trace[axis]) for axis in "xyz" if axis in trace])
    if frame is None:
        return rest
    moves = np.column_stack([unpacked(axis) for axis in trace["meta"]["frames"][frame]])
    return rest + trace["meta"]["step"] * moves


@given(st.integers(1, 40), st.integers(2, 60), st.integers(60, 500))
def test_fibres_are_one_trace_within_the_budget_and_never_joined(fibres, points, budget):
    along = np.arange(points)
    lines = np.array([np.column_stack([along, 0 * along + k, along % 2]) for k in range(fibres)])
    drawn = sketch(polylines(lines), budget).mesh
    assert 0 < len(drawn.cells) <= budget
    pen = positions(mesh_trace(drawn, Style("red")))
    steps = np.diff(pen, axis=0)
    steps = steps[np.isfinite(steps).all(axis=1)]
    assert len(steps) == len(drawn.cells)
    assert (steps[:, 1] == 0).all()
    assert steps[:, 0].sum() == (points - 1) * len(np.unique(drawn.points[:, 1]))


def test_a_curve_that_was_reversed_is_thinned_as_one_stroke():
    fibres = polylines(np.random.default_rng(0).normal(size=(2, 50, 3)))
    fibres.cells[:49] = fibres.cells[:49, ::-1]
    drawn = sketch(fibres, 40).mesh
    assert np.isnan(positions(mesh_trace(drawn, Style("red")))[:, 0]).sum() == 1


@given(st.integers(200, 900))
def test_a_sketch_of_a_surface_keeps_its_own_points_and_stays_close(budget):
    whole = demo_anatomy()["hippocampus"]
    drawn = sketch(whole, budget)
    assert len(drawn.mesh.cells) <= budget
    assert np.array_equal(drawn.mesh.points, whole.points[drawn.kept])
    assert distances_to(drawn.mesh, whole.points).max() < np.sqrt(
        2 * whole.measures().sum() / budget
    )


def test_a_missing_point_takes_only_its_own_cells():
    points = np.array([[0, 0], [1, 0], [np.nan, np.nan], [3, 0], [4, 0]])
    drawn = sketch(Mesh(points, np.array([[0, 1], [1, 2], [2, 3], [3, 4]])), 100)
    assert drawn.kept.tolist() == [0, 1, 3, 4]


@given(JSON)
def test_whatever_the_browser_sends_gives_a_value_on_offer(sent):
    view = View.sent({"control": sent})
    assert view.choice("control", [2, 1, "a"]) in (2, 1, "a")
    assert set(view.some_of("control", ["a", 1])) <= {"a", 1}
    assert View.sent(sent).one_of("no such control", [1], None) is None


def test_a_fit_ends_on_the_subject_and_is_coloured_by_its_residual(call, results):
    result = results["solid"]
    shown = call(
        "solid", "template-scene.data", {"template-subject": 4, "template-shown": "residual"}
    )
    for trace, (name, fitted) in zip(shown["layers"]["fit"], result.fit(4).items(), strict=True):
        assert positions(trace, -1) == pytest.approx(fitted.points, abs=1e-3)
        residuals = distances_to(result.targets[4][name], fitted.points)
        assert unpacked(trace["intensity"]) == pytest.approx(residuals, abs=1e-3)


def test_the_morph_runs_between_the_means_and_colours_only_what_is_significant(host, call):
    result = host.finished("flat", "compare", by="group")
    shown, count = result.maps[0]["displacement"], len(result.template["marks"].points)
    assert 0 < shown.significant.sum() < len(shown.values)
    marks = call("flat", "groups-scene.data")["layers"]["morph"][-1]
    for frame, mean in zip((0, -1), result.means, strict=True):
        assert positions(marks, frame) == pytest.approx(
            result.shape(mean)["marks"].points, abs=1e-3
        )
    for values, view in (
        (shown.values * shown.significant, {}),
        (shown.values, {"map-everywhere": ["on"]}),
    ):
        marks = call("flat", "groups-scene.data", view)["layers"]["morph"][-1]
        assert unpacked(marks["marker"]["color"]) == pytest.approx(values[-count:], abs=1e-5)


def test_a_saved_surface_is_the_one_on_screen(host, call, tmp_path):
    host.finished("solid", "compare", by="group")
    view = {"objects": ["amygdala"], "gain": 5}
    (trace,) = call("solid", "groups-scene.data", view)["layers"]["morph"]
    file = call("solid", "shape-file.data", {"staged": {"tab": "groups", "view": view, "time": 1}})
    (path := tmp_path / file["filename"]).write_bytes(base64.b64decode(file["content"]))
    assert all_points(read_specimen(path)) == pytest.approx(positions(trace, -1), abs=1e-3)
    assert b"displacement_p" in path.read_bytes()
