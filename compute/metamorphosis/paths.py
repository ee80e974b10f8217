"""Geodesics as minima of the path energy, by damped Newton steps on many paths at once.

    S = 1/2 int qdot^T G(q)^-1 qdot dt,   by the midpoint rule on even intervals

With p = G^-1 qdot and J = d(Gp)/dq, the integrand's second variation is

    (dv - J dq)^T G^-1 (dv - J dq)  -  dq^T H_qq dq.

The first term is never negative, so damping shrinks the second. Paths are
(problem, time, axis, landmark), and centroids (problem, centroid, axis).
"""

from functools import partial
from typing import NamedTuple

from compute.kernels.arrays import Array, namespace
from compute.metamorphosis.batches import in_batches
from compute.metamorphosis.hamiltonian import Configuration, Metric
from compute.metamorphosis.tridiagonal import solve_definite

MOST_ITERATIONS = 100
_CURVATURE_KEPT = (1.0, 0.97, 0.85, 0.5, 0.0)
_MOST_HALVINGS = 12


class Relaxed(NamedTuple):
    paths: Array
    actions: Array
    """Infinite where the solve failed."""
    gradients: Array
    """In the centroids."""


class _Intervals(NamedTuple):
    at: Configuration
    inverse: Array
    momenta: Array
    actions: Array


def _intervals(metric: Metric, centroids: Array, paths: Array) -> _Intervals:
    xp, count = namespace(paths), paths.shape[1] - 1
    at = Configuration(metric, centroids[:, None], (paths[:, 1:] + paths[:, :-1]) / 2)
    velocities = (paths[:, 1:] - paths[:, :-1]) * count
    inverse = xp.linalg.inv(at.cometric)
    momenta = velocities @ inverse
    return _Intervals(at, inverse, momenta, (momenta * velocities).sum(axis=(1, 2, 3)) / count / 2)


def energies(metric: Metric, centroids: Array, paths: Array) -> Array:
    """The action of each path as it stands."""

    def measure(centroids: Array, paths: Array) -> tuple[Array]:
        return (_intervals(metric, centroids, paths).actions,)

    return in_batches(measure, paths[0].size * paths.shape[-1], centroids, paths)[0]


def node_momenta(metric: Metric, centroids: Array, paths: Array) -> Array:
    """The momenta at the paths' own times: half a step on from those of the intervals."""
    xp, here = namespace(paths), _intervals(metric, centroids, paths)
    kick = here.at.force(here.momenta) / (2 * (paths.shape[1] - 1))
    return xp.concatenate([here.momenta + kick, (here.momenta - kick)[:, -1:]], axis=1)


def relax(metric: Metric, centroids: Array, paths: Array, tolerance: float = 1e-4) -> Relaxed:
    """Descend from each path to a local minimum. No problem's answer depends on the others.

    A descent ends after an undamped step that gained less than `tolerance` of the action. Such a
    step exists only where the Hessian is definite, so none ends on a saddle.
    """
    size = paths.shape[1] * paths[0, 0].size ** 2
    return Relaxed(*in_batches(partial(_descend, metric, tolerance), size, centroids, paths))


def _descend(metric: Metric, tolerance: float, centroids: Array, paths: Array) -> Relaxed:
    xp = namespace(paths)
    answer = Relaxed(paths.copy(), xp.full(len(paths), xp.inf), xp.zeros(centroids.shape))
    open_, rungs = xp.arange(len(paths)), xp.zeros(len(paths), dtype=int)
    here = _intervals(metric, centroids, paths)
    for _ in range(MOST_ITERATIONS):
        steps, gains, rungs = _newton_steps(here, xp.maximum(rungs - 2, 0))
        done = (rungs == 0) & (gains <= tolerance * here.actions)
        paths, here, stuck = _backtrack(metric, centroids, paths, steps, here.actions)
        answer.paths[open_] = paths
        if done.any():
            gradients = here.at.centroid_gradient(here.momenta).mean(axis=1)
            answer.actions[open_[done]] = here.actions[done]
            answer.gradients[open_[done]] = gradients[done]
        going = ~(done | stuck)
        if not going.any():
            break
        if not going.all():
            open_, rungs, centroids, paths = (a[going] for a in (open_, rungs, centroids, paths))
            at = Configuration(metric, centroids[:, None], here.at.positions[going])
            here = _Intervals(at, *(part[going] for part in here[1:]))
    return answer


def _newton_steps(here: _Intervals, rungs: Array) -> tuple[Array, Array, Array]:
    """Each path's step, what it promises to gain, and the rung of damping that made it definite."""
    xp, (problems, count, axes, points) = namespace(rungs), here.momenta.shape
    kick = here.at.force(here.momenta) / (2 * count)
    downhill = (here.momenta + kick)[:, 1:] - (here.momenta - kick)[:, :-1]
    downhill = downhill.reshape(problems, count - 1, -1)
    diagonal, upper = _gauss_newton(here)
    curvature = here.at.curvature(here.momenta).reshape(problems, count, *upper.shape[2:])
    steps, rungs = xp.zeros(downhill.shape), rungs.copy()
    for rung, kept in enumerate(_CURVATURE_KEPT):
        which = xp.flatnonzero(rungs == rung)
        if len(which):
            bend = curvature[which] * (kept / (4 * count))
            blocks = diagonal[which] - bend[:, 1:] - bend[:, :-1], upper[which] - bend[:, 1:-1]
            found = solve_definite(*blocks, downhill[which])
            steps[which] = xp.nan_to_num(found)
            rungs[which] += xp.isnan(found).any(axis=(1, 2))
    gains = (steps * downhill).sum(axis=(1, 2)) / 2
    return steps.reshape(problems, count - 1, axes, points), gains, rungs


def _gauss_newton(here: _Intervals) -> tuple[Array, Array]:
    """The blocks of the Hessian's definite part, for the paths' inner times."""
    xp, (problems, count, axes, points) = namespace(here.momenta), here.momenta.shape
    size = axes * points
    half = here.at.shear(here.momenta / (2 * count)).reshape(problems, count, size, size)
    identity = xp.eye(size)
    early, late = half + identity, half - identity

    def weighted(matrix: Array) -> Array:
        by_axis = matrix.reshape(problems, count, axes, points, size)
        return ((count * here.inverse)[:, :, None] @ by_axis).reshape(matrix.shape)

    early_t, weighted_late = early.swapaxes(2, 3), weighted(late)
    diagonal = early_t[:, 1:] @ weighted(early)[:, 1:]
    diagonal += late.swapaxes(2, 3)[:, :-1] @ weighted_late[:, :-1]
    return diagonal, early_t[:, 1:-1] @ weighted_late[:, 1:-1]


def _backtrack(
    metric: Metric, centroids: Array, paths: Array, steps: Array, actions: Array
) -> tuple[Array, _Intervals, Array]:
    xp = namespace(paths)
    # No landmark moves by more than half a width, which keeps a descent near its start.
    reach = xp.abs(steps).max(axis=(1, 2, 3), keepdims=True) / (metric.width / 2)
    steps, ceiling = steps / xp.maximum(reach, 1), actions * (1 + 1e-10)
    moved = paths.copy()
    moved[:, 1:-1] += steps
    there = _intervals(metric, centroids, moved)
    worse = xp.flatnonzero(~(there.actions <= ceiling))
    if not len(worse):
        return moved, there, xp.zeros(len(paths), dtype=bool)
    for halvings in range(1, _MOST_HALVINGS):
        moved[worse, 1:-1] = paths[worse, 1:-1] + steps[worse] / 2**halvings
        worse = worse[
            ~(_intervals(metric, centroids[worse], moved[worse]).actions <= ceiling[worse])
        ]
        if not len(worse):
            break
    there = _intervals(metric, centroids, moved)
    return moved, there, ~(there.actions <= ceiling)


def doubled(paths: Array) -> Array:
    """The same paths on twice as many intervals."""
    return refined_along(paths, 1)


def refined_along(values: Array, axis: int) -> Array:
    """Add the midpoints of three or more even samples, by cubic interpolation."""
    xp = namespace(values)
    v = xp.moveaxis(values, axis, 0)
    v = xp.concatenate([3 * (v[:1] - v[1:2]) + v[2:3], v, 3 * (v[-1:] - v[-2:-1]) + v[-3:-2]])
    fine = xp.empty((2 * len(v) - 5, *v.shape[1:]))
    fine[::2], fine[1::2] = v[1:-1], (9 * (v[1:-2] + v[2:-1]) - v[:-3] - v[3:]) / 16
    return xp.ascontiguousarray(xp.moveaxis(fine, 0, axis))


def extrapolated(metric: Metric, centroids: Array, coarse: Relaxed) -> Relaxed:
    """Solve again on twice the intervals, and cancel the rule's leading error (Richardson)."""
    xp, fine = namespace(centroids), relax(metric, centroids, doubled(coarse.paths))
    solved = xp.isfinite(coarse.actions + fine.actions)
    actions = (4 * fine.actions - xp.where(solved, coarse.actions, 0)) / 3
    gradients = (4 * fine.gradients - coarse.gradients) / 3
    return Relaxed(fine.paths, xp.where(solved, actions, xp.inf), gradients)
