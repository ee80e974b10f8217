"""Asking for a child result, and what is said while there is no answer."""

import json
import shutil
from dataclasses import replace

import pytest

from compute.errors import InputError
from frontend.access import Child


def words(call, reader, analysis, values=None):
    return json.dumps(call(reader, f"{analysis}-answer.children", values), ensure_ascii=False)


def test_it_polls_until_the_answer_comes(host, call):
    working = Child("1", "modes", {}, "working", message="Finding the modes", fraction=0.5)
    host.readers["owner"] = "flat", {"ask": lambda *_: working}
    assert "Finding the modes" in words(call, "owner", "modes")
    assert call("owner", "modes-tick.max_intervals", {"modes-tick": 4}) == 5

    working = replace(working, state="done", folder=host.finished("flat", "modes").folder)
    assert "Compactness" in words(call, "owner", "modes")
    assert call("owner", "modes-tick.max_intervals", {"modes-tick": 5}) == 0


def test_only_values_on_offer_become_settings(host, call):
    values = {
        "groups-by": "site",
        "groups-groups": ["Oslo", "round", "Lima"],
        "groups-related": "nothing like it",
        "groups-adjust": ["weight"],
        "groups-scheme": "folds",
        "groups-permutations": 10**9,
    }
    for analysis in ("compare", "classify"):
        call("flat", f"{analysis}-answer.children", values)
    asked = {child.analysis: child.settings for child in host.access("flat").children()}
    both = {"by": "site", "groups": ["Lima", "Oslo"]}
    assert asked == {
        "compare": both | {"adjust": ["weight"]},
        "classify": both | {"scheme": "folds"},
    }


@pytest.mark.parametrize(
    "cells",
    [["a"] * 12, ["a"] + ["b"] * 11, [""] * 12],
    ids=["one group", "a group of one", "no values"],
)
def test_a_table_without_groups_is_explained(host, call, cells):
    host.readers["owner"] = "flat", {"table": lambda: {"group": cells}}
    assert "two or more groups" in words(call, "owner", "classify")
    assert host.jobs == {}


def test_a_failure_says_why_and_can_be_tried_again(host, call):
    with pytest.raises(InputError) as failure:
        host.finished("flat", "compare", by="group", groups=["round"])
    values = {"groups-groups": ["round"]}
    assert call("flat", "compare-answer.children", values)["props"]["children"] == str(
        failure.value
    )
    assert call("flat", "compare-again.hidden", values) is False


def test_a_reader_gets_the_answer_to_the_chosen_column_or_none(host, call):
    host.finished("flat", "classify", by="group", permutations=99)
    host.finished("flat", "compare", by="site", permutations=99)
    host.readers["viewer"] = "flat", {"ask": None}
    assert "lobed" in words(call, "viewer", "classify", {"groups-by": "group"})
    assert "not been computed" in words(call, "viewer", "classify", {"groups-by": "site"})
    assert "Oslo" in words(call, "viewer", "compare", {"groups-by": "site"})


@pytest.mark.parametrize("typed", ["1", "1, 2, 3", "a, b", "nan, 1", "1,1;" * 99])
def test_sites_that_cannot_be_read_are_explained(host, call, typed):
    assert "each as 1.5, -2" in words(call, "growth", "matching", {"matching-sites": typed})
    assert host.jobs == {}


def test_growth_without_evidence_points_at_no_place(host, call, tmp_path):
    grown = host.results["growth"]
    assert "MAP centroid" in call.reply("growth", "page.children").text
    copy = shutil.copytree(grown.folder, tmp_path / "copy")
    (copy / "summary.json").write_text(json.dumps(grown.summary | {"show_site": False}))
    host.readers["copy"] = "growth", {"result": copy}
    page = call.reply("copy", "page.children").text
    assert "is no finding" in page
    assert "MAP centroid" not in page
    assert "diamond" not in page
