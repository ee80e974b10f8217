"""A project's zip through a real server, its workers and Chromium."""

import shutil
from dataclasses import replace

import pytest

from compute.files.vtk import write_vtk
from tests.browser.conftest import new_study, page, server, session_cookies, signed_in  # noqa: F401
from tests.browser.test_study import drop, expect


@pytest.mark.browser
def test_a_dropped_project_runs_says_its_repair_and_has_modes(request, project, planted, tmp_path):
    folder, tab = project(), request.getfixturevalue("new_study")
    backward = replace(planted.ring(), cells=planted.cells[:, ::-1])
    write_vtk(folder / "data/template.vtk", backward)
    drop(tab, shutil.make_archive(str(tmp_path / "sent"), "zip", tmp_path, "project"))
    tab.get_by_role("link", name="Deformetrica project").first.click()
    tab.get_by_role("button", name="Start the run").click()
    result = tab.frame_locator("iframe")
    expect(result.get_by_text("Template: The shape runs the other way. Reversed.")).to_be_visible()
    result.get_by_role("link", name="Modes").click()
    expect(result.get_by_text("The first mode explains")).to_be_visible()




def test_rats(new_study, tmp_path):
    page = new_study
    page.set_default_timeout(120000)
    src = tmp_path / "rats"
    shutil.copytree(
        "/work/shared/data/cohorts/rat_skull_growth_2d",
        src,
        copy_function=shutil.copyfile,
        ignore=lambda d, n: [
            x
            for x in n
            if x.startswith("rat") and x[:5] not in ("rat01", "rat02", "rat04", "rat05")
        ],
    )
    L = (src / "subjects.csv").read_text().splitlines()
    (src / "subjects.csv").write_text("\n".join(L[:33]))
    drop(page, shutil.make_archive(str(tmp_path / "rats"), "zip", tmp_path, "rats"))
    expect(page.get_by_role("heading", name="32 subjects")).to_be_visible()
    page.goto(page.locator("a:has-text('Longitudinal')").first.get_attribute("href"))
    page.get_by_label("Individual").select_option("rat")
    page.get_by_role("button", name="Start").first.click()
    r = page.frame_locator("iframe")
    expect(r.get_by_text("4 individuals were followed")).to_be_visible()
    page.wait_for_timeout(2500)
    page.screenshot(path="/tmp/switching/shots/run2.png", full_page=True)
    r.get_by_role("link", name="Modes").click()
    expect(r.get_by_text("This is about rates of change")).to_be_visible()
