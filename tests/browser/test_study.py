"""A study from its first file to its atlas, in Chromium, with real workers."""

import shutil

import pytest

from tests.webapp.cohorts import surface_files

expect = pytest.importorskip("playwright.sync_api").expect

PLOT = "document.querySelector('.plot')"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    surface_files(folder := tmp_path_factory.mktemp("cohort") / "amygdalae")
    return folder


def drop(page, path):
    """Drag a file or a folder from the desktop onto the page."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})


def test_a_dropped_folder_becomes_an_atlas_that_plays_onto_a_subject(new_study, folder):
    page = new_study
    drop(page, folder)
    expect(page.get_by_role("heading", name="6 subjects")).to_be_visible()
    expect(
        page.frame_locator("iframe").locator("#alignment-after-stage canvas").first
    ).to_be_visible()

    page.get_by_label("group of s2").fill("other")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Saved group of s2.")).to_be_visible()
    page.get_by_label("New column").fill("age")
    page.get_by_role("button", name="Add the column").click()
    expect(page.get_by_label("age of s1")).to_be_empty()
    expect(page.get_by_label("group of s2")).to_have_value("other")
    page.get_by_label("Include s6").uncheck()
    expect(page.get_by_text("1 excluded")).to_be_visible()

    page.get_by_role("link", name="Build an atlas").click()
    expect(page.locator("#plan")).to_contain_text("Memory")
    expect(page.locator("#id_deformation_width_suggested")).to_contain_text("Suggested: ")
    page.get_by_label("Deformation width").fill("-1")
    expect(page.locator("#id_deformation_width_error")).to_contain_text("greater than 0")
    page.get_by_label("Deformation width").fill("7,5")
    page.get_by_role("button", name="Preview on a few subjects").click()
    page.get_by_role("link", name="Go on with these settings").click()
    expect(page.get_by_label("Deformation width")).to_have_value("7.5")
    page.get_by_role("button", name="Start the atlas").click()

    expect(page.locator("dt:text-is('Subjects') + dd")).to_have_text("5")
    result = page.frame_locator("iframe")
    expect(result.locator(".plot canvas").first).to_be_visible()
    result.get_by_label("Next subject").click()
    frame = page.main_frame.child_frames[0]
    frame.wait_for_function(f"() => {PLOT}.data.length == 2")
    fitted = frame.evaluate(f"{PLOT}.data[0].x[0]")
    result.get_by_role("button", name="Play").click()
    frame.wait_for_function(f"x => {PLOT}.data[0].x[0] != x", arg=fitted)


def test_the_objective_falls_live_until_the_run_is_cancelled(signed_in):
    page = signed_in
    page.get_by_role("link", name="Demo study").click()
    expect(page.get_by_text("This cohort is synthetic")).to_be_visible()
    page.get_by_role("link", name="Build an atlas").click()
    page.get_by_text("More settings").click()
    page.get_by_label("Tolerance").fill("1e-12")
    page.get_by_label("Precision").select_option("float64")
    page.get_by_role("button", name="Start the atlas").click()
    caption = page.locator("figcaption")
    expect(caption).to_contain_text("The objective is")
    expect(caption).not_to_have_text(caption.inner_text())
    heights = [point.split(",")[1] for point in page.get_attribute("polyline", "points").split()]
    assert float(heights[0]) < float(heights[-1])
    page.get_by_role("button", name="Cancel the run").click()
    expect(page.get_by_text("The run was cancelled")).to_be_visible()


def test_damaged_files_in_a_zip_are_named_and_so_is_the_failed_run(new_study, folder, tmp_path):
    page, damaged = new_study, shutil.copytree(folder, tmp_path / "damaged")
    whole = (folder / "s1.vtk").read_bytes()
    for name, content in {"s1": whole[: len(whole) // 2], "s2": b"", "s3": whole[::-1]}.items():
        (damaged / f"{name}.vtk").write_bytes(content)
    page.get_by_label("Choose files").set_input_files(shutil.make_archive(damaged, "zip", damaged))
    expect(page.get_by_text("3 faults below")).to_be_visible()
    for name in ("s1.vtk", "s2.vtk", "s3.vtk"):
        expect(page.locator("#findings")).to_contain_text(name)

    page.get_by_role("link", name="Build an atlas").click()
    page.get_by_role("button", name="Start the atlas").click()
    expect(page.get_by_role("alert").filter(has_text="The run failed")).to_contain_text("s2.vtk")
    page.get_by_role("link", name="Go to the study").click()
    page.get_by_label("Exclude s1").click()
    expect(page.get_by_text("2 faults below")).to_be_visible()


def test_an_upload_shows_its_progress_and_a_lost_connection(new_study, folder):
    page, held = new_study, []
    page.route("**/api/uploads/*/files/*", lambda r: held.append(r) if not held else r.continue_())
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.get_by_role("status")).to_contain_text("Sent 6 of 7 files")
    held[0].abort()
    expect(page.get_by_text("Nothing was added to the study")).to_be_visible()
