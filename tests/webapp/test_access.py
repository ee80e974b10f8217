"""Every route and every Dash callback, asked for by every kind of visitor."""

import gzip
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from compute.analyses.catalogue import ANALYSES
from frontend.app import PLOTLY_JS
from tests.webapp.cohorts import COVARIATE, NAME, named_cohort
from tests.webapp.visiting import all_shown, calls, enter
from webapp.accounts import services as accounts
from webapp.accounts import tokens
from webapp.accounts.models import Invitation, Token
from webapp.runs.catalogue import OF_A_STUDY
from webapp.runs.models import Run

OWNER = {"owner"}
EDITORS = OWNER | {"editor"}
MEMBERS = EDITORS | {"viewer"}
ADMINISTRATOR = {"administrator"}
SIGNED_IN = MEMBERS | ADMINISTRATOR | {"stranger"}
HOLDER = {"holder"}
ANYONE = SIGNED_IN | HOLDER | {"anonymous", "revoked"}
NOBODY = set()

STUDY, RUN, LINK = "studies/<uuid:study_id>", "runs/<uuid:run_id>", "s/<uuid:link_id>"
RULES = {
    "": {"get": SIGNED_IN},
    "healthz": {"get": ANYONE, "post": ANYONE},
    "^dash/(?P<name>(?:_dash-component-suites|assets)/.+)$": {"get": ANYONE},
    "accounts/": {"get": SIGNED_IN, "post": SIGNED_IN},
    "accounts/join/<str:secret>/": {"get": ANYONE},
    **{
        f"accounts/{page}": {"get": ANYONE, "post": ANYONE}
        for page in (
            *("login/", "logout/", "signup/", "password/reset/"),
            "^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        )
    },
    **{
        f"accounts/{page}": {"get": ANYONE}
        for page in (
            "inactive/",
            "confirm-email/",
            "password/reset/done/",
            "password/reset/key/done/",
        )
    },
    "accounts/^confirm-email/(?P<key>[-:\\w]+)/$": {"get": ANYONE, "post": NOBODY},
    **{
        f"accounts/{page}/": {"get": SIGNED_IN, "post": SIGNED_IN}
        for page in ("email", "password/change", "password/set")
    },
    "accounts/tokens/<int:token_id>/revoke/": {"post": OWNER},
    "accounts/people/": {"get": ADMINISTRATOR, "post": ADMINISTRATOR},
    "accounts/people/<int:user_id>/": {"post": ADMINISTRATOR},
    "accounts/people/<int:user_id>/reset/": {"post": ADMINISTRATOR},
    "accounts/invitations/<int:invitation_id>/withdraw/": {"post": ADMINISTRATOR},
    "studies/new/": {"post": SIGNED_IN},
    **{f"{STUDY}/{page}": {"get": MEMBERS} for page in ("", "files/", "runs/", "compare/")},
    **{
        f"{STUDY}/{page}/": {"get": EDITORS, "post": EDITORS}
        for page in ("settings", "preparation", "new/<slug:name>")
    },
    **{
        f"{STUDY}/{page}/": {"post": EDITORS}
        for page in ("files/remove", "files/read", "columns", "table", "new/<slug:name>/plan")
    },
    f"{STUDY}/members/": {"get": MEMBERS, "post": OWNER},
    f"{STUDY}/leave/": {"post": MEMBERS},
    f"{STUDY}/delete/": {"post": OWNER},
    "subjects/<int:subject_id>/include/": {"post": EDITORS},
    "subjects/<int:subject_id>/value/": {"post": EDITORS},
    f"{RUN}/": {"get": MEMBERS},
    f"{RUN}/progress/": {"get": MEMBERS},
    f"{RUN}/cancel/": {"post": EDITORS},
    f"{RUN}/delete/": {"post": EDITORS},
    f"{RUN}/share/": {"get": OWNER, "post": OWNER},
    f"{RUN}/new/<slug:name>/": {"get": EDITORS, "post": EDITORS},
    "r/<uuid:run_id>/": {"get": MEMBERS},
    "r/<uuid:run_id>/<str:part>": {"get": MEMBERS},
    "links/<uuid:link_id>/revoke/": {"post": OWNER},
    f"{LINK}/": {"get": ANYONE},
    f"{LINK}/enter": {"post": NOBODY},  # without the secret
    f"{LINK}/result.zip": {"get": NOBODY},  # of a default link
    f"{LINK}/page/": {"get": HOLDER},
    f"{LINK}/page/<str:part>": {"get": HOLDER},
    "api/": {"get": NOBODY, "post": NOBODY, "put": NOBODY, "patch": NOBODY, "delete": NOBODY},
    "api/docs": dict.fromkeys(["get", "post", "put", "patch", "delete"], ANYONE),
    "api/openapi.json": dict.fromkeys(["get", "post", "put", "patch", "delete"], ANYONE),
    "api/studies": {"get": SIGNED_IN, "post": SIGNED_IN},
    f"api/{STUDY}": {"get": MEMBERS, "delete": OWNER},
    **{
        f"api/{STUDY}/{part}": {"get": MEMBERS}
        for part in ("standing", "findings", "subjects", "runs", "members")
    },
    **{
        f"api/{STUDY}/{part}": {"post": EDITORS}
        for part in ("columns", "uploads", "sweeps", "plan")
    },
    f"api/{STUDY}/links": {"get": OWNER},
    f"api/{STUDY}/members/<str:username>": {"put": OWNER, "delete": OWNER},
    "api/subjects/<int:subject_id>": {"patch": EDITORS},
    "api/uploads/<uuid:upload_id>/files/<int:file_id>": {"put": EDITORS},
    "api/uploads/<uuid:upload_id>/finish": {"post": EDITORS},
    f"api/{RUN}": {"get": MEMBERS, "delete": EDITORS},
    **{f"api/{RUN}/{part}": {"get": MEMBERS} for part in ("children", "summary", "result.zip")},
    f"api/{RUN}/cancel": {"post": EDITORS},
    f"api/{RUN}/links": {"post": OWNER},
    "api/links/<uuid:link_id>": {"delete": OWNER},
    **{
        f"api/{STUDY}/runs/{name}" if each.source in OF_A_STUDY else f"api/{RUN}/{name}": {
            "post": EDITORS
        }
        for name, each in ANALYSES.items()
    },
}
"""Who gets past the check of permission, by route and method. Other methods are not served."""

BODIES = {
    "studies": {"name": "x"},
    "columns": {"name": "x"},
    "uploads": {"files": []},
    "sweeps": {"vary": "noise", "values": [1]},
    "<str:username>": {"role": "viewer"},
}


def routes(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern).replace("uuidstr:", "uuid:")
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


@pytest.fixture
def scene(owner, atlas, new_member, work):
    """A client for each kind of visitor, and the owner's things for them to ask for."""
    for analysis, settings in [("regress", {"on": "age"}), ("classify", {"by": "ward"})]:
        owner.ask(atlas, analysis, permutations=19, **settings)
    for analysis in ("classify", "compare"):
        owner.ask(atlas, analysis, permutations=19)
    owner.ask(atlas, "cluster"), owner.ask(atlas, "atypicality")
    work()
    members = {name: new_member(name) for name in SIGNED_IN - OWNER} | {"owner": owner}
    for role in ("editor", "viewer"):
        owner.api("put", f"/studies/{owner.study}/members/{role}", {"role": role})
    administrator = members["administrator"].user
    administrator.is_staff = True
    administrator.save()
    accounts.invite(administrator, "someone")
    tokens.create_token(owner.user, "script")
    link, revoked = (owner.api("post", f"/runs/{atlas}/links", {}).json() for _ in range(2))
    clients = {name: member.client for name, member in members.items()}
    clients |= {"anonymous": Client(), "holder": enter(link), "revoked": enter(revoked)}
    owner.api("delete", f"/links/{revoked['id']}")
    upload = owner.announce({"e.vtk": 2}).json()
    keys = {
        "study_id": owner.study,
        "run_id": atlas,
        "subject_id": owner.get("subjects")[0]["id"],
        "upload_id": upload["id"],
        "file_id": upload["files"][0]["id"],
        "link_id": link["id"],
        "revoked_id": revoked["id"],
        "token_id": Token.objects.get().pk,
        "invitation_id": Invitation.objects.get().pk,
        "user_id": members["stranger"].user.pk,
        "username": "viewer",
        "part": "_dash-layout",
        "secret": "mistyped",
    }
    return clients, keys


def address_of(route, keys):
    keys = keys | {"name": "place" if route.startswith(RUN) else "atlas"}
    if route.startswith("^dash"):
        return "/dash/assets/scene.js"
    path = re.sub(r"[$^]|\(\?P<\w+>[^)]*\)", lambda part: "a" * (len(part[0]) > 1), route)
    path = re.sub(r"<\w+:(\w+)>", lambda part: str(keys[part[1]]), path)
    return f"/{path}?name=x&upload={keys['upload_id']}"


def outcome(client, method, route, address):
    """Whatever the request changes is undone."""
    cookies, api = client.cookies.output(header="", sep=";"), route.startswith("api/")
    body = [BODIES.get(route.rpartition("/")[2], {}), "application/json"] if api else []
    with transaction.atomic():
        response = getattr(client, method)(address, *(body if method != "get" else []))
        transaction.set_rollback(True)
    client.cookies.load(cookies)
    to_sign_in = "/accounts/login/?next" in response.get("Location", "")
    if response.status_code in (401, 403, 404) or to_sign_in:
        return "refused"
    return {405: "not served", 422: "needs a body", 500: "fault"}.get(
        response.status_code, "let in"
    )


def test_every_route_has_a_rule():
    assert set(routes(get_resolver().url_patterns)) == set(RULES)


def test_every_route_lets_in_whom_its_rule_names(scene):
    clients, keys = scene
    breaches = []
    for route, rule in RULES.items():
        methods = ["get", "post", *(["put", "patch", "delete"] * route.startswith("api/"))]
        for visitor, client in clients.items():
            own = keys | {"link_id": keys["revoked_id"]} if visitor == "revoked" else keys
            for method in methods:
                found = outcome(client, method, route, address_of(route, own))
                allowed = visitor in rule.get(method, NOBODY)
                if found not in (["let in"] if allowed else ["refused", "not served"]):
                    breaches.append(f"{visitor} {method} {route}: {found}")
    assert not breaches


def test_every_callback_keeps_to_what_its_visitor_may_see_and_do(scene):
    clients, keys = scene
    member, link = f"/r/{keys['run_id']}/", f"/s/{keys['link_id']}/page/"
    callbacks = list(calls(clients["owner"], member))

    def post(visitor, prefix, body):
        return clients[visitor].post(f"{prefix}_dash-update-component", body, "application/json")

    def everything(visitor, prefix):
        return all_shown(clients[visitor], prefix)

    shut = [(visitor, member) for visitor in ANYONE - MEMBERS]
    shut += [(visitor, link) for visitor in ANYONE - HOLDER]
    for visitor, prefix in [*shut, ("revoked", f"/s/{keys['revoked_id']}/page/")]:
        assert {post(visitor, prefix, bodies[0]).status_code for bodies in callbacks} <= {302, 404}

    runs = Run.objects.count()
    shared = everything("holder", link) + clients["holder"].get(f"/s/{keys['link_id']}/").text
    assert "mutant" in shared
    assert NAME not in shared
    assert COVARIATE not in shared
    seen = everything("viewer", member)
    assert NAME in seen
    assert COVARIATE in seen
    assert Run.objects.count() == runs
    for visitor in EDITORS:
        assert NAME in everything(visitor, member)
    assert Run.objects.count() > runs


QUICK, PAIR = {"max_iterations": 1}, {"source": f"{NAME}0", "target": f"{NAME}1"}
GROWTH = {"samples": 80, "bootstrap": 0}
OTHER_RESULTS = [
    ("register", QUICK | PAIR),
    ("growth", GROWTH | PAIR),
    ("growth", GROWTH | {"by": "group", "source": "wild", "target": "mutant"}),
    ("trajectory", QUICK | {"on": "age", "within": "ward", "only": [f"{COVARIATE}0"]}),
    ("transport", QUICK | {"before": f"{NAME}0", "after": f"{NAME}1", "onto": f"{NAME}2"}),
    ("sparsity", QUICK | {"penalties": 2}),
]


def test_links_to_other_kinds_of_result_name_nobody(owner, work):
    owner.upload(named_cohort())
    work()
    for analysis, settings in OTHER_RESULTS:
        run = owner.start(analysis, **settings)["id"]
        work()
        link = owner.api("post", f"/runs/{run}/links", {"shapes": True}).json()
        holder, page = enter(link), f"/s/{link['id']}/"
        shown = all_shown(holder, f"{page}page/")
        assert "Graph" in shown, analysis
        assert not re.search(f"{NAME}|{COVARIATE}", shown + holder.get(page).text), analysis


def test_a_study_is_listed_only_for_its_members(owner, new_member):
    stranger = new_member("stranger")
    listed = [each["name"] for each in stranger.api("get", "/studies").json()]
    assert listed == ["Study of stranger"]
    assert "Study of owner" not in stranger.client.get("/").text


def test_pages_are_private_and_load_nothing_from_other_hosts(owner, atlas):
    for address in (f"/studies/{owner.study}/", f"/r/{atlas}/", "/api/docs"):
        page = owner.client.get(address)
        assert page["Cache-Control"] == "private, no-store"
        assert "default-src 'self'; script-src 'self'" in page["Content-Security-Policy"]
        assert "unsafe-eval" not in page["Content-Security-Policy"]
        assert not re.search(r"(src|href)=\"(https?:)?//", page.text)


def test_a_change_needs_the_csrf_token(owner):
    client = Client(enforce_csrf_checks=True)
    client.cookies = owner.client.cookies
    assert client.post("/api/studies", {"name": "x"}, "application/json").status_code == 403
    assert client.post("/studies/new/", {"name": "x"}).status_code == 403


def test_an_unknown_bundle_is_not_found(client):
    assert client.get("/dash/_dash-component-suites/dash/absent.js").status_code == 404
    assert client.get("/dash/_dash-layout").status_code == 404


def test_a_browser_keeps_the_plotting_library(client):
    plain, packed = (
        client.get(PLOTLY_JS),
        client.get(PLOTLY_JS, headers={"Accept-Encoding": "gzip"}),
    )
    assert packed["Cache-Control"] == "max-age=31536000"
    assert gzip.decompress(packed.content) == plain.content


def test_signing_in_again_leads_back_to_the_form_that_was_sent(client):
    refusal = client.post("/studies/new/", headers={"Referer": "http://testserver/accounts/"})
    assert refusal.url == "/accounts/login/?next=http%3A//testserver/accounts/"
