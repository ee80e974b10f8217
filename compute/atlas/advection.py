"""The atlas objective with Deformetrica's way of warping images, for its own projects.

It does not flow the voxels backward. The inverse map Y starts as the identity and takes Euler steps
on the fixed grid, Y <- Y - h (DY) v, with DY by central differences. The template is read at Y, and
extended linearly below index 0. An optimum of one scheme is far from an optimum of the other.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from compute.atlas.objective import Evaluation, Objective, Parameters, Problem
from compute.deformation.frame import Frame
from compute.deformation.lattice import Lattice, separable
from compute.deformation.sampling import Reading
from compute.deformation.shooting import Scheme, State, carrying, rate, rate_adjoint, start_of
from compute.kernels.arrays import Array, Namespace
from compute.kernels.threads import parallel_map
from compute.shapes.image import Image
from compute.shapes.mesh import images_of

_VOXELS_AT_ONCE = 50_000
_MARGIN = 3
"""How many deformation widths the linear extension reaches."""


class Step(NamedTuple):
    state: State
    """The geodesic at the step's start, carrying the lattice's nodes."""
    velocity: Array  # (batch, axis, *shape), in voxels
    before: Array  # Y at its start, likewise
    after: Array


def _along(matrix: Array, values: Array, axis: int) -> Array:
    return (values.swapaxes(2 + axis, -1) @ matrix.T).swapaxes(2 + axis, -1)


def _extension(count: int, margin: int) -> np.ndarray:
    below = np.zeros((margin, count))
    below[:, 1] = np.arange(-margin, 0)
    below[:, 0] = 1 - below[:, 1]
    return np.concatenate([below, np.eye(count)])


class Advection:
    def __init__(self, frame: Frame, image: Image) -> None:
        shape, self._xp = image.values.shape, frame.xp
        self._lattice, self._identity = (
            Lattice(frame, image),
            frame.array(np.indices(shape, np.float64)),
        )
        self._slopes = [frame.array(np.gradient(np.eye(count))[0]) for count in shape]
        self._margin = min(math.ceil(_MARGIN * frame.width / image.spacing.min()), min(shape))
        self._extensions = [frame.array(_extension(count, self._margin)) for count in shape]

    def steps(self, phase: Array, count: int) -> list[Step]:
        places, steps = self._xp.stack([self._identity] * len(phase)), []
        for _ in range(count):
            state = carrying(phase, self._lattice.nodes)
            rates = rate(state)
            velocity = self._lattice.moves(state.plus(1, rates))
            change = sum(
                _along(slope, places, axis) * velocity[:, axis, None]
                for axis, slope in enumerate(self._slopes)
            )
            steps.append(Step(state, velocity, places, places := places - change / count))
            phase = phase + rates.phase / count
        return steps

    def read(self, template: Array, places: Array) -> Reading:
        return Reading(separable(template, self._extensions), places.swapaxes(0, 1) + self._margin)

    def distance(
        self, template: Array, phase: Array, count: int, targets: Array
    ) -> tuple[Array, Array, Array]:
        """Each subject's sum of squares, and its gradients in the first phase and the template."""
        xp, steps = self._xp, self.steps(phase, count)
        reading = self.read(template, steps[-1].after)
        misses = reading.values - targets
        extended = xp.zeros([len(each) for each in self._extensions], template.dtype)
        reading.add_in_image(2 * misses, extended)
        in_phase = self._pull_back(steps, reading.in_places(2 * misses).swapaxes(0, 1))
        squared = (misses * misses).reshape(len(misses), -1).sum(axis=1, dtype=np.float64)
        return squared, in_phase, separable(extended, [each.T for each in self._extensions])

    def _pull_back(self, steps: list[Step], in_places: Array) -> Array:
        h, in_phase = 1 / len(steps), self._xp.zeros_like(steps[0].state.phase)
        for state, velocity, places, _ in reversed(steps):
            slopes = list(enumerate(self._slopes))
            pulls = [(in_places * _along(slope, places, a)).sum(axis=1) for a, slope in slopes]
            in_nodes = self._lattice.moves_adjoint(-self._xp.stack(pulls, axis=1))
            in_phase = in_phase + h * rate_adjoint(state, State(in_phase, in_nodes)).phase
            in_places = in_places - h * sum(
                _along(slope.T, in_places * velocity[:, a, None], a) for a, slope in slopes
            )
        return in_phase


class AdvectedObjective(Objective):
    """The meshes and the regularity are an ordinary objective's. The steps must be Euler's."""

    def __init__(self, problem: Problem, dtype: DTypeLike = np.float32, xp: Namespace = np) -> None:
        super().__init__(problem, dtype, xp)
        self._rest = Objective(replace(problem, template=problem.meshes), dtype, xp)
        self._advections = {n: Advection(self.frame, each) for n, each in problem.images.items()}
        self._targets = {
            name: self.frame.array(np.stack([i.values for i in images_of(problem.targets, name)]))
            for name in problem.images
        }

    def evaluate(self, parameters: Parameters, scheme: Scheme) -> Evaluation:
        xp, problem = self.frame.xp, self.problem
        rest, gradient = self._rest.evaluate(parameters, scheme)
        terms = dict(zip(problem.meshes, rest.T, strict=False))
        in_values = xp.empty_like(parameters.intensities)
        for name, part in self.image_parts.items():
            weight = part.weight * part.distance.volume
            squared, in_phase, in_template = self._image(name, parameters, scheme.steps)
            terms[name], in_values[part.voxels] = weight * squared, weight * in_template.reshape(-1)
            gradient.control_points[...] += weight * in_phase[:, 0].sum(axis=0)
            gradient.momenta[...] += weight * in_phase[:, 1]
        columns = [*(terms[name] for name in problem.template), rest[:, -1]]
        return Evaluation(xp.stack(columns, axis=1), gradient._replace(intensities=in_values))

    def _image(self, name: str, parameters: Parameters, steps: int) -> tuple[Array, Array, Array]:
        xp, targets, advection = self.frame.xp, self._targets[name], self._advections[name]
        template = parameters.intensities[self.image_parts[name].voxels].reshape(targets.shape[1:])
        phase = start_of(parameters.control_points, parameters.momenta, parameters.template).phase
        size = max(_VOXELS_AT_ONCE // template.size, 1)

        def share(first: int) -> tuple[Array, Array, Array]:
            some = slice(first, first + size)
            with np.errstate(all="ignore"):  # a trial step may overflow; the line search rejects it
                return advection.distance(template, phase[some], steps, targets[some])

        squared, in_phase, in_template = zip(
            *parallel_map(share, range(0, len(targets), size)), strict=True
        )
        return xp.concatenate(squared), xp.concatenate(in_phase), sum(in_template)
