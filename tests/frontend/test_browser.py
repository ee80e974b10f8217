"""The pages as a reader uses them."""

import csv
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from compute.files.cohorts import read_specimen
from compute.shapes.mesh import all_points
from frontend.access import Disclosure
from tests.webapp.running import until

pytestmark = pytest.mark.browser

PLOT = "document.querySelector('.plot')"
CAMERA = f"Object.values({PLOT}._fullLayout.scene._scene.getCamera().eye)"
RANGES = (
    f"[{PLOT}._fullLayout.xaxis.range.reduce((a, b) => a + b), ...{PLOT}._fullLayout.yaxis.range]"
)
LINK = {"ask": None, "disclosure": Disclosure()}


def drag(page):
    box = page.locator(".plot").first.bounding_box()
    x, y = box["x"] + 150, box["y"] + 100
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 90, y + 40, steps=3)
    page.mouse.up()


def settled(page, expression):
    """The camera glides on for a moment after a drag."""
    last, now = None, page.evaluate(expression)
    while last is None or not np.allclose(last, now, atol=1e-4):
        page.wait_for_timeout(200)
        last, now = now, page.evaluate(expression)
    return now


def wait_for_traces(page, count):
    page.wait_for_function(f"() => {PLOT}?.data?.length == {count}")


def choose(page, menu, option):
    page.locator(f"#{menu}").click()
    page.get_by_role("option", name=re.compile(f"^{option}")).click()


def slider(page, name):
    return page.get_by_role("slider", name=name)


def drawn(page, trace=0):
    axes = page.evaluate(f"['x', 'y', 'z'].map(a => Array.from({PLOT}.data.at({trace})[a] ?? []))")
    return np.column_stack([each for each in axes if each])


def saved(page, button, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


@pytest.mark.parametrize(("name", "view"), [("wire", CAMERA), ("flat", RANGES)], ids=["3D", "2D"])
def test_the_view_stays_put_until_it_is_reset(visit, name, view):
    page = visit(name)
    wait_for_traces(page, 2)
    first = settled(page, view)
    drag(page)
    turned = settled(page, view)
    assert not np.allclose(turned, first, atol=0.05)

    page.get_by_label("Next subject").click()
    wait_for_traces(page, 4)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.querySelector('.player input').value < 1")
    drag(page)
    page.get_by_role("button", name="Pause").dispatch_event("click")
    again = settled(page, view)
    assert not np.allclose(again, turned, atol=0.05)

    page.get_by_text("Control points and momenta").click()
    wait_for_traces(page, 6)
    assert settled(page, view) == pytest.approx(again, abs=0.02)
    page.get_by_text("Reset view").click()
    assert settled(page, view) == pytest.approx(first, abs=0.05)


def test_a_flat_shape_stays_whole_as_the_window_narrows_and_widens(visit, results):
    page = visit("flat")
    wait_for_traces(page, 2)
    first, across = settled(page, RANGES), all_points(results["flat"].template)[:, 0]
    page.set_viewport_size({"width": 300, "height": 620})
    page.wait_for_function(f"() => {PLOT}.layout.width < 300")
    low, high = page.evaluate(f"{PLOT}._fullLayout.xaxis.range")
    assert low < across.min() < across.max() < high
    page.set_viewport_size({"width": 1000, "height": 620})
    page.wait_for_function(f"() => {PLOT}.layout.width > 300")
    assert settled(page, RANGES) == pytest.approx(first, abs=0.05)


def test_a_name_stays_text_and_its_point_opens_its_fit(visit, results):
    result, page = results["flat"], visit("flat")
    after = result.summary["distances"]["after"]
    point = page.locator("#template-distances .trace").last.locator(".point")
    point = point.nth(sorted(after, reverse=True).index(after[0]))
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    assert "<b>x</b>" in page.locator(".hovertext").text_content()
    point.click(force=True)
    page.locator("#template-subject").get_by_text("<b>x</b>").wait_for()
    page.get_by_text("Residual as colour").click()
    page.get_by_text("Distance from fit to subject (data units)").wait_for()
    assert drawn(page, -1) == pytest.approx(result.fit(0)["marks"].points, abs=1e-3)
    assert page.get_by_text("<i>ring</i>").is_visible()
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert set(buttons) == {"Download plot as a PNG"}


def test_a_click_in_the_overlay_picks_out_that_subject(visit):
    page = visit("flat-check")
    mark = page.locator("#alignment-before-stage .point").last
    mark.hover(force=True)
    mark.click(force=True, delay=100)
    page.locator("#alignment-about").get_by_text("secret_8").wait_for()
    page.wait_for_function("() => document.querySelectorAll('.plot')[1].data.length == 4")


def test_a_tab_opens_though_the_address_is_written_just_after_its_click(visit):
    page = visit("flat")
    page.evaluate("() => { location.hash = 'export'; history.replaceState(null, '', '#template') }")
    page.get_by_role("button", name="Save the shape").wait_for()
    page.wait_for_url(re.compile("#export"))


def test_the_mode_slider_needs_no_server_and_saves_what_it_shows(visit, host, tmp_path):
    modes = host.finished("flat", "modes")
    page = visit("flat", "#modes")
    wait_for_traces(page, 4)
    page.wait_for_function("() => !document.querySelector('.pending, .stage:empty')")
    requests = []
    page.on("request", lambda sent: requests.append(sent.url))
    slider(page, "−3 σ to +3 σ").fill("0.9")
    page.get_by_text("+2.40 σ").wait_for()
    assert requests == []
    wanted, shown = modes.shape(modes.along(0, 2.4)), drawn(page, -1)
    moved = np.abs(all_points(wanted) - all_points(modes.template)).max()
    assert shown == pytest.approx(wanted["marks"].points, abs=0.002 * moved)

    page.get_by_role("link", name="Export").click()
    with zipfile.ZipFile(saved(page, "Save the shape", tmp_path)) as archive:
        (mesh,) = read_specimen(Path(archive.extract("2_marks.vtk", tmp_path))).values()
    assert mesh.points[:, :2] == pytest.approx(shown, abs=0.002 * moved)

    choose(page, "export-table", "modes scores")
    text = saved(page, "Save as CSV", tmp_path).read_text("utf-8-sig")
    assert [row[0] for row in csv.reader(text.splitlines())][1:3] == ["<b>x</b>", "'=1+1"]
    choose(page, "export-figure", "Scores")
    page.locator("#export-preview").get_by_text("<i>lobed</i>").wait_for()
    assert (
        "<i>lobed</i>"
        in ElementTree.parse(saved(page, "Save as SVG", tmp_path)).getroot().itertext()
    )
    assert "Works to cite" in saved(page, "Save as text", tmp_path).read_text("utf-8")


def test_a_score_shows_its_subject_and_a_mode_puts_it_away(visit):
    page = visit("flat", "#modes")
    wait_for_traces(page, 4)
    choose(page, "modes-colour", "weight")
    page.locator("#modes-scores .colorbar").wait_for()
    point = page.locator("#modes-scores .point").nth(1)
    point.hover(force=True)
    point.click(force=True)
    page.locator("#modes-subject").get_by_text("=1+1").wait_for()
    slider(page, "Template to Fit").wait_for()
    choose(page, "mode", "Mode 2")
    assert slider(page, "−3 σ to +3 σ").input_value() == "0.5"


def test_another_column_hides_the_old_answer_at_once(visit):
    page = visit("flat", "#groups")
    page.get_by_text("than <i>lobed</i>").first.wait_for()
    page.locator("#classify-confusion").get_by_text("round").first.wait_for()
    held = []
    page.route("**/_dash-update-component*", lambda route: held.append(route))
    choose(page, "groups-by", "site")
    page.locator("#compare-answer .headline").wait_for(state="hidden")
    page.locator("#classify-confusion").wait_for(state="hidden")
    page.unroute("**/_dash-update-component*")
    page.locator("#classify-confusion").get_by_text("Oslo").first.wait_for()
    slider(page, "Lima to Oslo").wait_for()
    assert "lobed" not in page.locator("#page").inner_text()
    assert "1 subject" in page.locator("#compare-answer .answer-text").inner_text()


def test_the_address_reopens_the_tab_and_view_for_a_link(visit, host):
    host.finished("wire", "modes")
    page = visit("wire", "#modes")
    wait_for_traces(page, 3)
    choose(page, "mode", "Mode 2")
    slider(page, "−3 σ to +3 σ").fill("0.25")
    drag(page)
    camera, shape = settled(page, CAMERA), drawn(page, -1)
    page.wait_for_function("() => location.hash.includes('camera')")
    page.wait_for_timeout(600)

    host.readers["link"] = "wire", LINK
    page = visit("link", page.evaluate("location.hash"))
    page.get_by_text("-1.50 σ").wait_for()
    assert settled(page, CAMERA) == pytest.approx(camera, rel=0.1, abs=0.02)
    assert drawn(page, -1) == pytest.approx(shape)
    assert page.locator(".tabs a").all_text_contents() == ["Template", "Modes"]


def test_every_other_tab_draws_and_fits_a_phone(visit, host, results):
    host.place("flat", results["flat"].cohort.select([0, 1]), by="group")
    page = visit("flat", "#regression")
    page.set_viewport_size({"width": 360, "height": 700})
    for tab, charts in (
        ("Regression", ["regress-scores", "regress-null"]),
        ("Clusters and outliers", ["cluster-tree", "atypicality-scores"]),
        ("New specimens", ["place-scores"]),
    ):
        page.get_by_role("link", name=tab).click()
        for chart in charts:
            page.locator(f"#{chart} .trace").first.wait_for(state="attached")
        page.locator(".plot .trace").first.wait_for(state="attached")
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    assert page.get_by_role("row", name="<b>x</b> <i>lobed</i>").is_visible()


def test_growth_has_every_panel_and_a_click_places_nu(visit, host):
    page = visit("growth")
    for panel in ("lddmm", "selective", "metamorphosis", "landscape", "centroid-1", "actions"):
        page.locator(f"#growth-{panel} .trace").first.wait_for(state="attached")
    page.locator("#growth-field-stage .hm").wait_for(state="attached")
    assert page.locator("#growth-autocorrelation .trace").count() > 2
    assert slider(page, "Source to Target").is_visible()

    page.get_by_role("link", name="Place ν by hand").click()
    page.get_by_text("click on the specimen").wait_for()
    wait_for_traces(page, 4)
    landmark = page.locator(".plot .trace").nth(2).locator(".point").first.bounding_box()
    page.mouse.click(landmark["x"] + landmark["width"] / 2, landmark["y"] + landmark["height"] / 2)
    page.get_by_role("row", name="Your ν").wait_for()
    (child,) = host.access("growth").children()
    assert child.settings["sites"][0] == pytest.approx(host.results["growth"].source[0], abs=0.05)


def test_a_shape_turns_and_zooms_by_keyboard(visit):
    page = visit("solid")
    first = np.array(settled(page, CAMERA))
    page.locator(".plot").press("ArrowLeft")
    turned = np.array(settled(page, CAMERA))
    assert np.linalg.norm(turned - first) > 0.1 * np.linalg.norm(first)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("+")
    np.testing.assert_allclose(settled(page, CAMERA), 0.8 * first, atol=1e-3)


def test_tabs_menus_switches_and_a_flat_shape_work_by_keyboard(visit):
    page = visit("flat")
    first = settled(page, RANGES)
    page.locator(".plot").press("ArrowLeft")
    assert settled(page, RANGES)[0] > first[0]

    page.get_by_role("link", name="Groups").press("Enter")
    page.wait_for_selector("#compare-answer .found")
    assert page.locator(":focus").inner_text() == "Groups"
    page.get_by_role("link", name="Export").press("Tab")
    assert page.get_by_role("button", name="Group by").and_(page.locator(":focus")).count() == 1
    page.get_by_role("checkbox", name="Also where not significant").press("Space")
    page.wait_for_url(re.compile("map-everywhere=%5B%22on"))
    page.get_by_role("button", name="Exaggerate the change").press("Enter")
    page.wait_for_selector("[role=option] :focus")
    doubled = page.locator("[role=option] [value='2']:focus")
    # An opening menu takes the focus back to its chosen option, a frame or two late.
    until(lambda: page.keyboard.press("ArrowDown", delay=500) or doubled.count(), seconds=30)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("gain=2"))
