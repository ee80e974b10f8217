"""The first guess of the inverse Hessian: every unknown moves in the kernel's metric.

momenta          (K(c, c) + ridge)^-1, so that a step is a smooth velocity
template         K(x, x) / subjects: the Sobolev gradient, which keeps the mesh from folding. A
                 narrower kernel is added, or detail that the attachment sees would settle slowly
control points   1 / sum_s |alpha_s|², as moving one changes the velocity that much
centring         moving the template along a velocity and taking it from every subject's momenta
                 leaves the fits nearly as they are, so that direction gets a longer step
"""

from compute.atlas.objective import Parameters, Problem
from compute.kernels import formulas
from compute.kernels.arrays import Array, namespace
from compute.kernels.sums import pair_sum, self_sum, table

_RIDGE, _LARGEST_BLOCK = 0.03, 768
_DETAIL, _CONTROL, _CENTRING = 3.0, 0.2, 2.0
_DETAIL_WIDTH = 0.7  # in attachment widths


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


def precondition(
    problem: Problem, at: Parameters, inverse: KernelInverse, gradients: Parameters
) -> Parameters:
    """`gradients` holds several along a first axis. Frozen unknowns get zero."""
    xp, subjects = namespace(at.momenta), len(at.momenta)
    template, control = xp.zeros_like(gradients.template), xp.zeros_like(gradients.control_points)
    momenta = inverse(gradients.momenta)
    if problem.move_control_points:
        load = (at.momenta**2).sum(axis=(0, 1))
        control = gradients.control_points * (_CONTROL / (load + load.mean() + 1e-12))
    if problem.move_template:
        pulls, nodes = _carrying(at.template, gradients.template), at.control_points[None, None]
        pulled = pair_sum(formulas.convolution, nodes, pulls)[:, 0]
        shift = inverse(pulled - gradients.momenta.sum(axis=1)) * (_CENTRING / subjects)
        momenta -= shift[:, None]
        velocity = _carrying(at.control_points, shift)
        template = pair_sum(formulas.convolution, at.template[None, None], velocity)[:, 0]
        finest = min(each.width or problem.width for each in problem.attachments.values())
        zoomed = at.template * (problem.width / (_DETAIL_WIDTH * finest))
        detail = self_sum(formulas.convolution, _carrying(zoomed, gradients.template))
        template += (self_sum(formulas.convolution, pulls) + _DETAIL * detail)[:, 0] / subjects
    return Parameters(template, control, momenta)


def _carrying(points: Array, vectors: Array) -> Array:
    return table(namespace(points).broadcast_to(points, vectors.shape), vectors)
