"""The paper's method under jax.jit: CPU seconds for each sample. growth.py runs this.

Each proposal of pCN is shot with 100 Euler steps, and L-BFGS-B minimises the mean squared miss from
p_i = (0.1, 0). It needs only JAX and SciPy, and reads its problem as JSON from standard input.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

STEPS, BETA, ALLOWED_MISS = 100, 0.2, 0.1

jax.config.update("jax_enable_x64", True)
problem = json.load(sys.stdin)
source, target = (jnp.array(problem[end]) for end in ("source", "target"))
width, growth_width, amplitude, floor = problem["metric"]


def hamiltonian(q: jax.Array, p: jax.Array, centroids: jax.Array) -> jax.Array:
    kernel = jnp.exp(-((q[:, None] - q) ** 2).sum(axis=2) / width**2)
    bumps = jnp.exp(-((q[:, None] - centroids) ** 2).sum(axis=2) / growth_width**2)
    nu = floor + amplitude * bumps.sum(axis=1)
    return ((kernel + jnp.diag(nu)) * (p @ p.T)).sum() / 2


@jax.jit
@jax.value_and_grad
def miss(momenta: jax.Array, centroids: jax.Array) -> jax.Array:
    def euler(phase: tuple, _: None) -> tuple:
        force, velocity = jax.grad(hamiltonian, (0, 1))(*phase, centroids)
        return (phase[0] + velocity / STEPS, phase[1] - force / STEPS), None

    (end, _), _ = jax.lax.scan(euler, (source, momenta.reshape(source.shape)), length=STEPS)
    return ((end - target) ** 2).sum() / len(target)


energy = jax.jit(hamiltonian)


def action(centroids: np.ndarray) -> float:
    def objective(momenta: np.ndarray) -> tuple:
        return tuple(map(np.asarray, miss(momenta, centroids)))

    found = minimize(objective, np.tile([0.1, 0], len(source)), jac=True, method="L-BFGS-B")
    reached = found.fun * len(target) < ALLOWED_MISS**2
    return float(energy(source, found.x.reshape(source.shape), centroids)) if reached else np.inf


random = np.random.default_rng(0)
state = 0.5 * random.normal(size=(problem["centroids"], 2))
current, began = action(state), time.process_time()  # compiling is not counted
for _ in range(problem["samples"]):
    proposal = (1 - BETA**2) ** 0.5 * state + BETA * random.normal(size=state.shape)
    if (proposed := action(proposal)) < current - np.log(random.random()):
        state, current = proposal, proposed
print((time.process_time() - began) / problem["samples"])
