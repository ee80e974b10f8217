"""One real `anatlas serve` for all browser tests, and tabs that are signed in to it."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

PATIENCE_MS = 120_000
"""Long enough for a first run to compile the kernels on a busy machine."""


@dataclass(frozen=True)
class Server:
    url: str
    first_account: str
    data: Path
    process: subprocess.Popen
    username: str = "researcher"
    password: str = "a jaw to draw"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    data = tmp_path_factory.mktemp("served")
    options = ["--port", "0", "--data-dir", str(data), "--no-browser"]
    command = [sys.executable, "-m", "compute.cli.main", "serve", *options]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ANATLAS_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=clean) as process:
        try:
            addresses = (re.search(r"(http://\S+)/accounts/\S+", line) for line in process.stdout)
            found = next(filter(None, addresses), None)
            assert found, "The server ended without printing its one-time address."
            yield Server(found[1], found[0], data, process)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def session_cookies(browser, server):
    """Makes the first account, as a person would."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.first_account)
        page.get_by_label("Username").fill(server.username)
        page.get_by_label("Password", exact=True).fill(server.password)
        page.get_by_label("Password (again)").fill(server.password)
        page.get_by_role("button", name="Create the account").click()
        page.wait_for_url(f"{server.url}/")
        return context.cookies()


@pytest.fixture
def page(browser, server):
    """A fresh tab. A script error, a breach of the content policy or a 5xx fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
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
