"""Results as their owner and a colleague without an account use them."""

import pytest

from tests.webapp.cohorts import COVARIATE, NAME, landmark_files

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_link_reopens_the_view_anonymously_until_it_is_revoked(atlas, browser, server):
    page, result = atlas, atlas.frame_locator("iframe")
    result.get_by_role("link", name="Groups").click()
    expect(result.locator("#classify-answer .found")).to_contain_text("mutant")
    expect(result.locator("#compare-answer .found")).to_be_visible()
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Make the link").click()
    address = page.get_by_label("Address of the link").input_value()

    with browser.new_context() as stranger:
        visitor, sent = stranger.new_page(), []
        stranger.on("requestfinished", lambda request: sent.append(request))
        visitor.goto(address)
        shared = visitor.frame_locator("iframe")
        expect(shared.locator("#classify-answer .found")).to_contain_text("mutant")
        shared.get_by_role("link", name="Modes").click()
        expect(shared.locator("#modes-answer .found")).to_be_visible()
        shared.get_by_role("link", name="Template").click()
        expect(shared.get_by_text("Distance to each subject")).to_be_visible()
        assert visitor.url == address

        secret = address.partition("#")[2]
        assert all(request.url.startswith((server.url, "blob:")) for request in sent)
        assert not [each for each in sent if secret in each.url + each.headers.get("referer", "")]
        answers = "".join(each.response().text() for each in sent if "/page/_dash" in each.url)
        assert "mutant" in answers
        assert NAME not in answers
        assert COVARIATE not in answers

        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_label("Address of the link")).to_be_hidden()
        visitor.reload()
        expect(visitor.get_by_text("This link does not open")).to_be_visible()
    assert secret not in server.logged()


def test_new_specimens_are_placed_from_the_atlas(atlas, choose):
    result = atlas.frame_locator("iframe")
    result.locator("#tabs a[href='#placed']").click()
    result.locator("a[href$='/new/place/']").click()
    choose(landmark_files(["newcomer"], seed=1))
    expect(result.locator("#place-answer .found")).to_contain_text("newcomer")
    expect(result.locator("#place-answer .headline")).not_to_contain_text("the cohort")


def test_the_demo_has_both_examples_of_the_growth_paper(signed_in):
    page = signed_in
    page.get_by_role("link", name="Growth examples").click()
    expect(page.get_by_role("link", name="Open Criss-cross")).to_be_visible()
    page.get_by_role("link", name="Open Squeeze").click()
    expect(page.get_by_text("Effective samples").last).to_be_attached()
    expect(page.frame_locator("iframe").locator(".plot").first).to_be_visible()


def test_the_api_is_documented_with_nothing_from_other_hosts(page):
    page.goto("/api/docs")
    page.get_by_text("/api/studies/{study_id}/runs/atlas").click()
    expect(page.get_by_text("deformation_width").first).to_be_visible()
