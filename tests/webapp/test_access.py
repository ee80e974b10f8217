import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from webapp.accounts.models import User
from webapp.accounts.services import first_account_token
from webapp.runs import protocol
from webapp.studies.demo import begin_demo
from webapp.studies.models import Membership, Role

PUBLIC = ("accounts/first/", "accounts/sign-in/", "^dash/", "healthz", "api/openapi.json")
METHODS = ("get", "post", "put", "patch")
ACCOUNT = {"username": "ada", "password1": "a jaw to draw", "password2": "a jaw to draw"}


def routes(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


@pytest.fixture
def addresses(checked, work):
    """Every route that is not public, pointed at the owner's things."""
    run = checked.start(max_iterations=1)
    work()
    upload = checked.announce({"e.vtk": 2}).json()
    keys = {
        "study_id": checked.study,
        "run_id": run["id"],
        "subject_id": checked.subjects()["a"]["id"],
        "upload_id": upload["id"],
        "file_id": upload["files"][0]["id"],
        "part": "_dash-layout",
    }
    every = set(routes(get_resolver().url_patterns)) - {"api/"}
    private = [each for each in every if not each.startswith(PUBLIC)]
    return {each: "/" + re.sub(r"<\w+:(\w+)>", lambda m: str(keys[m[1]]), each) for each in private}


def ask(client, method, address):
    body = {"name": "x", "files": []} if re.search("columns|uploads", address) else {}
    return getattr(client, method)(address, body, content_type="application/json").status_code


def test_a_study_does_not_exist_for_anyone_else(addresses, new_member):
    stranger, anonymous = new_member("stranger"), Client()
    assert [each["name"] for each in stranger.api("get", "/studies").json()] == [
        "Study of stranger"
    ]
    assert "Study of owner" not in stranger.client.get("/").text
    for route, address in addresses.items():
        refusals = {ask(anonymous, method, address) for method in METHODS}
        assert refusals <= {302, 401, 405}, route
        if "<" in route:
            assert {ask(stranger.client, method, address) for method in METHODS} - {405} == {404}


def test_a_viewer_can_look_but_change_nothing(addresses, checked):
    Membership.objects.update(role=Role.VIEWER)
    assert checked.client.get(addresses["r/<uuid:run_id>/"]).status_code == 200
    for route, address in addresses.items():
        if re.search("(studies|subjects|uploads)/<|cancel", route) and not route.endswith("/plan"):
            changes = {ask(checked.client, method, address) for method in METHODS[1:]}
            assert changes <= {404, 405}, route


def test_the_one_time_address_makes_one_account_and_hands_it_the_demo(client):
    begin_demo()
    assert "one-time address" in client.get("/", follow=True).text
    assert client.post("/accounts/first/mistyped/", ACCOUNT).status_code == 404
    address = f"/accounts/first/{first_account_token()}/"
    assert "too short" in client.post(address, ACCOUNT | {"password1": "a", "password2": "a"}).text
    assert "Synthetic data" in client.post(address, ACCOUNT, follow=True).text
    Client().post(address, ACCOUNT | {"username": "second"})
    assert [user.username for user in User.objects.all()] == ["ada"]
    assert first_account_token() is None


def test_pages_are_private_and_load_nothing_from_other_hosts(addresses, checked):
    for route in ("studies/<uuid:study_id>/", "r/<uuid:run_id>/"):
        page = checked.client.get(addresses[route])
        assert page["Cache-Control"] == "private, no-store"
        assert "default-src 'self'; script-src 'self'" in page["Content-Security-Policy"]
        assert "unsafe-eval" not in page["Content-Security-Policy"]
        assert not re.search(r"(src|href)=\"(https?:)?//", page.text)


def test_a_change_needs_the_csrf_token(owner):
    client = Client(enforce_csrf_checks=True)
    client.cookies = owner.client.cookies
    assert ask(client, "post", "/api/studies") == ask(client, "post", "/studies/new/") == 403


def test_an_unknown_bundle_is_not_found(client):
    assert client.get("/dash/_dash-component-suites/dash/absent.js").status_code == 404
    assert client.get("/dash/_dash-layout").status_code == 404


def test_health_needs_a_worker_on_each_queue(client):
    protocol.report_alive("one", "short")
    assert client.get("/healthz").status_code == 503
    protocol.report_alive("two", "long")
    assert client.get("/healthz").status_code == 200
