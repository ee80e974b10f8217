"""Small real results, and a host that mounts the Dash app as the web app does."""

import threading
from importlib.resources import files

import numpy as np
import pytest
from werkzeug import Response
from werkzeug.middleware.shared_data import SharedDataMiddleware
from werkzeug.serving import make_server
from werkzeug.test import Client

from compute.analyses.atlas import build_atlas
from compute.analyses.check import check
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, landmarks
from compute.shapes.synthetic import demo_cohort
from frontend.app import ACCESS_KEY, BUNDLES_PREFIX, Access, dash_app

NAMES = ["<b>x</b>", "=1+1", '<a href="/elsewhere">Émile</a>', "plain"]


def wavy_ring(count, rng, dimension):
    """A closed curve with no symmetry, and landmarks inside it."""
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = 10 + 2 * np.cos(2 * angle) + np.sin(3 * angle) + rng.normal(0, 0.6) * np.cos(4 * angle)
    points = np.column_stack(
        [radius * np.cos(angle), radius * np.sin(angle), np.sin(angle + 1) ** 3]
    )
    points = points[:, :dimension] + rng.normal(0, 3, dimension)
    ring = np.column_stack([np.arange(count), np.roll(np.arange(count), -1)])
    inner = (points[:: count // 5] + points.mean(axis=0)) / 2
    return {"<i>ring</i>": Mesh(points, ring), "marks": landmarks(inner)}


def rings(dimension):
    rng = np.random.default_rng(0)
    return Cohort(NAMES, [wavy_ring(60, rng, dimension) for _ in NAMES])


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """By name. The fit of surfaces is cut short, so it has not converged."""
    folder = tmp_path_factory.mktemp("results")
    surfaces = Cohort(NAMES, demo_cohort().select([0, 1, 8, 9]).specimens)
    found = {}
    for name, cohort, limit in (
        ("flat", rings(2), 1000),
        ("wire", rings(3), 1000),
        ("solid", surfaces, 8),
    ):
        found[name] = build_atlas(cohort, folder / name, FitSettings(max_iterations=limit))
        found[f"{name}-check"] = check(cohort, folder / f"{name}-check")
    return found


def mount(results):
    """Each result under /r/NAME/, with the policy that the pages must work under."""
    app = dash_app()
    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(app.csp_hashes())}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"
    )

    def route(environ, start_response):
        path, prefix = environ["PATH_INFO"], BUNDLES_PREFIX
        if path.startswith("/r/"):
            name = path.split("/")[2]
            prefix = f"/r/{name}/"
            environ[ACCESS_KEY] = Access(results[name].folder, prefix)
        response = Response(status=204)
        if path.startswith(prefix):
            response = Response.from_app(
                app.server, environ | {"PATH_INFO": path[len(prefix) - 1 :]}
            )
        response.headers["Content-Security-Policy"] = policy
        return response(environ, start_response)

    return SharedDataMiddleware(route, {"/static": str(files("frontend") / "static")})


@pytest.fixture
def call(results):
    """Posts the callback that writes `output`, with its inputs in order, as a browser would."""
    client = Client(mount(results))
    callbacks = client.get("/r/flat/_dash-dependencies").json

    def post(prefix, output, *values):
        callback = next(each for each in callbacks if f".{output}." in each["output"])
        outputs = [each.split(".") for each in callback["output"].strip(".").split("...")]
        inputs = zip(callback["inputs"], values, strict=True)
        body = {
            "output": callback["output"],
            "outputs": [{"id": name, "property": part} for name, part in outputs],
            "inputs": [each | {"value": value} for each, value in inputs],
            "changedPropIds": [],
        }
        return client.post(f"{prefix}_dash-update-component", json=body)

    return post


@pytest.fixture
def visit(results, browser):
    """Opens a result in Chromium. Any console error or request to another host fails the test."""
    server = make_server("127.0.0.1", 0, mount(results), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin, faults = f"http://127.0.0.1:{server.port}", []
    page = browser.new_page(viewport={"width": 1000, "height": 620})
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))

    def open_result(name):
        page.goto(f"{origin}/r/{name}/")
        page.wait_for_selector(".plot .main-svg")
        return page

    yield open_result
    page.close()
    server.shutdown()
    server.server_close()
    assert faults == []
