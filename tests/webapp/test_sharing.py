from datetime import timedelta
from urllib.parse import urlsplit

from django.test import Client
from django.utils import timezone

from webapp.runs.models import Run
from webapp.sharing.models import Link

EVERYTHING = dict.fromkeys(["names", "covariates", "shapes", "downloads"], True)


def share(owner, run, **options):
    """A client that has followed a new link, and the link's path."""
    address = urlsplit(owner.api("post", f"/runs/{run}/links", options).json()["url"])
    client = Client()
    client.post(f"{address.path}enter", {"secret": address.fragment})
    return client, address.path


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
