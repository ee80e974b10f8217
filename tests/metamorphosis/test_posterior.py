import numpy as np
import pytest

from compute.metamorphosis.diagnostics import effective_samples
from compute.metamorphosis.lattice import log_sum_exp
from compute.metamorphosis.sampling import Posterior, Sampler


def statistics(samples, actions):
    """The oracle's, of (..., 1, 2) samples."""
    places = samples.reshape(-1, 2)
    radii = np.linalg.norm(places, axis=1)
    return {
        "mean": places.mean(axis=0),
        "second_moment": (places**2).mean(axis=0),
        "mean_S": actions.mean(),
        "mass_radius_below_0_5": (radii < 0.5).mean(),
        "mass_radius_below_1": (radii < 1).mean(),
    }


def outside_tolerance(found, case):
    chain = case.expected["pcn_5000"]
    return [
        name
        for name, value in found.items()
        if (abs(value - np.array(chain[name]["mean"])) > 4 * np.array(chain[name]["sd"])).any()
    ]


def test_the_landscape_and_its_quadrature_meet_the_oracle(case, shared):
    stored = np.load(shared / "oracles/metamorphosis/landscapes.npz")[f"{case.name}_S"][::4, ::4]
    nodes = case.anchors.node_actions().reshape(case.anchors.lattice.shape)[10:-10, 10:-10]
    assert (abs(nodes / stored - 1) < 1e-4).mean() > 0.98
    assert (nodes / stored).min() > 1 - 1e-4
    landscape, expected = case.posterior.landscape, case.expected["posterior"]
    weights, places = landscape.weights(), landscape.lattice.nodes
    mean, covariance = weights @ places, np.cov(places.T, aweights=weights, bias=True)
    log_evidence = log_sum_exp(landscape.lattice.log_prior - landscape.values, 0)
    assert case.tabulated
    assert mean == pytest.approx(expected["mean"], abs=3e-3)
    assert covariance == pytest.approx(np.array(expected["cov"]), abs=3e-3)
    assert log_evidence == pytest.approx(expected["log_Z"], abs=3e-3)


@pytest.mark.parametrize("method", ["mala", "pcn"])
def test_every_sampler_meets_the_oracle(case, method):
    drawn = Sampler(case.posterior, method, 1, 8, 625).run()
    assert not outside_tolerance(statistics(drawn.samples, drawn.potentials), case)
    assert drawn.failed == 0


def test_the_paper_s_chain_accepts_and_mixes_as_the_oracle_s(squeezed):
    drawn = Sampler(squeezed.posterior, "pcn", 1, 1, 5000, fixed_step=0.2).run()
    effective = [effective_samples(drawn.samples[:, :, 0, axis]) for axis in (0, 1)]
    found = statistics(drawn.samples, drawn.potentials)
    found |= {"acceptance": drawn.acceptance, "ess": effective}
    assert not outside_tolerance(found, squeezed)


def test_the_printed_sign_fails(case):
    def printed(centroids):
        return tuple(-part for part in case.posterior.potential(centroids))

    drawn = Sampler(Posterior(printed, case.posterior.landscape), "pcn", 1, 8, 625).run()
    failures = outside_tolerance(statistics(drawn.samples, -drawn.potentials), case)
    assert {"second_moment", "mean_S", "mass_radius_below_1"} <= set(failures)


def test_the_action_of_two_centroids_depends_on_them_alone(squeezed):
    centroids = 0.5 * np.random.default_rng(0).normal(size=(6, 2, 2))
    actions, gradients = squeezed.anchors(centroids)
    assert [squeezed.anchors(each[None])[0][0] for each in centroids] == pytest.approx(
        actions, 1e-9
    )
    swapped, mirrored = squeezed.anchors(centroids[:, ::-1])
    assert swapped == pytest.approx(actions, rel=1e-9)
    assert mirrored[:, ::-1] == pytest.approx(gradients, abs=1e-8)
    step = 1e-4 * np.random.default_rng(1).normal(size=centroids.shape)
    change = (squeezed.anchors(centroids + step)[0] - squeezed.anchors(centroids - step)[0]) / 2
    assert change == pytest.approx((gradients * step).sum(axis=(1, 2)), rel=0.02, abs=2e-6)
