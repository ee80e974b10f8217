"""One Chromium for every test that needs a browser."""

import shutil

import pytest

WEBGL = [
    # As on a machine with no GPU. Plain `swiftshader` would emulate one for the whole page too.
    *("--use-gl=angle", "--use-angle=swiftshader-webgl", "--enable-unsafe-swiftshader"),
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # A process for every window.
]


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=WEBGL)
