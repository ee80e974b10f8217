"""People browsing a result while an atlas runs, and a study of 2,000 subjects, on loopback.

    python -m benchmarks.load [--people 50] [--seconds 60] [--subjects 2000]

It starts its own `anatlas serve` on the synthetic demo. Chromium makes one visit to a link, through
every tab, and each simulated person then repeats that visit's requests, pausing after each tab.
"""

import argparse
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import requests
from playwright.sync_api import sync_playwright

from tests.conftest import WEBGL
from tests.webapp.cohorts import named_cohort
from tests.webapp.running import PATIENCE, Site, until

Visit = list[list[dict[str, Any]]]
"""For each tab, the requests that opening it makes."""

PAUSE_SECONDS = (2, 8)
ENDLESS = {"tolerance": 1e-12, "max_iterations": 100_000, "precision": "float64", "steps": 100}


def record(address: str, cookies: list[Any]) -> tuple[Visit, dict[str, str]]:
    """A real visit's requests, without the scripts and styles that a browser keeps."""
    visit: Visit = [[]]

    def note(request: Any) -> None:
        if request.resource_type in ("document", "fetch", "xhr"):
            sent = {"method": request.method, "url": request.url, "data": request.post_data}
            headers = {key: request.headers.get(key) for key in ("content-type", "x-csrftoken")}
            visit[-1].append(sent | {"headers": headers})

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=WEBGL)
        page = browser.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.context.add_cookies(cookies)
        page.on("requestfinished", note)
        page.goto(address)
        result = page.frame_locator("iframe")
        result.locator("#page > *").first.wait_for()
        for tab in range(max(1, result.locator("#tabs a").count())):
            if tab:
                visit.append([])
                result.locator("#tabs a").nth(tab).click()
            page.wait_for_timeout(3000)
            result.locator("#busy").wait_for(state="hidden")
        return visit, {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}


def replay(session: requests.Session, tab: list[dict[str, Any]]) -> list[tuple[float, bool]]:
    """Each request's seconds, and whether it went well."""
    timed = []
    for request in tab:
        began = time.perf_counter()
        try:
            answer = session.request(**request, timeout=60)
            good = answer.ok and b'"fault":{"children"' not in answer.content
        except requests.RequestException:
            good = False
        timed.append((time.perf_counter() - began, good))
    return timed


def session_with(cookies: dict[str, str]) -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    session.cookies.update(cookies)
    return session


def browse(visit: Visit, cookies: dict[str, str], seconds: float, seed: int) -> list[Any]:
    session, pauses, timed = session_with(cookies), random.Random(seed), []
    end, tab = time.monotonic() + seconds, 0
    time.sleep(pauses.uniform(0, PAUSE_SECONDS[1]))
    while time.monotonic() < end:
        timed += replay(session, visit[tab % len(visit)])
        time.sleep(pauses.uniform(*PAUSE_SECONDS))
        tab += 1
    return timed


def cpu_seconds(site: Site) -> float:
    return sum(psutil.Process(site.server.pid).cpu_times()[:2])


def crowd(site: Site, people: int, seconds: float) -> None:
    study = next(each["id"] for each in site.api("get", "/studies") if each["demo"] == "atlas")
    atlas = site.finished(until(lambda: site.api("get", f"/studies/{study}/runs"))[0])
    for name in ("modes", "classify", "compare", "cluster"):
        site.finished(site.api("post", f"/runs/{atlas['id']}/{name}", {}))
    link = site.api("post", f"/runs/{atlas['id']}/links", {"names": True, "shapes": True})
    visit, cookies = record(link["url"], [])
    running = site.start(study, **ENDLESS)
    until(lambda: site.iteration(running))
    before = cpu_seconds(site)
    with ThreadPoolExecutor(people) as threads:
        each = threads.map(lambda seed: browse(visit, cookies, seconds, seed), range(people))
        times, good = zip(*(timed for person in each for timed in person), strict=True)
    cpu, cuts = cpu_seconds(site) - before, quantiles(times, n=100)
    print(
        f"{people} people, {len(visit)} tabs: {len(times)} requests, {good.count(False)} errors; "
        f"median {cuts[49]:.3f} s, 95th percentile {cuts[94]:.3f} s, longest {max(times):.2f} s; "
        f"{1000 * cpu / len(times):.0f} ms of the server's CPU a request. "
        f"The atlas was {site.now(running)['state']} at the end."
    )
    site.api("post", f"/runs/{running['id']}/cancel")


def large_study(site: Site, subjects: int) -> None:
    study = site.study_of(named_cohort(subjects, landmarks=12))
    atlas = site.finished(site.start(study, max_iterations=10))
    cookies = [{"name": c.name, "value": c.value, "url": site.url} for c in site.session.cookies]
    for name in ("modes", "classify", "compare", "regress", "cluster", "atypicality"):
        site.finished(site.api("post", f"/runs/{atlas['id']}/{name}", {}))
    for title, path in {"study": f"/studies/{study}/", "atlas": f"/runs/{atlas['id']}/"}.items():
        visit, held = record(site.url + path, cookies)
        before = cpu_seconds(site)
        tabs = [sum(seconds for seconds, _ in replay(session_with(held), tab)) for tab in visit]
        print(
            f"{subjects} subjects, the {title}'s page, seconds for each tab's requests in turn: "
            f"{' '.join(f'{each:.2f}' for each in tabs)} (CPU {cpu_seconds(site) - before:.2f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"people": 50, "seconds": 60, "subjects": 2000}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="0 leaves its part out")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.serve("--demo" if options.people else "--no-demo")
        site.sign_up()
        if options.people:
            crowd(site, options.people, options.seconds)
        if options.subjects:
            large_study(site, options.subjects)


if __name__ == "__main__":
    main()
