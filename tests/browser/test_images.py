"""Images from their files to their pages, in Chromium, with real workers."""

import pytest

from tests.frontend.scans import scan_files

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def upload(new_study, tmp_path):
    def send(dimension):
        folder = scan_files(tmp_path / "scans", dimension)
        new_study.get_by_label("Choose a folder").set_input_files(folder)
        expect(new_study.get_by_role("heading", name="6 subjects")).to_be_visible()
        return new_study, new_study.frame_locator("iframe")

    return send


@pytest.mark.parametrize("dimension", [2, 3], ids=["png", "nifti"])
def test_a_folder_of_images_becomes_an_atlas_with_slices_modes_and_groups(upload, dimension):
    tab, result = upload(dimension)
    tab.get_by_role("link", name="Build an atlas").click()
    tab.get_by_role("button", name="Start the atlas").click()
    expect(result.get_by_role("img", name="Template")).to_be_visible()
    expect(result.get_by_role("slider", name="Slice")).to_have_count(dimension - 2)
    result.get_by_label("Subject and fit").check()
    expect(result.get_by_role("img", name="Difference")).to_be_visible()
    with tab.expect_download() as saving:
        result.get_by_role("button", name="Save as NIfTI").click()
    assert saving.value.suggested_filename == "subject_0001.zip"
    result.get_by_label("Modes").check()
    expect(result.get_by_role("slider", name="Along the mode")).to_be_visible()

    result.get_by_role("link", name="Modes").click()
    expect(result.get_by_text("The first mode explains")).to_be_visible()
    expect(result.get_by_role("slider", name="−3 σ to +3 σ")).to_be_visible()
    result.get_by_role("link", name="Groups").click()
    expect(result.get_by_role("slider", name="slim to swollen")).to_be_visible()
    expect(result.locator("#classify-answer .headline")).to_contain_text("6 of 6")
    expect(result.locator("#fault")).to_be_hidden()


def test_the_path_starts_from_its_form_and_its_atlas_has_the_chosen_control_points(upload):
    tab, result = upload(2)
    tab.get_by_text("Other analyses").click()
    tab.get_by_role("link", name="Sparsity path").click()
    tab.get_by_text("More settings").click()
    tab.get_by_label("Penalties").fill("3")
    tab.get_by_role("button", name="Start the run").click()
    value, count = (
        result.locator(f"dt:text-is('{term}') + dd")
        for term in ("Sparsity to use", "Control points")
    )
    expect(value).to_have_text("0")
    result.locator("#sparsity-path .point").nth(2).click(force=True)
    expect(value).not_to_have_text("0")
    chosen, (kept, _, first) = value.inner_text(), count.inner_text().split()
    assert int(kept) < int(first)

    result.get_by_role("link", name="Build the atlas with this sparsity").click()
    expect(tab.locator("#id_sparsity")).to_be_visible()
    assert float(tab.locator("#id_sparsity").input_value()) == float(chosen)
    tab.get_by_role("button", name="Start the atlas").click()
    result.get_by_role("link", name="Template").click()
    expect(count).to_have_text(kept)
