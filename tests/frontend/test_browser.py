"""The pages as a reader uses them."""

import numpy as np
import pytest

pytestmark = pytest.mark.browser

PLOT = "document.querySelector('.plot')"
CAMERA = f"Object.values({PLOT}._fullLayout.scene._scene.getCamera().eye)"
RANGES = f"[...{PLOT}._fullLayout.xaxis.range, ...{PLOT}._fullLayout.yaxis.range]"


def drag(page):
    page.mouse.move(250, 250)
    page.mouse.down()
    page.mouse.move(340, 290, steps=4)
    page.mouse.up()


def settled(page, expression):
    """The camera glides on for a moment after a drag."""
    last, now = None, page.evaluate(expression)
    while last is None or not np.allclose(last, now, atol=1e-6):
        page.wait_for_timeout(200)
        last, now = now, page.evaluate(expression)
    return now


def next_subject(page, traces):
    page.get_by_label("Next subject").click()
    page.wait_for_function(f"() => {PLOT}.data.length == {traces}")


def drawn_x(page):
    return np.array(page.evaluate(f"Array.from({PLOT}.data[0].x)"))


@pytest.mark.parametrize(
    ("name", "view", "objects"), [("solid", CAMERA, 3), ("flat", RANGES, 2)], ids=["3D", "2D"]
)
def test_the_view_stays_put_until_it_is_reset(visit, name, view, objects):
    page = visit(name)
    first = settled(page, view)
    drag(page)
    turned = settled(page, view)
    assert not np.allclose(turned, first, atol=0.05)

    next_subject(page, 2 * objects)
    page.get_by_text("Control points and momenta").click()
    page.wait_for_function(f"() => {PLOT}.data.length == {2 * objects + 2}")
    page.get_by_role("button", name="Play").click()
    assert settled(page, view) == pytest.approx(turned, abs=0.02)

    drag(page)
    assert not np.allclose(settled(page, view), turned, atol=0.05)
    page.get_by_role("button", name="Pause").click()
    page.get_by_text("Reset view").click()
    assert settled(page, view) == pytest.approx(first, abs=0.02)


def test_the_player_follows_the_geodesic_without_the_server(visit, results):
    result, page = results["solid"], visit("solid")
    next_subject(page, 6)
    points = result.template["hippocampus"].points
    path = result.deformation.path(result.momenta[0], points, 10)[..., 0]
    tolerance = 0.002 * np.abs(path[-1] - path[0]).max()
    assert drawn_x(page) == pytest.approx(path[-1], abs=tolerance)

    page.context.set_offline(True)
    page.get_by_label("Template to Fit").fill("0.4")
    assert settled(page, f"Array.from({PLOT}.data[0].x)") == pytest.approx(path[4], abs=tolerance)
    paused = drawn_x(page)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.querySelector('.player input').value > 0.7")
    assert np.abs(drawn_x(page) - paused).max() > 10 * tolerance


def test_a_name_stays_text_and_its_point_opens_its_fit(visit, results):
    page = visit("flat")
    after = results["flat"].summary["distances"]["after"]
    point = page.locator("#template-distances .trace").last.locator(".point")
    point = point.nth(sorted(after, reverse=True).index(after[0]))
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    assert "<b>x</b>" in page.locator(".hovertext").text_content()
    point.click(force=True)
    page.locator("#template-subject").get_by_text("<b>x</b>").wait_for()
    page.get_by_text("Residual as colour").click()
    page.get_by_text("Distance from fit to subject (data units)").wait_for()
    assert page.get_by_text("<i>ring</i>").is_visible()
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert set(buttons) == {"Download plot as a PNG"}


def test_a_click_in_the_overlay_picks_out_that_subject(visit):
    page = visit("flat-check")
    mark = page.locator("#alignment-before-stage .point").nth(5)
    mark.hover(force=True)
    mark.click(force=True, delay=100)
    page.locator("#alignment-about").get_by_text("=1+1").wait_for()
    page.wait_for_function("() => document.querySelectorAll('.plot')[1].data.length == 4")


@pytest.mark.parametrize(("name", "traces"), [("solid-check", 6), ("wire", 4)])
def test_a_phone_shows_the_page_without_scrolling_sideways(visit, name, traces):
    page = visit(name)
    page.set_viewport_size({"width": 360, "height": 700})
    next_subject(page, traces)
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    assert page.locator(".plot canvas").first.bounding_box()["width"] > 280
