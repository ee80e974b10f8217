"""One real `anatlas serve` for all browser tests, and tabs that are signed in to it."""

from pathlib import Path

import pytest

from tests.webapp.cohorts import named_cohort
from tests.webapp.running import PASSWORD, PATIENCE, USERNAME, Site


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("served")) as site:
        site.serve()
        yield site


@pytest.fixture(scope="session")
def session_cookies(browser, server):
    """Makes the first account, as a person would."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.first_account)
        page.get_by_label("Username").fill(USERNAME)
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password (again)").fill(PASSWORD)
        page.get_by_role("button", name="Create the account").click()
        page.wait_for_url(f"{server.url}/")
        return context.cookies()


@pytest.fixture
def page(browser, server):
    """A fresh tab. A script error, a breach of the content policy or a 5xx fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=1000 * PATIENCE)
    faults = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(base_url=server.url, viewport={"width": 1366, "height": 900}) as tabs:
        tabs.on("console", on_console)
        tabs.on("weberror", lambda error: faults.append(error.error))
        tabs.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
        yield tabs.new_page()
    assert not faults


@pytest.fixture
def signed_in(page, session_cookies):
    """A tab at the list of studies."""
    page.context.add_cookies(session_cookies)
    page.goto("/")
    return page


@pytest.fixture
def new_study(signed_in, request):
    """A tab at an empty study of its own."""
    signed_in.get_by_label("Name").fill(request.node.name)
    signed_in.get_by_role("button", name="Create the study").click()
    signed_in.wait_for_url("**/studies/*/")
    return signed_in


@pytest.fixture
def choose(page):
    """Uploads files, given as their contents by name."""

    def upload(files):
        chosen = [
            {"name": name, "mimeType": "text/plain", "buffer": each} for name, each in files.items()
        ]
        page.get_by_label("Choose files").set_input_files(chosen)

    return upload


@pytest.fixture
def atlas(new_study, choose):
    """A tab at a finished atlas of `named_cohort`."""
    page = new_study
    choose(named_cohort())
    page.get_by_role("link", name="Build an atlas").click()
    page.get_by_role("button", name="Start the atlas").click()
    page.get_by_role("button", name="Share").wait_for(timeout=1000 * PATIENCE)
    return page
