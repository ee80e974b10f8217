"""The texture modes on the Modes tab."""

import pytest

from compute.analyses.atlas import build_atlas
from compute.preparation.settings import FitSettings
from frontend.access import Disclosure
from tests.fibres.bundles import planted_cohort
from tests.frontend.conftest import Results, call, host, visit  # noqa: F401

PLOTS = "[...document.querySelectorAll('.texture-side .plot')]"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    made, cohort = Results(tmp_path_factory.mktemp("results")), planted_cohort("side", 40, 6)[0]
    made["fibres"] = build_atlas(cohort, made.folder / "fibres", FitSettings(max_iterations=3))
    return made


@pytest.mark.browser
def test_a_reader_sees_both_sides_of_a_mode_and_its_diracs(visit):  # noqa: F811
    page = visit("fibres", "#modes")
    page.wait_for_function(f"() => {PLOTS}.filter(plot => plot.data?.length == 1).length == 2")
    assert page.locator(".texture-side h3").all_text_contents() == ["−1 σ", "+1 σ"]
    minus, plus = page.evaluate(f"{PLOTS}.map(plot => plot._fullData[0].line.color[3])")
    assert minus == -plus != 0
    page.locator("#texture-show").click()
    page.get_by_role("option", name="Main Diracs").click()
    page.wait_for_function(f"() => {PLOTS}.every(plot => plot.data?.length >= 2)")


def test_a_link_gets_neither_names_nor_enough_modes_to_rebuild_a_subject(host, call):  # noqa: F811
    host.finished("fibres", "texture")
    host.readers["link"] = "fibres", {"ask": None, "disclosure": Disclosure()}
    owner, link = (str(call(each, "texture-answer.children")) for each in ("fibres", "link"))
    assert [word in owner for word in ("'s3'", "Mode 2 (")] == [True, True]
    assert [word in link for word in ("'s3'", "Mode 2 (", "Mode 1 (")] == [False, False, True]
