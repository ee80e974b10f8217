import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from webapp.accounts.models import Invitation, User
from webapp.accounts.services import first_account_secret
from webapp.studies.demo import begin_demo

PASSWORD = "a jaw to draw"


def sign_up(address, username, password=PASSWORD):
    client = Client()
    client.get(address)
    typed = {"username": username, "password1": password, "password2": password}
    return client.post("/accounts/signup/", typed, follow=True)


def sign_in(username, password):
    typed = {"login": username, "password": password}
    return Client().post("/accounts/login/", typed, follow=True).text


def shown_secret(response):
    return re.search(r'class="input" value="([^"]+)"', response.text)[1]


def choose_password(address, password):
    client = Client()
    form = client.get(address, follow=True)
    return client.post(form.request["PATH_INFO"], {"password1": password, "password2": password})


def usernames():
    return sorted(User.objects.values_list("username", flat=True))


@pytest.fixture
def administrator():
    return sign_up(f"/accounts/join/{first_account_secret()}/", "ada").client


def test_the_one_time_address_makes_one_account_and_hands_it_the_demo(client, settings):
    settings.OPEN_SIGN_UP = True
    begin_demo()
    assert "one-time address" in client.get("/", follow=True).text
    assert "by invitation" in sign_up("/accounts/join/mistyped/", "early").text
    settings.OPEN_SIGN_UP = False
    address = f"/accounts/join/{first_account_secret()}/"
    assert "too short" in sign_up(address, "ada", "a").text
    assert sign_up(address, "ada").text.count("Synthetic data") == 2
    sign_up(address, "second")
    assert usernames() == ["ada"]


def test_an_invitation_makes_one_account_until_it_expires(administrator):
    used, late = (shown_secret(administrator.post("/accounts/people/", {"note": n})) for n in "ab")
    Invitation.objects.filter(note="b").update(expires=timezone.now() - timedelta(seconds=1))
    assert "You have no study yet" in sign_up(used, "bo").text
    for address in (used, late, "/"):
        assert "by invitation" in sign_up(address, "cy").text
    assert usernames() == ["ada", "bo"]
    assert not User.objects.get(username="bo").is_staff


def test_the_operator_can_open_sign_up(administrator, settings):
    settings.OPEN_SIGN_UP = True
    sign_up("/", "bo")
    assert usernames() == ["ada", "bo"]


def test_sign_in_is_throttled(administrator):
    assert "<h1>Studies" in sign_in("Ada", PASSWORD)
    for _ in range(5):
        assert "not correct" in sign_in("ada", "a typing slip")
    assert "Too many failed login attempts" in sign_in("ada", PASSWORD)


def test_a_reset_link_works_once_without_e_mail(administrator, owner):
    assert "sends no e-mail" in Client().get("/accounts/password/reset/").text
    address = shown_secret(administrator.post(f"/accounts/people/{owner.user.pk}/reset/"))
    choose_password(address, "the first choice")
    choose_password(address, "the second choice")
    assert "<h1>Studies" in sign_in("owner", "the first choice")


def test_with_a_mail_server_people_reset_their_own_passwords(client, owner, settings, mailoutbox):
    settings.EMAIL_HOST = "localhost"  # The tests' backend only collects messages.
    User.objects.update(email="owner@example.org")
    for _ in range(6):
        last = client.post("/accounts/password/reset/", {"email": "owner@example.org"})
    assert (len(mailoutbox), last.status_code) == (5, 429)
    choose_password(re.search(r"http://\S+", mailoutbox[0].body)[0], PASSWORD)
    assert "<h1>Studies" in sign_in("owner", PASSWORD)


def test_a_token_acts_as_its_user_until_it_or_the_account_ends(administrator, owner):
    def studies(secret):
        script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})
        return script.post("/api/studies", {"name": "x"}, "application/json").status_code

    first, second = (shown_secret(owner.client.post("/accounts/", {"name": n})) for n in "ab")
    assert first not in owner.client.get("/accounts/").text
    assert (studies(first), studies(first[:-1])) == (201, 401)
    owner.client.post(f"/accounts/tokens/{owner.user.token_set.get(name='a').pk}/revoke/")
    assert (studies(first), studies(second)) == (401, 201)
    administrator.post(f"/accounts/people/{owner.user.pk}/")
    assert studies(second) == owner.api("get", "/studies").status_code == 401


def test_a_study_keeps_an_owner(owner, new_member):
    other, members = new_member("other"), f"/studies/{owner.study}/members"
    assert "needs an owner" in owner.api("put", f"{members}/owner", {"role": "viewer"}).text
    assert "Nobody has the username" in owner.api("put", f"{members}/x", {"role": "owner"}).text
    owner.api("put", f"{members}/Other", {"role": "owner"})
    owner.client.post(f"/studies/{owner.study}/leave/")
    assert other.api("get", members).json() == [{"role": "owner", "username": "other"}]


def test_a_closed_account_is_no_owner_to_leave_a_study_to(owner, new_member):
    other = new_member("other")
    owner.api("put", f"/studies/{owner.study}/members/other", {"role": "owner"})
    User.objects.filter(pk=other.user.pk).update(is_active=False)
    assert "needs an owner" in owner.client.post(f"/studies/{owner.study}/leave/").text
