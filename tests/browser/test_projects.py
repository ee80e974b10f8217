"""A project's zip through a real server, its workers and Chromium."""

import shutil
from dataclasses import replace

from compute.files.vtk import write_vtk
from tests.browser.test_study import drop, expect
from tests.switching.conftest import planted, project  # noqa: F401


def test_a_dropped_project_runs_says_its_repair_and_has_modes(request, new_study, tmp_path):
    folder, tab = request.getfixturevalue("project")(), new_study
    truth = request.getfixturevalue("planted")
    backward = replace(truth.ring(), cells=truth.cells[:, ::-1])
    write_vtk(folder / "data/template.vtk", backward)
    drop(tab, shutil.make_archive(str(tmp_path / "sent"), "zip", tmp_path, "project"))
    tab.get_by_role("link", name="Deformetrica project").first.click()
    tab.get_by_role("button", name="Start the run").click()
    result = tab.frame_locator("iframe")
    expect(result.get_by_text("Template: The shape runs the other way. Reversed.")).to_be_visible()
    result.get_by_role("link", name="Modes").click()
    expect(result.get_by_text("The first mode explains")).to_be_visible()
