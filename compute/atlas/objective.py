"""The atlas objective, with its gradient from one backward pass of the adjoint.

    E = sum_s [ sum_objects d²(phi_s.X, Y_s) / noise²  +  alpha_s K(c) alpha_s ]

It is computed in the frame, where it is E divided by the squared deformation width.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compute.attachment.cells import Corners
from compute.attachment.distances import Attachment, Distance, compared_cells, distance_to
from compute.deformation.frame import Frame, Placement
from compute.deformation.shooting import (
    Scheme,
    State,
    end_of,
    pull_back,
    shoot,
    squared_norm,
    start_of,
)
from compute.kernels.arrays import Array, Namespace, to_host
from compute.kernels.threads import parallel_map, thread_count
from compute.shapes.mesh import Points, Specimen, all_points

_CPU_BATCH, _GPU_BATCH = 12_000, 4_000_000
"""Template points times subjects in one batch: what fits a core's cache, and what fills a card."""
_WORTH_A_THREAD = 1_500


@dataclass(frozen=True, eq=False)
class Problem:
    """An atlas to find, in the data's units. A registration keeps its template fixed."""

    template: Specimen
    targets: Sequence[Specimen]
    attachments: Mapping[str, Attachment]
    control_points: Points
    width: float
    move_template: bool = True
    move_control_points: bool = True


class Parameters(NamedTuple):
    """The unknowns, or a gradient in them, in the frame."""

    template: Array  # (axis, point)
    control_points: Array  # (axis, control point)
    momenta: Array  # (subject, axis, control point)


class Evaluation(NamedTuple):
    terms: Array
    """(subject, object + 1) in float64: each object's d² / noise², then the regularity."""
    gradient: Parameters


class Part(NamedTuple):
    """One object of the template, as the objective compares it."""

    attachment: Attachment
    corners: Corners
    weight: float


class _Batch(NamedTuple):
    subjects: slice
    distances: list[Distance]


def _start(parameters: Parameters, batch: _Batch) -> State:
    template, control_points, momenta = parameters
    return start_of(control_points, momenta[batch.subjects], template)


class Objective:
    def __init__(self, problem: Problem, dtype: DTypeLike = np.float32, xp: Namespace = np) -> None:
        self.problem, points = problem, all_points(problem.template)
        self.frame = Frame(problem.control_points.mean(axis=0), problem.width, dtype, xp)
        self.template = Placement(self.frame, points)
        self.control = Placement(self.frame, problem.control_points)
        self.parts, first = list[Part](), 0
        for name, mesh in problem.template.items():
            attachment = problem.attachments[name]
            cells = self.template.rank[first + compared_cells(mesh, attachment)]
            weight = problem.width ** (attachment.length_power(mesh.kind) - 2) / attachment.noise**2
            self.parts.append(Part(attachment, Corners(xp, cells), weight))
            first += len(mesh.points)
        self._batches = parallel_map(self._batch, self._split(len(points)))

    def parameters(self, momenta: NDArray[np.float64] | None = None) -> Parameters:
        """The problem's template and control points, with these momenta or with none."""
        problem = self.problem
        if momenta is None:
            momenta = np.zeros((len(problem.targets), *problem.control_points.shape))
        return Parameters(
            self.template.points_in(all_points(problem.template)),
            self.control.points_in(problem.control_points),
            self.control.vectors_in(momenta),
        )

    def integration_error(self, parameters: Parameters, scheme: Scheme) -> float:
        """How far the deformed templates are from the exact flow, as a share of their displacement.

        Both are root mean squares. The error is Richardson's estimate from twice the steps.
        """

        def squares(batch: _Batch) -> Array:
            start = _start(parameters, batch)
            ends = end_of(start, scheme).points
            finer = end_of(start, scheme._replace(steps=2 * scheme.steps)).points
            gaps = [ends - finer, finer - start.points]
            return self.frame.xp.stack([(gap * gap).sum(dtype=np.float64) for gap in gaps])

        with np.errstate(all="ignore"):
            error, displacement = to_host(sum(parallel_map(squares, self._batches)))
        share = math.sqrt(error / (displacement + 1e-8)) * (2 if scheme[0] == "euler" else 4 / 3)
        return share if math.isfinite(share) else 1.0

    def evaluate(self, parameters: Parameters, scheme: Scheme) -> Evaluation:
        xp = self.frame.xp
        shares = parallel_map(
            lambda batch: self._evaluate(batch, parameters, scheme), self._batches
        )
        if len(shares) == 1:
            return shares[0]
        template, control_points, momenta = zip(*(share.gradient for share in shares), strict=True)
        gradient = Parameters(sum(template), sum(control_points), xp.concatenate(momenta))
        return Evaluation(xp.concatenate([share.terms for share in shares]), gradient)

    def _evaluate(self, batch: _Batch, parameters: Parameters, scheme: Scheme) -> Evaluation:
        xp, start = self.frame.xp, _start(parameters, batch)
        with np.errstate(all="ignore"):  # a trial step may overflow; the line search rejects it
            steps = list(shoot(start, scheme))
            deformed = steps[-1].end.points[:, 0]
            terms, pull = [], xp.zeros(deformed.shape, deformed.dtype)
            for part, distance in zip(self.parts, batch.distances, strict=True):
                squared, gradient = distance(part.corners.read(deformed))
                part.corners.add(part.weight * gradient, into=pull)
                terms.append(part.weight * squared)
            phase, points = pull_back(steps, State(xp.zeros_like(start.phase), pull[:, None]))
            regularity, own = squared_norm(start.phase)
            phase += own
            gradient = Parameters(points[:, 0].sum(axis=0), phase[:, 0].sum(axis=0), phase[:, 1])
        return Evaluation(xp.stack([*terms, regularity], axis=1), gradient)

    def _split(self, points: int) -> list[slice]:
        """Even batches: few enough to hide Python's overhead, and a like number for each thread."""
        subjects = len(self.problem.targets)
        size = subjects * (points + len(self.problem.control_points))
        count = -(-size // (_CPU_BATCH if self.frame.xp is np else _GPU_BATCH))
        threads = max(1, min(thread_count(), size // _WORTH_A_THREAD))
        count = min(subjects, -(-count // threads) * threads)
        return [slice(subjects * i // count, subjects * (i + 1) // count) for i in range(count)]

    def _batch(self, subjects: slice) -> _Batch:
        targets = self.problem.targets[subjects]
        distances = [
            distance_to([target[name] for target in targets], part.attachment, self.frame)
            for name, part in zip(self.problem.template, self.parts, strict=True)
        ]
        return _Batch(subjects, distances)
