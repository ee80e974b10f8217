"""The same numbers from device arrays."""

import numpy as np
import pytest

from compute.metamorphosis import evidence
from compute.metamorphosis.geodesic_posterior import Calibrated, geodesic_posterior
from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.matching import match, match_smoothly
from compute.metamorphosis.sampling import Sampler
from compute.metamorphosis.sites import find_sites_at_fitting_width, holding
from compute.metamorphosis.starts import Pair

METRIC = Metric(1.0, 0.5, 1.0, 0.05)
SOURCE = np.array([[-0.5, 0.5, 0.4, -0.4, 0], [-0.4, -0.5, 0.5, 0.4, 0.1]])
TARGET = SOURCE + np.array([[0.1, 0, -0.35, 0, 0.1], [0, 0.05, 0.2, 0, -0.1]])


@pytest.fixture(autouse=True)
def _cholesky_as_on_a_card(monkeypatch):
    """CuPy does not raise on a matrix that is not definite."""
    strict = np.linalg.cholesky

    def lenient(matrices):
        definite = (np.linalg.eigvalsh(matrices)[..., :1] > 0)[..., None]
        return np.where(
            definite, strict(np.where(definite, matrices, np.eye(matrices.shape[-1]))), np.nan
        )

    monkeypatch.setattr(np.linalg, "cholesky", lenient)


def matches(pair, xp):
    selective = match(pair, METRIC, xp.asarray([[0.2, 0.5]]))
    grid = selective.geodesic.on_steps(8).carry(pair.source / 2)
    return selective.action, match_smoothly(pair, 1.0).action, grid.tolist()


def calibrated_chains(pair, xp):
    frozen, found, sites, _ = find_sites_at_fitting_width(evidence.freeze(pair))
    drawn = Sampler(evidence.frozen_posterior(frozen, found, 2), "mala", 2, 2, 10).run()
    return (
        found.log_ratios,
        evidence.frozen_error(frozen, pair, xp.asarray(sites)),
        evidence.weigh(holding(frozen, sites)).log_ratios,
        drawn.samples,
    )


def geodesic_chains(pair, xp):
    found = geodesic_posterior(pair, METRIC, 1, Calibrated(pair, METRIC), reach=0.6)
    actions, gradients = found.anchors(xp.asarray([[[0.2, 0.5], [-0.3, 0.1]]]))
    return (
        Sampler(found.posterior, "mala", 1, 2, 10).run().samples,
        actions.tolist(),
        gradients.tolist(),
    )


@pytest.mark.parametrize("work", [matches, calibrated_chains, geodesic_chains])
def test_a_card_agrees_with_the_cpu(work, xp):
    on_card, on_cpu = (work(Pair(on.asarray(SOURCE), on.asarray(TARGET)), on) for on in (xp, np))
    for found, expected in zip(on_card, on_cpu, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
