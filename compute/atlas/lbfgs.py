"""Preconditioned L-BFGS (Nocedal and Wright, 2006, chapters 3 and 7), one step at a time.

The preconditioner is the initial inverse Hessian. So the line search always sees the true gradient,
and the preconditioner may change between steps without losing the history.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.kernels.arrays import Array, namespace, to_host

MEMORY = 20
_SUFFICIENT_DECREASE, _FLATTENED, _TRIALS = 1e-4, 0.95, 12


class Sample(NamedTuple):
    """The function at x. Its value is the sum of `terms`, and infinite where it failed."""

    x: Array
    terms: NDArray[np.float64]
    gradient: Array

    @property
    def value(self) -> float:
        total = float(self.terms.sum())
        return total if math.isfinite(total) else math.inf


@dataclass(frozen=True, eq=False)
class History:
    """The last moves s and gradient changes y, oldest first, with products s_i.y_j (i <= j)."""

    moves: Array
    changes: Array
    products: NDArray[np.float64]

    @classmethod
    def empty(cls, x: Array) -> "History":
        nothing = namespace(x).zeros((0, len(x)), x.dtype)
        return cls(nothing, nothing, np.zeros((0, 0)))

    def __len__(self) -> int:
        return len(self.products)

    def after(self, before: Sample, now: Sample) -> "History":
        xp, kept = namespace(now.x), slice(int(len(self) == MEMORY), None)
        change = now.gradient - before.gradient
        moves = xp.concatenate([self.moves[kept], (now.x - before.x)[None]])
        column = to_host(moves @ change)
        if not column[-1] > 0:
            return self
        products = np.pad(self.products[kept, kept], (0, 1))
        products[:, -1] = column
        return History(moves, xp.concatenate([self.changes[kept], change[None]]), products)

    def direction(self, gradient: Array, precondition: Callable[[Array], Array]) -> Array:
        """The two-loop recursion, with each loop as one small triangular system."""
        xp = namespace(gradient)
        if not len(self):
            return -precondition(gradient[None])[0]
        first = np.linalg.solve(self.products, to_host(self.moves @ gradient))
        rest = gradient - xp.asarray(first.astype(gradient.dtype)) @ self.changes
        smooth_rest, smooth_change = precondition(xp.stack([rest, self.changes[-1]]))
        guess = smooth_rest * (float(self.products[-1, -1]) / (smooth_change @ self.changes[-1]))
        missing = self.products.diagonal() * first - to_host(self.changes @ guess)
        second = np.linalg.solve(self.products.T, missing)
        return -(guess + xp.asarray(second.astype(gradient.dtype)) @ self.moves)


def line_search(
    function: Callable[[Array], Sample], start: Sample, direction: Array, longest: float
) -> tuple[Sample | None, int]:
    """A lower point that meets the weak Wolfe conditions if one is near, and the trials it took."""
    slope, best = float(start.gradient @ direction), None
    if not slope < 0:
        return None, 0
    length, overshot = min(1.0, longest), False
    for trial in range(1, _TRIALS + 1):
        sample = function(start.x + length * direction)
        rise, new_slope = sample.value - start.value, float(sample.gradient @ direction)
        if not (rise < _SUFFICIENT_DECREASE * length * slope and math.isfinite(new_slope)):
            if best is not None:
                return best, trial
            overshot = True
            parabola = -slope * length / (2 * (rise - slope * length)) if rise >= 0 else 0.5
            length *= min(max(parabola, 0.1), 0.5)
        elif new_slope >= _FLATTENED * slope or overshot or length >= longest:
            return sample, trial
        else:
            best, length = sample, min(4 * length, longest)
    return best, _TRIALS
