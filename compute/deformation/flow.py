"""A shot that is kept for its adjoint, with its points shared among the threads.

Points do not act on each other or on the geodesic, and the adjoint is linear. So each thread can
shoot its own points from start to end, and meets the others twice instead of at every sum.
"""

import numpy as np

from compute.deformation.shooting import Scheme, State, pull_back, shoot
from compute.kernels.arrays import Array, namespace
from compute.kernels.order import TILE
from compute.kernels.threads import parallel_map, thread_count

_FEWEST_POINTS, _POINTS_PER_CONTROL = 1_000, 4
"""In a share. Each repeats the sums among the control points, which must be the lesser work."""


class Flow:
    def __init__(self, start: State, scheme: Scheme) -> None:
        self._xp, count = namespace(start.phase), start.points.shape[-1]
        fewest = max(_FEWEST_POINTS, _POINTS_PER_CONTROL * start.phase.shape[-1])
        shares = thread_count() if self._xp is np and count >= fewest * thread_count() else 1
        size = -(-count // (shares * TILE)) * TILE
        self._spans = [slice(n * size, (n + 1) * size) for n in range(shares)]
        self._paths = parallel_map(
            lambda some: list(shoot(State(start.phase, start.points[..., some]), scheme)),
            self._spans,
        )
        self.end = self._joined(
            self._paths[0][-1].end.phase, [path[-1].end for path in self._paths]
        )

    def pull_back(self, cotangent: State) -> State:
        """Carry a gradient in the end back to the start."""

        def share(n: int) -> State:
            phase = self._xp.zeros_like(cotangent.phase) if n else cotangent.phase
            return pull_back(self._paths[n], State(phase, cotangent.points[..., self._spans[n]]))

        first, *others = starts = parallel_map(share, range(len(self._spans)))
        return self._joined(sum((each.phase for each in others), first.phase), starts)

    def _joined(self, phase: Array, shares: list[State]) -> State:
        points = [share.points for share in shares]
        return State(phase, self._xp.concatenate(points, axis=-1) if len(points) > 1 else points[0])
