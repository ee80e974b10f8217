"""Each feature as users meet it: from Python, the command, REST and the browser.

    python -m benchmarks.features [--sizes small large] [--features NAME ...] [--no-server]

Times are on the wall clock, so the machine must be idle. Python has its libraries loaded, and is
the measure for the others: what they add is start-up, reading, queueing and transfer. A page is
timed from its address until its answers are drawn; only the first one has to fetch its scripts.
"""

import argparse
import compileall
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright

from benchmarks.feature_inputs import INPUTS, write_input
from benchmarks.measure import ROOT, print_table
from compute.analyses.catalogue import ANALYSES, open_result
from compute.analyses.compression import compress_specimen
from compute.analyses.exports import export
from compute.analyses.shooting import shoot_result
from compute.files.cohorts import read_cohort, read_specimen
from tests.conftest import WEBGL
from tests.webapp.running import ANATLAS, PATIENCE, Site, until


class Feature(NamedTuple):
    analysis: str
    source: str
    """One of the inputs, or the feature whose result it starts from."""
    tab: str = ""
    settings: Mapping[str, Any] = {}
    typed: str | None = "{analysis} {source} {options}"


PAIR = {"source": "s0", "target": "s1"}
FEATURES = {
    "inspect": Feature("check", "cohort", "alignment", typed="inspect {source}"),
    "preview": Feature("preview", "cohort", "template", typed=None),
    "atlas": Feature("atlas", "cohort", "template"),
    "atlas-of-surfaces": Feature("atlas", "surfaces"),
    "atlas-of-images": Feature("atlas", "images", "images"),
    "register": Feature(
        "register", "surfaces", "template", PAIR, "register {source}/s0.vtk {source}/s1.vtk"
    ),
    "sparsity": Feature("sparsity", "surfaces", "sparsity", {"penalties": 2}),
    "noise": Feature("noise", "landmarks", "noise"),
    "trajectory": Feature("trajectory", "surfaces", "trajectory"),
    "longitudinal": Feature("longitudinal", "surfaces", "rates", {"individual": "pair"}),
    "transport": Feature(
        "transport", "surfaces", "shots", {"before": "s0", "after": "s1", "onto": "s2"}
    ),
    "shoot": Feature("shoot", "atlas"),
    "texture": Feature("texture", "atlas-of-surfaces", "modes"),
    "modes": Feature("modes", "atlas", "modes"),
    "classify": Feature("classify", "atlas", "", {"by": "group"}),
    "compare": Feature("compare", "atlas", "groups", {"by": "group"}),
    "compare-images": Feature("compare", "atlas-of-images", "groups", {"by": "group"}),
    "regress": Feature("regress", "atlas", "regression", {"on": "age"}),
    "atypicality": Feature("atypicality", "atlas"),
    "cluster": Feature("cluster", "atlas", "clusters"),
    "place": Feature("place", "atlas", "placed", typed="place {source} {new}"),
    "export": Feature("export", "atlas", "export"),
    "growth": Feature(
        "growth", "landmarks", "growth", PAIR, "growth {source}/s0.csv {source}/s1.csv"
    ),
    "match": Feature(
        "matching", "growth", "matching", {"sites": ["4,0,0"]}, "match {source} --sites=4,0,0"
    ),
    "compress": Feature("compress", "surfaces", typed="compress {source}/s0.vtk"),
    "deformetrica": Feature("deformetrica", "project", "template"),
    "adopt": Feature("adopt", "deformetrica"),
}
UNCATALOGUED: dict[str, Callable[[Path, Path], object]] = {
    "shoot": shoot_result,
    "export": lambda source, out: export(open_result(source), out),
    "compress": lambda source, out: compress_specimen(read_specimen(source / "s0.vtk"), out),
}
_DRAWN = {"export": "#page .card", "images": "#page canvas"}


def timed(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(*words: object) -> float:
    line = [*ANATLAS, *map(str, words)]
    return timed(partial(subprocess.run, line, check=True, capture_output=True))


class Desk:
    """The features from Python and from the command, on the inputs of one size."""

    def __init__(self, folder: Path, size: str) -> None:
        self.folder, self.size = folder, size
        folder.mkdir()

    def path(self, name: str) -> Path:
        """Of an input or of a feature's result, which is made on first use."""
        path = self.folder / name
        if not path.exists():
            self._call(FEATURES[name], path)() if name in FEATURES else write_input(path, self.size)
        return path

    def python(self, name: str) -> float:
        """A small feature is run once before, to load its libraries and kernels."""
        if self.size == "small":
            self.path(name)
        out = self.folder / name
        return timed(self._call(FEATURES[name], self._scratch() if out.exists() else out))

    def typed(self, name: str) -> float | None:
        feature = FEATURES[name]
        if not feature.typed:
            return None
        options = " ".join(f"--{key}={value}" for key, value in feature.settings.items())
        places = {"source": self.path(feature.source), "new": self.path("new")}
        line = feature.typed.format(analysis=feature.analysis, options=options, **places)
        return command(*line.split(), *["--out", self._scratch()] * (name != "inspect"))

    def _scratch(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def _call(self, feature: Feature, out: Path) -> Callable[[], object]:
        source = self.path(feature.source)
        if feature.analysis in UNCATALOGUED:
            return partial(UNCATALOGUED[feature.analysis], source, out)
        analysis = ANALYSES[feature.analysis]
        run = partial(analysis.run, out=out, settings=analysis.settings.parse(feature.settings))
        if analysis.name == "check":
            return lambda: run(read_cohort(source))
        if analysis.name == "place":
            return partial(run, source, specimens=read_cohort(self.path("new")))
        return partial(run, read_cohort(source) if analysis.source == "cohort" else source)


class Client:
    """The same features on a server, by REST and in Chromium."""

    def __init__(self, site: Site, page: Any, desk: Desk) -> None:
        self.site, self.page, self.desk = site, page, desk
        self.study, self.run = cache(self._study), cache(self._run)

    def rest(self, name: str) -> float | None:
        """Until the run is done. The server computes both kinds of modes unasked."""
        feature = FEATURES[name]
        if name == "inspect":
            return timed(partial(self.study, feature.source))
        if name == "export":
            return timed(partial(self.site.result, self.run(feature.source)))
        if name in ("modes", "texture") or feature.analysis in UNCATALOGUED:
            return None
        self._address(feature)
        return timed(partial(self.run, name))

    def shown(self, name: str) -> float | None:
        feature = FEATURES[name]
        if not feature.tab:
            return None
        if name == "inspect":
            path = f"studies/{self.study(feature.source)}/"
        else:
            parent = feature.source if feature.source in FEATURES else name
            path = f"runs/{self.run(parent)['id']}/#{feature.tab}"
        seconds = timed(partial(self._visit, path, _DRAWN.get(feature.tab, "#page .main-svg")))
        self.page.goto("about:blank")
        return seconds

    def settle(self, name: str) -> None:
        """Wait for what a fit sets off, so that it slows no other measurement."""
        if FEATURES[name].analysis in ("atlas", "longitudinal", "noise", "deformetrica", "adopt"):
            children = partial(self.site.api, "get", f"/runs/{self.run(name)['id']}/children")
            until(lambda: not {child["state"] for child in children()} & {"queued", "running"})

    def _visit(self, path: str, drawn: str) -> None:
        self.page.goto(f"{self.site.url}/{path}")
        result = self.page.frame_locator("iframe").first
        result.locator(drawn).first.wait_for(state="attached")
        result.locator(".pending").first.wait_for(state="detached")
        result.locator("#busy").wait_for(state="hidden")

    def _files(self, name: str) -> dict[str, bytes]:
        return {f.name: f.read_bytes() for f in self.desk.path(name).iterdir() if f.is_file()}

    def _study(self, name: str) -> str:
        site, files = self.site, self._files(name)
        if name in ("project", "deformetrica"):  # files that are no cohort, so have no check
            wanted = {k: v for k, v in files.items() if name == "project" or "Atlas__" in k}
            return site.study_of(wanted)
        study = site.study_of(files)
        site.finished(until(lambda: site.api("get", f"/studies/{study}/standing")["check"]))
        return study

    def _address(self, feature: Feature) -> str:
        if ANALYSES[feature.analysis].source in ("cohort", "files"):
            return f"/studies/{self.study(feature.source)}/runs/{feature.analysis}"
        return f"/runs/{self.run(feature.source)['id']}/{feature.analysis}"

    def _run(self, name: str) -> dict[str, Any]:
        site, address = self.site, self._address(FEATURES[name])
        if name == "place":
            address += f"?upload={site.send(self.study('cohort'), self._files('new'))}"
        return site.finished(site.api("post", address, dict(FEATURES[name].settings)))


def rows(names: list[str], desk: Desk, client: Client | None) -> Iterator[dict[str, object]]:
    for name in names:
        row = {"Feature": f"`{name}`", "Python": desk.python(name), "Command": desk.typed(name)}
        if client:
            row["REST"] = client.rest(name)
            client.settle(name)
            row["Page"] = client.shown(name)
        yield row


def served(stack: ExitStack, folder: Path) -> tuple[Site, Any]:
    """A server, and a page of Chromium that is signed in to it."""
    site = stack.enter_context(Site(folder))
    site.serve("--no-demo")
    site.sign_up()
    chromium = stack.enter_context(sync_playwright()).chromium
    page = chromium.launch(executable_path=shutil.which("chromium"), args=WEBGL).new_page()
    page.set_default_timeout(1000 * PATIENCE)
    cookies = [{"name": c.name, "value": c.value, "url": site.url} for c in site.session.cookies]
    page.context.add_cookies(cookies)
    return site, page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--no-server", action="store_true")
    arguments = parser.parse_args()
    assert {feature.analysis for feature in FEATURES.values()} >= set(ANALYSES)
    for package in ("compute", "frontend", "webapp"):  # as installing does
        compileall.compile_dir(ROOT / package, quiet=1)
    print(f"anatlas --help: {command('--help'):.2f} s")
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        server = None if arguments.no_server else served(stack, Path(scratch))
        for size in arguments.sizes:
            desk = Desk(Path(scratch, size), size)
            client = Client(*server, desk) if server else None
            print_table(f"Seconds on {size} inputs", rows(arguments.features, desk, client))


if __name__ == "__main__":
    main()
