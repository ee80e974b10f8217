import json

import pytest

from compute.analyses.longitudinal import LongitudinalSettings, follow_cohort
from compute.analyses.noise import estimate_noise
from compute.analyses.trajectory import TrajectorySettings, fit_trajectory
from compute.analyses.transport import CHANGE, TransportSettings, carry_change
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from frontend.access import Disclosure
from tests.frontend.conftest import call, host, results, visit  # noqa: F401

AGES = [7.5, 15, 60]


@pytest.fixture
def owner(request, planted, tmp_path):
    """The host, with one result of the wanted kind under the name `run`."""
    served, rate = request.getfixturevalue("host"), planted.momenta(0.7)
    own = [planted.momenta(0.5) for _ in range(4)]
    specimens = [planted.marks(each + time * rate) for each in own for time in (-1, -0.3, 1)]
    table = {"age": [*map(str, AGES)] * 4, "animal": [name for name in "abcd" for _ in AGES]}
    cohort = Cohort([f"secret_{n}" for n in range(12)], specimens, table)
    pair = {"before": "secret_0", "after": "secret_2", "onto": "secret_3"}
    run, kind, more = {
        "trajectory": (fit_trajectory, TrajectorySettings, {"logarithm": True}),
        "rates": (follow_cohort, LongitudinalSettings, {}),
        "shots": (carry_change, TransportSettings, pair),
        "noise": (estimate_noise, FitSettings, {}),
    }[request.param]
    served.results = {"run": run(cohort, tmp_path / "run", kind(max_iterations=5, **more))}
    served.results["flat"] = served.results["run"]
    served.readers["link"] = "run", {"disclosure": Disclosure(), "ask": None}
    return served


def opened(request, reader, tab):
    return request.getfixturevalue("call").reply(reader, "page.children", {"address": {"tab": tab}})


@pytest.mark.parametrize(
    ("owner", "tab", "chosen"),
    [
        ("trajectory", "trajectory", {"trajectory-subject": 2}),
        ("rates", "rates", {"rates-subject": 1, "rates-where": "own"}),
    ],
    indirect=["owner"],
)
def test_only_an_owner_sees_single_subjects(request, owner, tab, chosen):
    assert "secret_" in opened(request, "run", tab).text
    assert "secret_" not in opened(request, "link", tab).text
    scene, name = request.getfixturevalue("call"), f"{tab}-scene.data"
    assert scene("run", name, chosen) != scene("run", name)
    assert scene("link", name, chosen) == scene("run", name)


@pytest.mark.parametrize("owner", ["shots"], indirect=True)
def test_a_transport_shows_each_shot_to_those_who_may_see_shapes(request, owner):
    scene = request.getfixturevalue("call")
    assert "once carried over" in opened(request, "run", "shots").text
    assert "parallel transport" in opened(request, "run", "export").text
    assert scene("run", "shots-scene.data", {"shots-shown": CHANGE}) != scene(
        "run", "shots-scene.data"
    )
    assert scene.reply("link", "shots-scene.data").status_code == 403


@pytest.mark.parametrize("owner", ["noise"], indirect=True)
def test_an_estimated_noise_has_its_tab(request, owner):
    page = json.dumps(opened(request, "link", "noise").json)
    assert "The noise has a standard deviation of" in page


@pytest.mark.browser
@pytest.mark.parametrize("owner", ["trajectory"], indirect=True)
def test_the_slider_reads_the_age(request, owner):
    page = request.getfixturevalue("visit")("run")
    page.wait_for_selector(".reading:text-is('age 60')")
    page.locator(".stage input[type=range]").fill("0.5")
    page.wait_for_selector(".reading:text-is('age 21.21')")
    page.get_by_label("Next subject").click()
    page.wait_for_selector(".reading:text-is('age 7.5')")
