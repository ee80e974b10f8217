"""Fixtures for every test. Nothing here imports Django, VTK or pydantic."""

from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

TOGETHER = (
    *("tests/browser", "tests/metamorphosis", "tests/frontend", "tests/statistics"),
    *("tests/switching", "tests/webapp/servers", "tests/test_manual.py"),
)
"""Each goes to one worker, which builds its costly fixtures once. They start before the short
files, so that no worker is left alone with one at the end."""


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values that lies beside the checkout."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


def pytest_addoption(parser):
    parser.addoption(
        "--only-gpu-may-skip", action="store_true", help="Fail every other test that skips."
    )


def _turn(item):
    places = (n for n, group in enumerate(TOGETHER) if item.nodeid.startswith(group))
    return next(places, len(TOGETHER))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        group = (*TOGETHER, item.nodeid.partition("::")[0])[_turn(item)]
        item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=_turn)


def _refuse_skip(report, node):
    strict = node.config.getoption("--only-gpu-may-skip")
    if strict and report.skipped and not node.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Only GPU tests may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector)
