"""Markov chains for the centroids, all in one batch. The target is exp(-U(h)) N(h; 0, I).

    pCN        h' = rho h + beta xi,    rho = sqrt(1 - beta^2)
    Langevin   h' = rho h - (1 - rho) grad U(h) + beta xi

Both keep the prior as it is, so pCN accepts with probability min(1, exp(U(h) - U(h'))). The paper's
Algorithm 1 prints the opposite sign. Between Langevin steps, one centroid jumps to a place drawn
from the landscape, which carries a chain between modes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from compute.checkpoints import in_parts
from compute.kernels.arrays import Array, namespace, to_host
from compute.metamorphosis.lattice import Floats, Landscape
from compute.progress import Observer, Status, drive, unobserved

Potential = Callable[[Array], tuple[Array, Array]]
"""U and its gradient at (chain, centroid, axis). U is not finite where a solve failed."""
Method = Literal["mala", "pcn"]

_BEST_ACCEPTANCE = {"mala": 0.55, "pcn": 0.35}
_RECORDS = ("draws", "drawn_potentials", "accepted")
_FIRST_STEP, _LONGEST_DRIFT = 0.2, 2.0


class Posterior(NamedTuple):
    potential: Potential
    landscape: Landscape
    """For one centroid. Its lattice bounds the prior."""


class Point(NamedTuple):
    centroids: Array
    potentials: Array
    gradients: Array


class Chains(NamedTuple):
    """A state holds all that the next step needs: its random numbers come from the iteration."""

    centroids: Array
    potentials: Array
    gradients: Array
    iteration: int
    step: float
    failed: int
    chances: Floats
    """The running sum, over the lattice's nodes, of the chance that a jump lands there."""
    draws: Floats  # (iteration, chain, centroid, axis), with the warm-up
    drawn_potentials: Floats
    accepted: Floats


class Drawn(NamedTuple):
    """Chains after their warm-up."""

    samples: Floats  # (chain, draw, centroid, axis)
    potentials: Floats
    step: float
    acceptance: float
    jump_acceptance: float | None
    failed: int
    """Solves that failed, in the warm-up too. Each was a rejected proposal."""


@dataclass(frozen=True, eq=False)
class Sampler:
    posterior: Posterior
    method: Method
    centroids: int
    chains: int
    draws: int
    """Kept, for each chain."""
    seed: int = 0
    fixed_step: float | None = None
    """beta. By default it is tuned during the warm-up."""
    first_chain: int = 0

    @property
    def warm_up(self) -> int:
        return min(max(100, self.draws // 5), 1000)

    def run(self, observe: Observer = unobserved, batch: int | None = None) -> Drawn:
        """Each batch of chains tunes its own step, so that another worker can take it."""
        firsts = range(0, self.chains, batch or self.chains)

        def part(number: int) -> dict[str, Array]:
            first, count = firsts[number], min(firsts.step, self.chains - firsts[number])
            stage = f"Sampling, batch {number + 1} of {len(firsts)}" if firsts[1:] else "Sampling"
            end = drive(replace(self, chains=count, first_chain=first), stage, observe).state
            return {name: np.asarray(getattr(end, name)) for name in ("step", "failed", *_RECORDS)}

        ends = in_parts(len(firsts), part)
        draws, potentials, accepted = (
            np.concatenate([end[name][self.warm_up :].swapaxes(0, 1) for end in ends])
            for name in _RECORDS
        )
        jumps = self._jumps(self.warm_up + np.arange(self.draws))
        walked = float(accepted[:, ~jumps].mean())
        jumped = float(accepted[:, jumps].mean()) if jumps.any() else None
        step = float(np.mean([end["step"] for end in ends]))
        return Drawn(draws, potentials, step, walked, jumped, sum(int(e["failed"]) for e in ends))

    def start(self) -> Chains:
        count, places = self.warm_up + self.draws, (self.chains, self.centroids)
        chances = self._first_chances()
        point, failed = self._measured(self._anywhere(chances, self._random(0), places))
        draws = np.zeros((count, *point.centroids.shape))
        records = draws, np.zeros(draws.shape[:2]), np.zeros(draws.shape[:2], bool)
        return Chains(*point, 0, self.fixed_step or _FIRST_STEP, failed, chances, *records)

    def step(self, state: Chains) -> Chains:
        xp, now, here = namespace(state.centroids), state.iteration, Point(*state[:3])
        stranded = now < self.warm_up and not xp.isfinite(here.potentials).all()
        random, jumping = self._random(now + 1), stranded or self._jumps(now)
        there, failed, correction = (self._jump if jumping else self._walk)(here, state, random)
        with np.errstate(invalid="ignore"):
            log_odds = here.potentials - there.potentials + correction
        taken = log_odds > xp.asarray(np.log(random.random(self.chains)))
        point = Point(
            *(xp.where(taken, new.T, old.T).T for new, old in zip(there, here, strict=True))
        )
        state.draws[now] = to_host(point.centroids)
        state.drawn_potentials[now] = to_host(point.potentials)
        state.accepted[now] = to_host(taken)
        step = state.step if jumping else self._tuned(state.step, state.accepted[now].mean(), now)
        chances = self._learnt_chances(state) if now + 1 == self.warm_up else state.chances
        return Chains(*point, now + 1, step, state.failed + failed, chances, *state[-3:])

    def status(self, state: Chains) -> Status:
        solved = [each for each in state.potentials.tolist() if np.isfinite(each)]
        mean = sum(solved) / max(1, len(solved))
        return Status(state.iteration, mean, len(state.draws) - state.iteration)

    def _jumps(self, iteration: Array) -> Array:
        return (iteration % 2 == 1) & (self.method == "mala")

    def _random(self, iteration: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.first_chain, iteration])

    def _tuned(self, step: float, accepted: float, iteration: int) -> float:
        if self.fixed_step or iteration >= self.warm_up:
            return step
        gain = 2 / (iteration + 4) ** 0.5
        return min(1.0, step * float(np.exp(gain * (accepted - _BEST_ACCEPTANCE[self.method]))))

    def _measured(self, centroids: Array) -> tuple[Point, int]:
        """U is infinite outside the prior and where a solve failed. The latter are counted."""
        xp, inside = namespace(centroids), self.posterior.landscape.lattice.holds(centroids).all(1)
        potentials, gradients = self.posterior.potential(centroids)
        sound = inside & xp.isfinite(potentials)
        gradients = xp.where(sound[:, None, None], gradients, 0)
        point = Point(centroids, xp.where(sound, potentials, xp.inf), gradients)
        return point, int((inside & ~sound).sum())

    def _walk(
        self, here: Point, state: Chains, random: np.random.Generator
    ) -> tuple[Point, int, Array]:
        """A proposal, its failures, and the log ratio of all but the likelihoods."""
        xp, beta, rho = namespace(here.centroids), state.step, (1 - state.step**2) ** 0.5
        noise = xp.asarray(random.normal(size=here.centroids.shape))
        if self.method == "pcn":
            return *self._measured(rho * here.centroids + beta * noise), 0

        def aim(point: Point) -> Array:
            drift = (1 - rho) * point.gradients
            length = (drift * drift).sum(axis=2, keepdims=True) ** 0.5 / (_LONGEST_DRIFT * beta)
            return rho * point.centroids - drift / xp.maximum(length, 1)

        there, failed = self._measured(aim(here) + beta * noise)
        back = (here.centroids - aim(there)) / beta
        forward = _squares(noise) + _squares(here.centroids)
        return there, failed, (forward - _squares(back) - _squares(there.centroids)) / 2

    def _jump(
        self, here: Point, state: Chains, random: np.random.Generator
    ) -> tuple[Point, int, Array]:
        xp, lattice = namespace(here.centroids), self.posterior.landscape.lattice
        which = np.arange(self.chains), random.integers(self.centroids, size=self.chains)
        centroids = here.centroids.copy()
        centroids[which] = self._anywhere(state.chances, random, (self.chains,))

        def log_density_over_prior(centroids: Array) -> Array:
            nodes = to_host(lattice.nearest(centroids[which]))
            chances = state.chances[nodes + 1] - state.chances[nodes]
            with np.errstate(divide="ignore"):
                return xp.asarray(np.log(chances)) + _squares(centroids) / 2

        old, new = map(log_density_over_prior, (here.centroids, centroids))
        return *self._measured(centroids), old - new

    def _anywhere(
        self, chances: Floats, random: np.random.Generator, shape: tuple[int, ...]
    ) -> Array:
        """Places drawn evenly within a node's cell, the node by its chance."""
        lattice, values = self.posterior.landscape.lattice, self.posterior.landscape.values
        nodes = np.searchsorted(chances, random.random(shape) * chances[-1], side="right") - 1
        within = random.uniform(-0.5, 0.5, (*shape, lattice.axes)) * lattice.spacing
        return namespace(values).asarray(lattice.nodes[nodes] + within)

    def _first_chances(self) -> Floats:
        """The posterior of one centroid, mixed with the prior and with every place that gains."""
        landscape = self.posterior.landscape
        prior, values = np.exp(landscape.lattice.log_prior), to_host(landscape.values)
        gains = prior * (np.maximum(np.median(values) - values, 0) + 1e-9)
        share = 0.8 if self.centroids == 1 else 0.4
        rest = (1 - share) * (prior + gains / gains.sum()) / 2
        return np.r_[0, np.cumsum(share * to_host(landscape.weights()) + rest)]

    def _learnt_chances(self, state: Chains) -> Floats:
        """Several centroids also go where one would not, so add where the warm-up took them."""
        if self.centroids == 1:
            return state.chances
        visited = state.draws[self.warm_up // 2 : self.warm_up]
        nodes = self.posterior.landscape.lattice.nearest(visited).ravel()
        counts = np.bincount(nodes + 1, minlength=len(state.chances))
        return (state.chances + np.cumsum(counts) / len(nodes)) / 2


def _squares(centroids: Array) -> Array:
    return (centroids * centroids).sum(axis=(1, 2))
