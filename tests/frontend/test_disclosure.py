"""What a link's reader gets from the callbacks themselves, whatever the page would have sent."""

import base64
import csv
import json

import pytest

from frontend.access import Disclosure
from frontend.app import dash_app
from frontend.pages import NAMES as TABS

SECRETS = {
    "names": ["secret_", "=1+1", "Émile", "scan3"],
    "covariates": ["Oslo", "61.25", "weight"],
}
PROBE = {
    **dict.fromkeys(["template-subject", "modes-subject", "clusters-subject"], 3),
    "placed-specimen": 1,
    "template-momenta": ["on"],
    "modes-colour": "site",
    "regression-on": "weight",
    "clusters-by": "site",
    "export-table": "atlas_momenta",
}


@pytest.fixture
def link(host):
    """Opens the flat atlas, with one child of every kind, to a reader who may start nothing."""
    host.finished("flat", "modes")
    host.finished("flat", "regress", on="weight", permutations=99)
    host.finished("flat", "cluster", by="site")
    host.finished("flat", "atypicality")
    host.finished("flat", "classify", by="group", permutations=99)
    host.finished("flat", "compare", by="group", permutations=99)
    host.place("flat", host.results["flat"].cohort.select([3, 4]), by="group")

    def share(**allowed):
        host.readers["link"] = "flat", {"ask": None, "disclosure": Disclosure(**allowed)}

    return share


def everything(call, values):
    """The replies of every callback, on every tab."""
    replies = [call.post("link", callback, values) for callback in call.callbacks]
    for tab in TABS:
        sent = {"tab": tab, "view": values, "time": 1}
        replies.append(call.reply("link", "page.children", {"address": sent}))
        replies.append(call.reply("link", "shape-file.data", {"staged": sent}))
    assert {reply.status_code for reply in replies} <= {200, 204, 400, 403, 404}
    bodies = [reply.json for reply in replies if reply.status_code == 200]
    files = [
        base64.b64decode(part["data"]["content"]).decode(errors="replace")
        for body in bodies
        for name, part in body["response"].items()
        if name.endswith("-file")
    ]
    text = json.dumps(bodies, ensure_ascii=False)
    assert "could not be drawn" not in text
    return text + "".join(files), files


def test_a_default_link_gets_groups_and_modes_and_nothing_else(link, call):
    link()
    text, files = everything(call, PROBE)
    assert "Confusion matrix" in text
    assert "Mode 1" in text
    assert "Subject 4" in text
    assert [each for kind in SECRETS.values() for each in kind if each in text] == []
    assert '"end": "Fit"' not in text
    assert files == []


@pytest.mark.parametrize("allowed", ["names", "covariates", "shapes"])
def test_each_opt_in_opens_its_own_part_alone(link, call, allowed):
    link(downloads=True, **{allowed: True})
    text, files = everything(
        call, PROBE | {"modes-colour": "file" if allowed == "names" else "site"}
    )
    assert ("secret_" in text) == (allowed == "names")
    assert ("Oslo" in text) == (allowed == "covariates")
    assert ('"end": "Fit"' in text) == (allowed == "shapes")
    assert any("subject,point,x,y" in each for each in files) == (allowed == "shapes")
    assert "scan3" not in text


def test_columns_that_identify_subjects_need_the_names(link, call, host):
    table = host.results["flat"].cohort.table
    table = {**table, "kin": ["secret_0"] * 6 + ["secret_8"] * 6}
    host.readers["link"] = (
        "flat",
        {"ask": None, "disclosure": Disclosure(covariates=True), "table": lambda: table},
    )
    for column in ("file", "kin"):
        text = json.dumps(call("link", "modes-scores.figure", {"modes-colour": column}))
        assert "secret_" not in text
        assert "scan" not in text


def test_a_table_leaves_out_the_columns_that_were_adjusted_for(host, call):
    host.finished("flat", "compare", by="group", adjust=["weight"], permutations=99)
    host.readers["link"] = "flat", {"ask": None, "disclosure": Disclosure(downloads=True)}
    headers = {}
    for reader in ("flat", "link"):
        file = call(reader, "export-table-file.data", {"export-table": "compare_subjects"})
        headers[reader] = next(
            csv.reader(base64.b64decode(file["content"]).decode("utf-8-sig").splitlines())
        )
    assert set(headers["flat"]) == {"subject", "group", "weight"}
    assert headers["link"] == ["subject", "group"]


def test_too_few_modes_are_shown_to_rebuild_a_subject(host, call):
    modes = host.finished("flat", "modes")
    host.readers["link"] = "flat", {"ask": None, "disclosure": Disclosure()}
    last = {"mode": len(modes.explained)}
    assert call("flat", "modes-scene.data", last) != call("flat", "modes-scene.data")
    assert call("link", "modes-scene.data", last) == call("link", "modes-scene.data")


@pytest.mark.parametrize("name", ["flat-check", "growth"])
def test_a_result_of_single_shapes_is_refused_whole(host, call, name):
    host.readers["link"] = name, {"ask": None, "disclosure": Disclosure(names=True)}
    replies = [call.post("link", callback, {}) for callback in call.callbacks]
    assert all("bdata" not in reply.text for reply in replies)
    assert call.reply("link", "page.children").status_code == 403
    assert "bdata" in call.reply(name, "page.children").text


def test_nothing_is_served_without_an_access(call):
    bare = dash_app().server.test_client()
    assert bare.get("/").status_code == 403
    body = call.body(call.writing("page.children"), {})
    assert bare.post("/_dash-update-component", json=body).status_code == 403
