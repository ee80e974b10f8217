"""Small real results, and a host that mounts the Dash app as the web app does."""

import json
import logging
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.resources import files

import numpy as np
import pytest
from werkzeug import Response
from werkzeug.middleware.shared_data import SharedDataMiddleware
from werkzeug.serving import make_server
from werkzeug.test import Client

from compute.analyses.atlas import build_atlas
from compute.analyses.catalogue import ANALYSES
from compute.analyses.check import check
from compute.analyses.growth import find_growth
from compute.analyses.growth_settings import GrowthSettings
from compute.errors import AnatlasError
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, landmarks
from compute.shapes.synthetic import demo_cohort
from frontend.access import EVERYTHING, Child
from frontend.app import ACCESS_KEY, BUNDLES_PREFIX, Access, dash_app

NAMES = ["<b>x</b>", "=1+1", '<a href="/elsewhere">Émile</a>', *(f"secret_{n}" for n in range(9))]
TABLE = {
    "group": ["<i>lobed</i>", "round"] * 6,
    "site": ["Oslo"] * 6 + ["Lima"] * 5 + [""],
    "weight": [f"{61.25 + 7 * n % 12}" for n in range(12)],
    "lonely": ["one"] + ["rest"] * 11,
    "file": [f"scan{n}.vtk" for n in range(12)],
}


def wavy_ring(lobed, rng, dimension):
    """A closed curve with no symmetry, and landmarks inside it."""
    angle = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    waves = rng.normal([2, 1, lobed], 0.15) @ np.sin(np.outer([2, 3, 4], angle) + 1)
    ring = (10 + waves) * [np.cos(angle), np.sin(angle)]
    points = np.vstack([ring, np.sin(angle + 1) ** 3]).T[:, :dimension] + rng.normal(
        0, 3, dimension
    )
    cells = np.column_stack([np.arange(60), np.roll(np.arange(60), -1)])
    inner = (points[::12] + points.mean(axis=0)) / 2
    return {"<i>ring</i>": Mesh(points, cells), "marks": landmarks(inner)}


def rings(dimension):
    rng = np.random.default_rng(0)
    return Cohort(NAMES, [wavy_ring(n % 2 == 0, rng, dimension) for n in range(12)], TABLE)


def bumped_pair():
    angle = np.linspace(0, 2 * np.pi, 20, endpoint=False)[:, None]
    outline = np.hstack([3 * np.cos(angle), 2 * np.sin(angle)])
    noise = np.random.default_rng(0).normal(0, 0.01, outline.shape)
    grown = outline * (1 + 0.4 * np.exp(-((angle - 1.7) ** 2) / 0.1)) + noise
    return Cohort(NAMES[3:5], [{"shape": landmarks(each)} for each in (outline, grown)])


class Host:
    """Serves each result under /r/NAME/ and computes its children in the background."""

    def __init__(self, results, scratch):
        self.results, self.scratch = results, scratch
        self.jobs, self.worker = {}, ThreadPoolExecutor(1)
        self.readers = {}
        """By the name in the address: a result's name, and how access differs from an owner's."""

    def ask(self, name, analysis, settings, again=False):
        key = name, analysis, json.dumps(settings, sort_keys=True)
        job = self.jobs.pop(key, None)
        if again or not job:
            job = self.worker.submit(self._run, name, analysis, settings)
        self.jobs[key] = job
        return self._child(key)

    def finished(self, name, analysis, **settings):
        self.ask(name, analysis, settings)
        return [*self.jobs.values()][-1].result()

    def place(self, name, specimens, **settings):
        job = self.worker.submit(self._run, name, "place", settings, specimens=specimens)
        self.jobs[name, "place", json.dumps(settings)] = job
        return job.result()

    def _run(self, name, analysis, settings, **more):
        kind, out = ANALYSES[analysis], tempfile.mkdtemp(dir=self.scratch)
        return kind.run(self.results[name], out, kind.settings.parse(dict(settings)), **more)

    def _child(self, key):
        job = self.jobs[key]
        child = Child(str(id(job)), key[1], json.loads(key[2]), "working")
        try:
            return replace(child, state="done", folder=job.result(timeout=0).folder)
        except TimeoutError:
            return child
        except AnatlasError as error:
            return replace(child, state="failed", message=str(error))

    def access(self, reader):
        name, changes = self.readers.get(reader, (reader, {}))
        owner = Access(
            self.results[name].folder,
            f"/r/{reader}/",
            EVERYTHING,
            lambda: [self._child(key) for key in [*self.jobs][::-1] if key[0] == name],
            partial(self.ask, name),
        )
        return replace(owner, **changes)

    def wsgi(self):
        """With the policy that the pages must work under."""
        app = dash_app()
        policy = (
            f"default-src 'self'; script-src 'self' {' '.join(app.csp_hashes())}; "
            "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"
        )

        def route(environ, start_response):
            path, prefix = environ["PATH_INFO"], BUNDLES_PREFIX
            if path.startswith("/r/"):
                environ[ACCESS_KEY] = self.access(path.split("/")[2])
                prefix = environ[ACCESS_KEY].prefix
            response = Response(status=204)
            if path.startswith(prefix):
                inner = environ | {"PATH_INFO": path[len(prefix) - 1 :]}
                response = Response.from_app(app.server, inner)
            response.headers["Content-Security-Policy"] = policy
            return response(environ, start_response)

        return SharedDataMiddleware(route, {"/static": str(files("frontend") / "static")})


class Results(dict):
    """By name, each made on first use. The fit of surfaces is cut short."""

    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        if name == "growth":
            settings = GrowthSettings(samples=400, chains=4)
            self[name] = find_growth(bumped_pair(), self.folder / name, settings)
            return self[name]
        shape, _, checked = name.partition("-")
        if shape == "solid":
            cohort, limit = demo_cohort().select([0, 1, 2, 8, 9, 10]), 8
        else:
            cohort, limit = rings(2 if shape == "flat" else 3), 1000
        out, settings = self.folder / name, FitSettings(max_iterations=limit)
        self[name] = check(cohort, out) if checked else build_atlas(cohort, out, settings)
        return self[name]


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return Results(tmp_path_factory.mktemp("results"))


@pytest.fixture
def host(results, tmp_path):
    host = Host(results, tmp_path)
    yield host
    host.worker.shutdown(cancel_futures=True)


class Caller:
    """Posts callbacks as a browser would."""

    def __init__(self, host):
        self.client = Client(host.wsgi())
        every = self.client.get("/r/flat/_dash-dependencies").json
        self.callbacks = [each for each in every if not each["clientside_function"]]

    def body(self, callback, values):
        """`values` are by component. The store `view` holds them too."""
        outputs = [each.split(".") for each in callback["output"].strip(".").split("...")]
        outputs = [{"id": name, "property": part} for name, part in outputs]
        values = values | {"view": values}
        inputs, state = (
            [each | {"value": values.get(each["id"])} for each in callback[side]]
            for side in ("inputs", "state")
        )
        return {
            "output": callback["output"],
            "outputs": outputs if callback["output"].startswith("..") else outputs[0],
            "inputs": inputs,
            "state": state,
            "changedPropIds": [],
        }

    def post(self, reader, callback, values):
        address = f"/r/{reader}/_dash-update-component"
        return self.client.post(address, json=self.body(callback, values))

    def writing(self, output):
        return next(each for each in self.callbacks if f".{output}." in f".{each['output']}.")

    def reply(self, reader, output, values=None):
        return self.post(reader, self.writing(output), values or {})

    def __call__(self, reader, output, values=None):
        name, part = output.split(".")
        return self.reply(reader, output, values).json["response"][name][part]


@pytest.fixture
def call(host):
    return Caller(host)


@pytest.fixture
def visit(host, browser):
    """Opens a result in Chromium. Any console error or request to another host fails the test."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    server = make_server("127.0.0.1", 0, host.wsgi(), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin, faults = f"http://127.0.0.1:{server.port}", []
    page = browser.new_page(viewport={"width": 1000, "height": 620})
    page.set_default_timeout(90_000)
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))

    def open_result(reader, fragment=""):
        host.access(reader)
        page.goto(f"{origin}/r/{reader}/{fragment}")
        page.wait_for_selector(".main-svg")
        return page

    yield open_result
    shown = page.locator("#fault:visible").all_text_contents()
    page.close()
    server.shutdown()
    server.server_close()
    assert faults + shown == []
