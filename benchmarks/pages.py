"""What each view of an atlas costs the server, in processor time and bytes.

    python -m benchmarks.pages [ATLAS_DIR ...]

Each atlas needs a column `group`. Without a folder it builds a synthetic atlas of 2,000 subjects.
A step of a slider is not listed, since it sends no request.
Each time is also given as a ratio to a request that draws nothing.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measure import best_seconds
from compute.analyses.atlas import build_atlas
from compute.analyses.catalogue import ANALYSES
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import landmarks
from frontend.access import EVERYTHING, Child
from frontend.app import ACCESS_KEY, Access, dash_app

VIEWS: dict[str, tuple[str, dict[str, Any]]] = {
    "Nothing to draw": ("modes-subject.value", {}),
    "Open Template": ("page.children", {}),
    "A subject's residuals": (
        "template-scene.data",
        {"template-subject": 1, "template-shown": "residual"},
    ),
    "Open Modes": ("modes-answer.children", {}),
    "Another mode, whole slider": ("modes-scene.data", {"mode": 2}),
    "Recolour the scores": ("modes-scores.figure", {}),
    "Group morph, whole slider": ("groups-scene.data", {}),
    "Classification": ("classify-answer.children", {}),
    "Open Export": ("page.children", {"address": {"tab": "export"}}),
}


def crowd(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    shapes = rng.normal(0, 10, (20, 3)) + rng.normal(0, 0.5, (2000, 20, 3))
    table = {"group": ["a", "b"] * 1000, "age": [str(age) for age in rng.integers(20, 80, 2000)]}
    cohort = Cohort(
        [f"subject_{n}" for n in range(2000)],
        [{"shape": landmarks(each)} for each in shapes],
        table,
    )
    return build_atlas(cohort, folder / "crowd", FitSettings(max_iterations=3)).folder


def access_to(atlas: Path, scratch: Path) -> Access:
    children = []
    for name, given in (
        ("modes", {}),
        ("compare", {"permutations": 99}),
        ("classify", {"permutations": 99}),
    ):
        analysis = ANALYSES[name]
        result = analysis.run(
            atlas, scratch / f"{atlas.name}-{name}", analysis.settings.parse(given)
        )
        children.append(Child(name, name, {}, "done", result.folder))
    return Access(atlas, "/", EVERYTHING, lambda: children)


def request_for(
    callbacks: list[dict[str, Any]], output: str, values: dict[str, Any]
) -> dict[str, Any]:
    callback = next(each for each in callbacks if f".{output}." in each["output"])
    ends = [each.split(".") for each in callback["output"].strip(".").split("...")]
    given = {
        side: [each | {"value": values.get(each["id"])} for each in callback[side]]
        for side in ("inputs", "state")
    }
    outputs = [{"id": name, "property": part} for name, part in ends]
    return {"output": callback["output"], "outputs": outputs, "changedPropIds": [], **given}


def measure(access: Access) -> None:
    client = dash_app().server.test_client()
    client.environ_base[ACCESS_KEY] = access
    callbacks, idle = client.get("/_dash-dependencies").get_json(), 0.0
    print(f"\n{access.result.name}")
    for title, (output, values) in VIEWS.items():
        post = partial(
            client.post, "/_dash-update-component", json=request_for(callbacks, output, values)
        )
        reply = post()
        if output.split(".")[0] not in reply.get_json()["response"]:
            raise RuntimeError(f"{title}: {reply.text}")
        seconds = best_seconds(post, budget=0.3)
        idle = idle or seconds
        cost = f"{1000 * seconds:7.1f} ms{seconds / idle:7.1f}×{len(reply.data) / 1000:8.0f} kB"
        print(f"  {title:28}{cost}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for atlas in [*map(Path, sys.argv[1:])] or [crowd(Path(scratch))]:
            measure(access_to(atlas, Path(scratch)))
