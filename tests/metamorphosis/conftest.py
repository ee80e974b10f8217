import json
from functools import cache

import pytest

from compute.metamorphosis.examples import AS_COMPUTED, PRINTED, criss_cross, squeeze
from compute.metamorphosis.geodesic_posterior import geodesic_posterior
from tests.gpu.devices import card, stand_in, xp  # noqa: F401

PAIRS = {"criss_cross": criss_cross(), "squeeze": squeeze()}
METRICS = {"paper": PRINTED, "code": AS_COMPUTED}


@pytest.fixture(scope="session")
def oracle(shared):
    return json.loads((shared / "oracles/metamorphosis/examples.json").read_text())["examples"]


@pytest.fixture(scope="session")
def outlines(shared):
    return json.loads((shared / "oracles/metamorphosis/outlines.json").read_text())["cases"]


class Case:
    """One of the paper's examples in one convention, with the oracle's numbers for it."""

    def __init__(self, example, convention, oracle):
        self.name, self.expected = f"{example}_{convention}", oracle[example][convention]
        self.pair, self.metric = PAIRS[example], METRICS[convention]
        self.posterior, self.anchors, self.tabulated = _solved(example, convention)


@cache
def _solved(example, convention):
    return geodesic_posterior(PAIRS[example], METRICS[convention])


@pytest.fixture(params=[(e, c) for e in PAIRS for c in METRICS], ids="-".join)
def case(request, oracle):
    return Case(*request.param, oracle)


@pytest.fixture
def squeezed(oracle):
    return Case("squeeze", "code", oracle)
