"""The first guess of the inverse Hessian: every unknown moves in the kernel's metric.

momenta          (K(c, c) + ridge)^-1, so that a step is a smooth velocity
template         K(x, x) / subjects: the Sobolev gradient, which keeps the mesh from folding. A
                 narrower kernel is added, or detail that the attachment sees would settle slowly
control points   1 / sum_s |alpha_s|², as moving one changes the velocity that much
intensities      the momenta's curvature over their own, so that one step length suits both
centring         moving the template along a velocity and taking it from every subject's momenta
                 leaves the fits nearly as they are, so that direction gets a longer step
"""

import numpy as np

from compute.atlas.objective import Objective, Parameters
from compute.attachment.costs import may_use_grid
from compute.kernels import formulas
from compute.kernels.arrays import Array, namespace
from compute.kernels.fields import own_field
from compute.kernels.sums import pair_sum, table

_RIDGE, _LARGEST_BLOCK = 0.03, 768
_DETAIL, _CONTROL, _CENTRING = 3.0, 0.2, 2.0
_DETAIL_WIDTH = 0.7  # in attachment widths
_IMAGE_PULL = 3.0
_GRID_STEP, _NODES_PER_POINT = 1 / 3, 8
"""A grid with no more nodes than this smooths a large template sooner than the CPU's pair sum."""


class KernelInverse:
    """(K + ridge)^-1 within compact blocks of control points, so its cost is linear in them."""

    def __init__(self, control_points: Array) -> None:
        xp, count = namespace(control_points), control_points.shape[1]
        blocks = -(-count // _LARGEST_BLOCK)
        self._spans = [slice(count * b // blocks, count * (b + 1) // blocks) for b in range(blocks)]
        self._inverses = []
        for span in self._spans:
            points = control_points[:, span]
            kernel = xp.exp(-((points[:, None] - points[..., None]) ** 2).sum(axis=0).clip(0, 30))
            kernel += _RIDGE * xp.eye(len(kernel), dtype=kernel.dtype)
            self._inverses.append(xp.linalg.inv(kernel))

    def __call__(self, vectors: Array) -> Array:
        rows = vectors.reshape(-1, vectors.shape[-1])
        parts = [rows[:, s] @ block for s, block in zip(self._spans, self._inverses, strict=True)]
        return namespace(rows).concatenate(parts, axis=1).reshape(vectors.shape)


class Preconditioner:
    """Its methods take several gradients along a first axis, and give frozen unknowns zero."""

    def __init__(self, objective: Objective) -> None:
        self._problem = problem = objective.problem
        finest = min(each.width or problem.width for each in problem.attachments.values())
        self._zoom = problem.width / (_DETAIL_WIDTH * finest)
        self._points_move = problem.move_template and bool(objective.parts)
        frame, points = objective.frame, len(problem.points)
        gridded = frame.xp is np and may_use_grid(frame, points)
        self._most_nodes = _NODES_PER_POINT * points * gridded
        self._intensity_steps = frame.xp.zeros_like(objective.parameters().intensities)
        for name, part in objective.image_parts.items() if problem.move_template else ():
            image, width = problem.images[name], problem.width
            pull = _IMAGE_PULL * image.roughness(0) / problem.control_points.size
            pull *= width ** (2 - image.dimension)
            step = (1 / part.weight + pull) / (part.distance.volume * len(problem.targets))
            self._intensity_steps[part.voxels] = step

    def apart(self, at: Parameters, gradients: Parameters) -> Parameters:
        """Each unknown by itself, with the momenta left as they are."""
        xp, (template, control, momenta, intensities) = namespace(at.momenta), gradients
        load = (at.momenta**2).sum(axis=(0, 1))
        control = control * (_CONTROL * self._problem.move_control_points)
        if self._points_move:
            pulls = template.reshape(-1, template.shape[-1])
            broad, detail = (
                own_field(at.template * zoom, pulls, _GRID_STEP, self._most_nodes)
                for zoom in (1, self._zoom)
            )
            template = (broad + _DETAIL * detail).reshape(template.shape) / len(at.momenta)
        else:
            template = xp.zeros_like(template)
        control /= load + load.mean() + 1e-12
        return Parameters(template, control, momenta, intensities * self._intensity_steps)

    def __call__(self, at: Parameters, inverse: KernelInverse, gradients: Parameters) -> Parameters:
        steps = self.apart(at, gradients)._replace(momenta=inverse(gradients.momenta))
        if not self._points_move:
            return steps
        pulls, nodes = _carrying(at.template, gradients.template), at.control_points[None, None]
        pulled = pair_sum(formulas.convolution, nodes, pulls)[:, 0]
        shift = inverse(pulled - gradients.momenta.sum(axis=1)) * (_CENTRING / len(at.momenta))
        velocity = _carrying(at.control_points, shift)
        along = pair_sum(formulas.convolution, at.template[None, None], velocity)[:, 0]
        return steps._replace(
            template=steps.template + along, momenta=steps.momenta - shift[:, None]
        )


def _carrying(points: Array, vectors: Array) -> Array:
    return table(namespace(points).broadcast_to(points, vectors.shape), vectors)
