"""The Sparsity page: its curve, each point's template, and the way on to an atlas."""

import base64
import json

import numpy as np
import pytest

from compute.analyses.sparsity import PathSettings, sparsity
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import landmarks
from frontend.access import Disclosure
from tests.frontend.scans import NAMES, scan_cohort

FORM = "/new/atlas/?like=1"


@pytest.fixture(autouse=True, scope="module")
def _paths(results):
    random = np.random.default_rng(0)
    shapes = random.normal(random.uniform(0, 10, (8, 3)), 0.3, (6, 8, 3))
    solids = Cohort(NAMES, [{"marks": landmarks(each)} for each in shapes])
    settings = PathSettings(deformation_width=5, penalties=3, max_iterations=60)
    for name, cohort in {"picture-path": scan_cohort(2), "solid-path": solids}.items():
        results[name] = sparsity(cohort, results.folder / name, settings)


def numbers(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), packed["dtype"])


def test_the_curve_is_the_path(call, results):
    path, dots = (
        results["picture-path"].path,
        call("picture-path", "sparsity-path.figure")["data"][1],
    )
    assert numbers(dots["x"]).tolist() == [row["active_control_points"] for row in path]
    np.testing.assert_allclose(numbers(dots["y"]), [row["attachment"] for row in path], rtol=1e-6)


@pytest.mark.parametrize("name", ["picture-path", "solid-path"])
def test_each_step_shows_its_own_template_and_control_points(call, results, name):
    result = results[name]
    for step in range(len(result.path)):
        shape, points = call(name, "sparsity-scene.data", {"sparsity-step": step})["layers"][
            "template"
        ]
        drawn = np.column_stack([numbers(points[axis]) for axis in "xyz" if axis in points])
        np.testing.assert_allclose(drawn, result.control_points(step), atol=1e-5)
        (mesh,) = result.template(step).values()
        expected = mesh.image.values.T.ravel() if mesh.image else mesh.points[:, 2]
        np.testing.assert_allclose(numbers(shape["z"]), expected, atol=1e-5)


def test_a_link_gets_the_value_but_no_way_to_start_work(call, host):
    host.readers["link"] = "picture-path", {"ask": None, "disclosure": Disclosure()}
    about = json.dumps(call("link", "sparsity-about.children", {"sparsity-step": 2}))
    assert f'"{host.results["picture-path"].path[2]["sparsity"]:g}"' in about
    assert "href" not in about


@pytest.mark.browser
def test_a_click_on_the_curve_leads_to_an_atlas_with_that_sparsity(visit, host):
    host.readers["editor"] = "picture-path", {"atlas_url": FORM}
    page, path = visit("editor"), host.results["picture-path"].path
    page.locator(f'a[href="{FORM}&sparsity=0"]').wait_for()
    page.locator("#sparsity-path .point").nth(len(path) - 1).click(force=True)
    page.locator(f'a[href="{FORM}&sparsity={path[-1]["sparsity"]:g}"]').wait_for()
    count = "n => document.querySelectorAll('.plot .point').length == n"
    page.wait_for_function(count, arg=path[-1]["active_control_points"])
    assert page.locator(".plot .heatmaplayer image").count() == 1
