"""Each feature as users meet it: from Python, the command, REST and the browser.

    python -m benchmarks.features [--sizes small large]

Times are on the wall clock, so the machine must be idle. The cohorts are synthetic. Python is the
measure for the other interfaces: what they add is start-up, queueing and transfer.
"""

import argparse
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.measure import print_table
from benchmarks.shapes import ring, waved
from compute.analyses.catalogue import ANALYSES
from compute.files.cohorts import read_cohort
from compute.files.tables import write_csv
from compute.files.vtk import write_vtk
from tests.conftest import WEBGL
from tests.webapp.running import ANATLAS, PATIENCE, Site, until

Row = dict[str, object]
SUBJECTS = {"small": 20, "large": 40}
OF_THE_ATLAS: dict[str, dict[str, str]] = {
    "modes": {},
    "classify": {"by": "group"},
    "compare": {"by": "group"},
    "regress": {"on": "age"},
    "cluster": {},
    "atypicality": {},
}
OF_THE_COHORT: dict[str, dict[str, dict[str, str]]] = {
    "small": {"atlas": {}, "trajectory": {"on": "age"}, "noise": {}},
    "large": {"atlas": {}},
}


def write_cohort(folder: Path, size: str) -> None:
    """Small is 30 landmarks a subject, and large a surface of 11,000 triangles."""
    folder.mkdir()
    mesh, rows = ring(11_000), []
    for s in range(SUBJECTS[size]):
        shape, file = waved(mesh, s), f"s{s}.{'csv' if size == 'small' else 'vtk'}"
        if size == "small":
            write_csv(folder / file, list("xyz"), shape.points[::183][:30].tolist())
        else:
            write_vtk(folder / file, shape.moved_to(shape.points + np.eye(3)[s % 3] * s))
        rows.append([f"s{s}", file, "ab"[s % 2], 10 + s])
    write_csv(folder / "subjects.csv", ["subject", "file", "group", "age"], rows)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, answer


def command(*words: object) -> float:
    line = [*ANATLAS, *map(str, words)]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True))[0]


def row(feature: str, python: float | None, typed: float | None, rest: float | None) -> Row:
    return {"Feature": feature, "Python": python, "Command": typed, "REST": rest}


class Trial:
    def __init__(self, site: Site, folder: Path, size: str) -> None:
        self.site, self.folder, self.size, self.runs = site, folder, size, dict[str, Any]()
        folder.mkdir()
        write_cohort(folder / "cohort", size)

    def rows(self) -> Iterator[Row]:
        source = self.folder / "cohort"
        reading, cohort = timed(lambda: read_cohort(source))
        checking = timed(lambda: ANALYSES["check"].run(cohort, self.folder / "check"))[0]
        files = {file.name: file.read_bytes() for file in source.iterdir()}
        rest, self.study = timed(lambda: self._uploaded(files))
        yield row("read, check and align", reading + checking, command("inspect", source), rest)
        for name, given in OF_THE_COHORT[self.size].items():
            yield self._analysis(name, given, cohort, source, f"/studies/{self.study}/runs")
        atlas, address = self.folder / "atlas", f"/runs/{self.runs['atlas']['id']}"
        for name, given in OF_THE_ATLAS.items():
            yield self._analysis(name, given, atlas, atlas, address)
        typed = command("export", atlas, "--out", self.folder / "export")
        yield row("export", None, typed, timed(lambda: self.site.result(self.runs["atlas"]))[0])

    def _uploaded(self, files: dict[str, bytes]) -> str:
        study = self.site.study_of(files)
        self.site.finished(
            until(lambda: self.site.api("get", f"/studies/{study}/standing")["check"])
        )
        return study

    def _analysis(self, name: str, given: dict, source: Any, path: Path, address: str) -> Row:
        analysis, site = ANALYSES[name], self.site
        python = timed(
            partial(analysis.run, source, self.folder / name, analysis.settings(**given))
        )
        options = [f"--{key}={value}" for key, value in given.items()]
        typed = command(name, path, "--out", self.folder / f"typed {name}", *options)
        rest, self.runs[name] = timed(
            lambda: site.finished(site.api("post", f"{address}/{name}", given))
        )
        return row(name, python[0], typed, rest)

    def pages(self) -> Iterator[Row]:
        """Until the page has no request left, and its first plot is drawn if it has one."""
        site = self.site
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=WEBGL
            ).new_page()
            page.set_default_timeout(1000 * PATIENCE)
            page.context.add_cookies(
                [{"name": c.name, "value": c.value, "url": site.url} for c in site.session.cookies]
            )
            result = page.frame_locator("iframe")

            def shown(action: Callable[[], object], part: str = ".main-svg") -> None:
                action()
                result.locator("#busy").wait_for(state="hidden")
                result.locator(f"#page {part}").first.wait_for(state="attached")

            for title, path in {
                "study": f"studies/{self.study}",
                "Template": f"runs/{self.runs['atlas']['id']}",
            }.items():
                yield {
                    "Page": title,
                    "Seconds": timed(partial(shown, partial(page.goto, f"{site.url}/{path}/")))[0],
                }
            for title in result.locator("#tabs a").all_inner_texts()[1:]:
                part = "> *" if title in ("New specimens", "Export") else ".main-svg"
                yield {
                    "Page": title,
                    "Seconds": timed(partial(shown, partial(_open, result, title), part))[0],
                }


def _open(result: Any, title: str) -> None:
    result.get_by_role("link", name=title, exact=True).click()
    result.locator(f"#tabs a[aria-current]:text-is('{title}')").wait_for()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    sizes = parser.parse_args().sizes
    print(f"anatlas --help: {command('--help'):.2f} s")
    with TemporaryDirectory() as scratch, Site(Path(scratch)) as site:
        site.serve("--no-demo")
        site.sign_up()
        for size in sizes:
            trial = Trial(site, Path(scratch, size), size)
            print_table(f"{size}, seconds", trial.rows())
            print_table(f"{size}, in Chromium", trial.pages())


if __name__ == "__main__":
    main()
