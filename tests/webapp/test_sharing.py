from datetime import timedelta
from urllib.parse import parse_qsl, urlencode

from django.http import JsonResponse
from django.test import Client
from django.utils import timezone

from tests.webapp.cohorts import COVARIATE, NAME
from tests.webapp.visiting import enter
from webapp.runs import result_pages
from webapp.runs.models import Run
from webapp.sharing.models import Link

EVERYTHING = dict.fromkeys(["names", "covariates", "shapes", "downloads"], True)


def share(owner, run, **options):
    """A client that has followed a new link, and the link's path."""
    link = owner.api("post", f"/runs/{run}/links", options).json()
    return enter(link), f"/s/{link['id']}/"


def test_the_secret_is_in_no_address_that_reaches_a_server(owner, atlas):
    client, path = share(owner, atlas, view="#modes?mode=2")
    secret, page = Link.objects.get().secret, client.get(path)
    assert len(secret) >= 43
    assert secret not in path + page.text
    assert f'src="{path}page/#modes?mode=2"' in page.text
    assert client.cookies["anatlas_link"]["path"] == path
    assert "Study of owner" not in Client().get(path).text


def test_a_link_opens_only_its_own_result_and_only_until_it_expires(owner, atlas):
    (client, path), (_, other) = share(owner, atlas, days=7), share(owner, atlas)
    assert [client.get(f"{each}page/").status_code for each in (path, other)] == [200, 404]
    Link.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert client.get(f"{path}page/").status_code == 404


def test_a_link_keeps_the_groups_last_looked_at_and_no_other_column(owner, atlas, work):
    for by in ("group", "ward", "group"):
        owner.ask(atlas, "classify", by=by)
    owner.ask(atlas, "regress", on="age"), owner.ask(atlas, "compare", adjust=["age"])
    work()
    share(owner, atlas)
    owner.ask(atlas, "cluster")
    work()
    shared = {run.analysis: run.settings for run in Link.objects.get().children.all()}
    assert shared == {"modes": {}, "classify": {"by": "group"}}


def test_a_link_made_before_the_modes_are_done_gets_them(owner, atlas):
    modes = Run.objects.filter(analysis="modes")
    modes.update(state="running")
    client, path = share(owner, atlas, **EVERYTHING)
    assert b"/modes-1/" not in client.get(f"{path}result.zip").getvalue()
    modes.update(state="done")
    assert b"/modes-1/" in client.get(f"{path}result.zip").getvalue()


def test_a_link_does_not_say_why_its_modes_failed(owner, atlas, monkeypatch):
    modes = Run.objects.filter(analysis="modes")
    modes.update(state="running")
    client, path = share(owner, atlas)
    modes.update(state="failed", error="The table has: secrets.")
    monkeypatch.setattr(
        result_pages,
        "answer",
        lambda _request, _part, access: JsonResponse({c.key: c.message for c in access.children()}),
    )
    assert "secrets" in owner.client.get(f"/r/{atlas}/").text
    assert client.get(f"{path}page/").json() == {}


def test_a_link_cannot_take_in_another_result(owner, atlas):
    check = str(Run.objects.get(analysis="check").pk)
    assert (
        "no current result" in owner.api("post", f"/runs/{atlas}/links", {"children": [check]}).text
    )


def test_the_zip_needs_every_opt_in(owner, atlas):
    for withheld in [*EVERYTHING, ""]:
        client, path = share(owner, atlas, **EVERYTHING | ({withheld: False} if withheld else {}))
        assert client.get(f"{path}result.zip").status_code == (404 if withheld else 200)


def test_a_result_of_two_subjects_is_shared_only_with_their_shapes(checked, work):
    run = checked.start("register", source="a", target="b", max_iterations=1)["id"]
    work()
    assert "allow individual shapes" in checked.api("post", f"/runs/{run}/links", {}).text
    client, path = share(checked, run, shapes=True)
    assert client.get(f"{path}page/").status_code == 200


def test_a_link_shows_the_table_as_it_stood_when_the_link_was_made(owner, atlas, monkeypatch):
    owner.change(f"{NAME}0", values={"ward": "", "group": "corrected"})
    (client, path), (plain, other) = share(owner, atlas, covariates=True), share(owner, atlas)
    owner.change(f"{NAME}0", values={"ward": "later"})
    monkeypatch.setattr(result_pages, "answer", lambda *asked: JsonResponse(asked[2].table()))
    table = client.get(f"{path}page/").json()
    assert (table["ward"][0], table["group"][0]) == ("", "corrected")
    assert plain.get(f"{other}page/").json() == {}


def test_a_links_view_forgets_choices_among_withheld_columns(owner, atlas, work):
    owner.ask(atlas, "classify")
    work()
    kept = {"groups-by": '"group"', "groups-groups": '["wild","mutant"]', "modes-mode": "30"}
    chosen = kept | {"modes-colour": '"ward"', "clusters-groups": f'["{COVARIATE}1"]'}
    for covariates, left in [(False, kept), (True, chosen)]:
        link = {"view": f"#groups?{urlencode(chosen)}", "covariates": covariates}
        view = owner.api("post", f"/runs/{atlas}/links", link).json()["view"]
        assert dict(parse_qsl(view.removeprefix("groups?"))) == left


def test_an_editor_cannot_end_a_link_by_deleting_their_run(checked, new_member, work):
    editor = new_member("editor")
    checked.api("put", f"/studies/{checked.study}/members/editor", {"role": "editor"})
    editor.study = checked.study
    run = editor.start(max_iterations=1)["id"]
    work()
    share(checked, run)
    for each in (run, Run.objects.get(analysis="modes").pk):
        assert "Ask an owner" in editor.api("delete", f"/runs/{each}").text
    Link.objects.all().delete()
    assert editor.api("delete", f"/runs/{run}").status_code == 204
