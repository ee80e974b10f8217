"""Geodesic regression, as an atlas whose momenta are held to one line: alpha_s = t_s alpha.

Shooting t alpha for a unit of time reaches the point that alpha reaches at time t. So with t_s
counted from the template's time, every fit lies on one geodesic (Fishbaugh et al., 2017).
"""

import numpy as np
from numpy.typing import NDArray

from compute.atlas.descent import Descent, Rules
from compute.atlas.lbfgs import Sample
from compute.atlas.objective import Objective, Parameters
from compute.atlas.preconditioner import KernelInverse, Preconditioner
from compute.kernels.arrays import Array


class _AlongLine(Preconditioner):
    def __init__(self, objective: Objective, times: NDArray[np.float64]) -> None:
        super().__init__(objective)
        self._line = objective.frame.array(times / np.linalg.norm(times))[:, None, None]

    def project(self, momenta: Array) -> Array:
        return self._line * (self._line * momenta).sum(axis=-3, keepdims=True)

    def __call__(self, at: Parameters, inverse: KernelInverse, gradients: Parameters) -> Parameters:
        steps = super().__call__(at, inverse, gradients)
        return steps._replace(momenta=self.project(steps.momenta))


class GeodesicDescent(Descent):
    """Gradients and steps are projected onto the line, so momenta that start on it stay there."""

    def __init__(self, objective: Objective, rules: Rules, times: NDArray[np.float64]) -> None:
        super().__init__(objective, rules)
        self.precondition: _AlongLine = _AlongLine(objective, times)

    def sample(self, x: Array, level: int, steps: int) -> Sample:
        sample = super().sample(x, level, steps)
        momenta = self.parameters(sample.gradient).momenta
        with np.errstate(all="ignore"):  # a trial step may overflow; the line search rejects it
            momenta[...] = self.precondition.project(momenta)
        return sample
