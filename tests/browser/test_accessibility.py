"""Every page of a study passes axe-core's rules and fits a phone's width."""

import pytest

from tests.webapp.cohorts import landmark_files
from tests.webapp.running import until

expect = pytest.importorskip("playwright.sync_api").expect
AXE = pytest.importorskip("axe_playwright_python.base").AXE_SCRIPT

BUSY = "._dash-loading, [data-dash-is-loading], .pending, progress:indeterminate:visible"
TOO_WIDE = "document.documentElement.scrollWidth > innerWidth"


def faults_of(page):
    """Those of its frames too, once they are drawn."""
    page.wait_for_load_state()
    for frame in page.main_frame.child_frames:
        expect(frame.locator("#page > *").first).to_be_visible()
    until(lambda: not any(frame.locator(BUSY).count() for frame in page.frames))
    for frame in page.frames:
        frame.evaluate(f"if (!window.axe) {{ {AXE} }}")
    found = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
    faults = [f"{rule['id']}: {node['html']}" for rule in found for node in rule["nodes"]]
    return faults + [f"too wide: {each.url}" for each in page.frames if each.evaluate(TOO_WIDE)]


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page


def test_the_pages_before_signing_in(page, session_cookies):
    resets = [f"/accounts/password/reset/{rest}" for rest in ("", "key/1-spent/")]
    for path in ("/accounts/signup/", *resets, "/nowhere/", "/"):
        page.goto(path)
        assert not faults_of(page), path
    page.context.clear_cookies()
    page.locator("main form").evaluate("form => form.submit()")
    expect(page.get_by_text("The form has expired")).to_be_visible()
    assert not faults_of(page)


def test_the_pages_of_someone_who_is_invited(signed_in):
    page = signed_in
    page.get_by_role("link", name="People").click()
    page.get_by_label("Whom it is for").fill("A colleague")
    page.get_by_role("button", name="Make an invitation").click()
    invitation = page.get_by_label("New link").input_value()
    assert not faults_of(page)
    page.context.clear_cookies()
    page.goto(invitation)
    expect(page.get_by_label("Password (again)")).to_be_visible()
    assert not faults_of(page)


def test_the_pages_of_a_study_and_an_account(atlas):
    page = atlas
    study = page.locator("header nav a").last.get_attribute("href")
    forms = [f"{study}new/{name}/" for name in ("atlas", "growth", "deformetrica", "adopt")]
    links = [
        study,
        *forms,
        f"{page.url}new/place/",
        "/",
        "/accounts/",
        "/accounts/password/change/",
    ]
    page.goto(study)
    for name in (
        "Files",
        "Members and links",
        "Rename or delete",
        "Alignment and repair",
    ):
        links.append(page.get_by_role("link", name=name, exact=True).get_attribute("href"))
    for link in links:
        assert page.goto(link).ok
        page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        assert not faults_of(page), link


def test_the_tabs_of_the_other_analyses(new_study, choose):
    page, names = new_study, [f"{animal}{age}" for animal in "ab" for age in "123"]
    table = "\n".join(["subject,animal,age", *(f"{name},{name[0]},{name[1]}" for name in names)])
    study = page.url
    choose(landmark_files(names) | {"subjects.csv": table.encode()})
    page.get_by_role("link", name="Build an atlas").wait_for()
    for analysis, tab, typed in [
        ("trajectory", "trajectory", ""),
        ("longitudinal", "rates", ""),
        ("transport", "shots", "&before=a1&after=a3&onto=b1"),
        ("noise", "noise", ""),
    ]:
        page.goto(f"{study}new/{analysis}/?max_iterations=3{typed}")
        page.get_by_role("button", name="Start the run").click()
        result = page.frame_locator("iframe")
        result.locator(f"#tabs a[href='#{tab}']").click()
        expect(result.locator(".headline")).to_be_visible()
        assert not faults_of(page), tab


def test_every_tab_of_an_atlas_and_its_link(atlas):
    page, tabs = atlas, atlas.frame_locator("iframe").locator("#tabs a")
    expect(tabs.last).to_have_text("Export")
    for tab in tabs.all():
        tab.press("Enter")
        expect(tab).to_have_attribute("aria-current", "page")
        assert not faults_of(page), tab.inner_text()
    page.get_by_role("button", name="Share").press("Enter")
    page.get_by_role("button", name="Make the link").press("Enter")
    address = page.get_by_label("Address of the link").input_value()
    assert not faults_of(page)
    page.goto(address)
    expect(tabs.first).to_be_visible()
    assert not faults_of(page)

    planted = "page => page.append(Object.assign(document.createElement('input'), { size: 200 }))"
    page.frame_locator("iframe").locator("#page").evaluate(planted)
    assert {fault.partition(":")[0] for fault in faults_of(page)} == {"label", "too wide"}
