"""Posteriors whose likelihood needs the full geodesic: the paper's exp(-S), and the calibrated one
for deformations too large for a frozen metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from compute.kernels.arrays import Array, namespace, to_host
from compute.metamorphosis.anchors import Anchors, effort, far_geodesic, find_anchors, reaches
from compute.metamorphosis.batches import in_batches
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.lattice import Floats, Landscape, Lattice, tabulate
from compute.metamorphosis.paths import Relaxed
from compute.metamorphosis.sampling import Posterior, Potential
from compute.metamorphosis.starts import Pair
from compute.progress import Observer, Progress, unobserved

PRIOR_REACH = 4.4
"""N(0, I) is cut off here along each axis, which loses 1e-5 of its mass per axis."""
_WIDEST_SPACING, _MOST_TICKS = 0.2, {2: 150, 3: 24}
_MOST_TABULATED, _FEWEST_ANCHORS, _USUAL_ANCHORS = 2000, 60, 600
_TABLE_ERROR = 1e-3

Likelihood = Callable[[Array, Array, Array], tuple[Array, Array]]
"""The potential and its gradient, from centroids, their actions and the actions' gradients."""


def plain(centroids: Array, actions: Array, gradients: Array) -> tuple[Array, Array]:
    return actions, gradients


@dataclass(frozen=True, eq=False)
class Calibrated:
    """S^(-dM/2) / det(G)^(d/2), with the geodesic's S and with G halfway."""

    pair: Pair
    metric: Metric

    def __call__(self, centroids: Array, actions: Array, gradients: Array) -> tuple[Array, Array]:
        xp, (axes, count) = namespace(centroids), self.pair.source.shape
        logs, slopes = in_batches(self._log_determinants, count**2, centroids)
        rates = count * gradients / actions[:, None, None] + slopes
        return axes / 2 * (count * xp.log(actions) + logs), axes / 2 * rates

    def _log_determinants(self, centroids: Array) -> tuple[Array, Array]:
        xp, halfway = namespace(centroids), (self.pair.source + self.pair.target) / 2
        at = Configuration(self.metric, centroids, halfway + 0 * centroids[:, 0, :, None])
        diagonal = xp.linalg.inv(at.cometric).diagonal(axis1=1, axis2=2)
        slopes = -(at.bump_slopes * diagonal[:, None, None]).sum(axis=-1)
        return xp.linalg.slogdet(at.cometric)[1], slopes


class GeodesicPosterior(NamedTuple):
    posterior: Posterior
    anchors: Anchors
    tabulated: bool
    """Whether chains read the action from the landscape instead of solving for it."""


def geodesic_posterior(
    pair: Pair,
    metric: Metric,
    centroids: int = 1,
    likelihood: Likelihood = plain,
    reach: float = PRIOR_REACH,
    observe: Observer = unobserved,
) -> GeodesicPosterior:
    """One centroid's action is tabulated, if that takes fewer solves than sampling would."""
    observe(Progress("Finding geodesics"))
    far = far_geodesic(pair, metric)
    wanted = min(_WIDEST_SPACING, metric.growth_width)
    lattice = _affordable(far, metric, wanted, reach, centroids)
    anchors = find_anchors(pair, metric, lattice, far, observe)
    observe(Progress("Mapping the action"))
    fine = centroids == 1 and lattice.spacing <= 1.5 * wanted
    table = _table(anchors, likelihood) if fine else None
    actions: Potential = table or anchors

    def potential(centroids: Array) -> tuple[Array, Array]:
        return likelihood(centroids, *actions(centroids))

    known = table or Landscape(lattice, anchors.node_actions())
    # No bump raises the action, so the one far from all landmarks stands in for a failed solve.
    bounded = namespace(known.values).minimum(known.values, anchors.actions[-1])
    landscape = Landscape(known.lattice, _at_nodes(likelihood, known.lattice.nodes, bounded))
    return GeodesicPosterior(Posterior(potential, landscape), anchors, table is not None)


def _affordable(far: Relaxed, metric: Metric, spacing: float, reach: float, k: int) -> Lattice:
    """The lattice with this spacing if it can be tabulated, else one with few enough anchors."""
    axes, most = far.paths.shape[2], np.clip(_USUAL_ANCHORS / effort(far), _FEWEST_ANCHORS, None)
    spacing = max(spacing, reach / _MOST_TICKS[axes])
    allowed = [_MOST_TABULATED] * (2 if k == 1 else 0)
    while True:
        lattice = Lattice(axes, spacing, int(np.ceil(reach / spacing - 1e-9)))
        limit = allowed.pop() if allowed else min(most, _USUAL_ANCHORS)
        if (reaches(lattice.nodes, far, metric) < 1).sum() <= limit:
            return lattice
        spacing *= 2**0.5


def _table(anchors: Anchors, likelihood: Likelihood) -> Landscape | None:
    """The action on a lattice twice as fine as the anchors', unless a solve fails."""
    xp, coarse = namespace(anchors.actions), anchors.lattice
    lattice = Lattice(coarse.axes, coarse.spacing / 2, 2 * coarse.reach)

    def columns(nodes: Floats, actions: Array) -> Floats:
        return to_host(xp.stack([_at_nodes(likelihood, nodes, actions), actions], axis=1))

    def solved(nodes: Floats) -> Floats:
        return columns(nodes, anchors(xp.asarray(nodes[:, None]), tries=2)[0])

    with np.errstate(invalid="ignore"):
        known = columns(coarse.nodes, anchors.node_actions())
        actions = tabulate(lattice, known, solved, _TABLE_ERROR)[:, 1]
    return Landscape(lattice, xp.asarray(actions)) if np.isfinite(actions).all() else None


def _at_nodes(likelihood: Likelihood, nodes: Floats, actions: Array) -> Array:
    centroids = namespace(actions).asarray(nodes[:, None])
    return likelihood(centroids, actions, 0 * centroids)[0]
