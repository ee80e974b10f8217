"""The atlas objective, with its gradient from one backward pass of the adjoint.

    E = sum_s [ sum_objects d²(phi_s.X, Y_s) / noise²  +  alpha_s K(c) alpha_s ]

It is computed in the frame, where it is E divided by the squared deformation width.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compute.attachment.cells import Corners
from compute.attachment.distances import Attachment, Distance, compared_cells, distance_to
from compute.attachment.images import ImageDistance
from compute.deformation.flow import Flow
from compute.deformation.frame import Frame, Placement
from compute.deformation.shooting import (
    Scheme,
    State,
    end_of,
    squared_norm,
    start_of,
)
from compute.kernels.arrays import Array, Namespace, to_host
from compute.kernels.threads import parallel_map, thread_count
from compute.shapes.image import Image
from compute.shapes.mesh import Points, Specimen, all_points, images_of, with_points

_CPU_BATCH, _GPU_BATCH = 24_000, 4_000_000
"""Template points times subjects in one batch: what fits a core's cache, and what fills a card."""
_WORTH_A_THREAD, _WORTH_A_ROUND = 1_500, 4_000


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
    momenta: NDArray[np.float64] | None = None
    """Where the descent starts, if not at rest."""
    image_spacing: float | None = None
    """Images share the template's grid. With a spacing, they are compared on a coarser one."""

    @property
    def meshes(self) -> Specimen:
        """The template's objects that are compared by their points or cells."""
        return {name: mesh for name, mesh in self.template.items() if name not in self.images}

    @property
    def images(self) -> Mapping[str, Image]:
        return {
            name: mesh.image
            for name, mesh in self.template.items()
            if mesh.image and self.attachments[name].metric == "image"
        }

    @property
    def points(self) -> Points:
        return all_points(self.meshes) if self.meshes else self.control_points[:0]

    @property
    def size(self) -> float:
        """The points that flow, over all subjects. Eight voxels cost about as much as one."""
        voxels = sum(image.values.size for image in self.images.values())
        return len(self.targets) * (len(self.points) + len(self.control_points) + voxels / 8)


class Parameters(NamedTuple):
    """The unknowns, or a gradient in them, in the frame."""

    template: Array  # (axis, point)
    control_points: Array  # (axis, control point)
    momenta: Array  # (subject, axis, control point)
    intensities: Array  # the template's images, flat and end to end


class Evaluation(NamedTuple):
    terms: Array
    """(subject, object + 1) in float64: each object's d² / noise², then the regularity."""
    gradient: Parameters


class Part(NamedTuple):
    """One object of the template, as the objective compares it."""

    corners: Corners
    weight: float


class ImagePart(NamedTuple):
    distance: ImageDistance
    voxels: slice
    weight: float


class _Batch(NamedTuple):
    subjects: slice
    distances: list[Distance]
    images: list[Array]


def _start(parameters: Parameters, batch: _Batch) -> State:
    momenta = parameters.momenta[batch.subjects]
    return start_of(parameters.control_points, momenta, parameters.template)


class Objective:
    def __init__(self, problem: Problem, dtype: DTypeLike = np.float32, xp: Namespace = np) -> None:
        self.problem, points = problem, problem.points
        self.frame = Frame(problem.control_points.mean(axis=0), problem.width, dtype, xp)
        self.template = Placement(self.frame, points)
        self.control = Placement(self.frame, problem.control_points)
        self.parts, first = dict[str, Part](), 0
        for name, mesh in problem.meshes.items():
            cells = self.template.rank[first + compared_cells(mesh, problem.attachments[name])]
            self.parts[name] = Part(Corners(xp, cells), self._weight(name))
            first += len(mesh.points)
        self.image_parts, first, self.load = dict[str, ImagePart](), 0, len(points)
        for name, image in problem.images.items():
            distance = ImageDistance(self.frame, image, problem.image_spacing)
            voxels = slice(first, first := first + image.values.size)
            self.image_parts[name] = ImagePart(distance, voxels, self._weight(name))
            self.load += max(
                distance.lattice.nodes.shape[1], math.prod(distance.lattice.shape) // 8
            )
        self._rounds = [parallel_map(self._batch, each) for each in self._split()]
        self._batches = [batch for batches in self._rounds for batch in batches]

    @cached_property
    def rounding(self) -> float:
        """What rounding hides of the objective, where d² is a difference of large products."""
        total, template = 0.0, self.parameters().template
        for batch in self._batches:
            count = batch.subjects.stop - batch.subjects.start
            nothing = self.frame.xp.zeros((count, *template.shape), template.dtype)
            for name, norms in self._mesh_terms(batch, nothing)[0].items():
                total += float(norms.sum()) if self.problem.attachments[name].width else 0
        return 10 * float(np.finfo(template.dtype).eps) * total

    def parameters(self, momenta: NDArray[np.float64] | None = None) -> Parameters:
        """The problem's template and control points, with these momenta or with its own."""
        problem = self.problem
        momenta = problem.momenta if momenta is None else momenta
        if momenta is None:
            momenta = np.zeros((len(problem.targets), *problem.control_points.shape))
        values = [image.values.ravel() for image in problem.images.values()]
        return Parameters(
            self.template.points_in(problem.points),
            self.control.points_in(problem.control_points),
            self.control.vectors_in(momenta),
            self.frame.array(np.concatenate([np.empty(0), *values])),
        )

    def template_of(self, parameters: Parameters) -> Specimen:
        """The template in the data's units. An image keeps the outline that it started with."""
        found = dict(self.problem.template)
        if self.parts:
            found |= with_points(self.problem.meshes, self.template.points_out(parameters.template))
        for name, image in self.problem.images.items():
            values = to_host(parameters.intensities[self.image_parts[name].voxels])
            found[name] = replace(found[name], image=image.with_values(values))
        return found

    def integration_error(self, parameters: Parameters, scheme: Scheme) -> float:
        """How far the deformed templates are from the exact flow, as a share of their displacement.

        Both are root mean squares. The error is Richardson's estimate from twice the steps.
        """
        nodes = [part.distance.lattice.nodes for part in self.image_parts.values()]
        probes = self.frame.xp.concatenate([parameters.template, *nodes], axis=1)

        def squares(batch: _Batch) -> Array:
            start = _start(parameters._replace(template=probes), batch)
            ends = end_of(start, scheme).points
            finer = end_of(start, scheme._replace(steps=2 * scheme.steps)).points
            gaps = [ends - finer, finer - start.points]
            return self.frame.xp.stack([(gap * gap).sum(dtype=np.float64) for gap in gaps])

        with np.errstate(all="ignore"):
            error, displacement = to_host(sum(parallel_map(squares, self._batches)))
        share = math.sqrt(error / (displacement + 1e-6 * probes.size * len(parameters.momenta))) * (
            2 if scheme[0] == "euler" else 4 / 3
        )
        return share if math.isfinite(share) else 1.0

    def evaluate(self, parameters: Parameters, scheme: Scheme) -> Evaluation:
        xp = self.frame.xp
        shares = [
            share
            for batches in self._rounds
            for share in parallel_map(lambda b: self._evaluate(b, parameters, scheme), batches)
        ]
        if len(shares) == 1:
            return shares[0]
        points, control, momenta, values = zip(*(share.gradient for share in shares), strict=True)
        gradient = Parameters(sum(points), sum(control), xp.concatenate(momenta), sum(values))
        return Evaluation(xp.concatenate([share.terms for share in shares]), gradient)

    def _evaluate(self, batch: _Batch, parameters: Parameters, scheme: Scheme) -> Evaluation:
        xp, start = self.frame.xp, _start(parameters, batch)
        with np.errstate(all="ignore"):  # a trial step may overflow; the line search rejects it
            flow = Flow(start, scheme)
            terms, pull = self._mesh_terms(batch, flow.end.points[:, 0])
            in_end, in_values = xp.zeros_like(start.phase), xp.empty_like(parameters.intensities)
            for (name, part), targets in zip(self.image_parts.items(), batch.images, strict=True):
                values, end = parameters.intensities[part.voxels], flow.end.phase
                terms[name], in_phase, in_values[part.voxels] = (
                    part.weight * each for each in part.distance(values, end, scheme, targets)
                )
                in_end += in_phase
            phase, points = flow.pull_back(State(in_end, pull[:, None]))
            regularity, own = squared_norm(start.phase)
            phase += own
            shared = points[:, 0].sum(axis=0), phase[:, 0].sum(axis=0)
        columns = [*(terms[name] for name in self.problem.template), regularity]
        return Evaluation(xp.stack(columns, axis=1), Parameters(*shared, phase[:, 1], in_values))

    def _mesh_terms(self, batch: _Batch, deformed: Array) -> tuple[dict[str, Array], Array]:
        terms, pull = {}, self.frame.xp.zeros(deformed.shape, deformed.dtype)
        for (name, part), distance in zip(self.parts.items(), batch.distances, strict=True):
            squared, gradient = distance(part.corners.read(deformed))
            part.corners.add(part.weight * gradient, into=pull)
            terms[name] = part.weight * self.frame.xp.maximum(squared, 0)
        return terms, pull

    def _weight(self, name: str) -> float:
        attachment, kind = self.problem.attachments[name], self.problem.template[name].kind
        return self.problem.width ** (attachment.length_power(kind) - 2) / attachment.noise**2

    def _split(self) -> list[list[slice]]:
        """Even batches: few enough to hide Python's overhead, and a like number for each thread.

        One large subject that is left over gets a round to itself, in which the threads share it.
        """
        subjects, each = len(self.problem.targets), self.load + len(self.problem.control_points)
        batch, threads = (_CPU_BATCH, thread_count()) if self.frame.xp is np else (_GPU_BATCH, 1)
        threads = max(1, min(threads, subjects * each // _WORTH_A_THREAD))
        left_over = subjects > threads and subjects % threads == 1 and each >= _WORTH_A_ROUND
        even = subjects - left_over
        count = min(even, math.ceil(even * each / batch / threads) * threads)
        batches = [slice(even * i // count, even * (i + 1) // count) for i in range(count)]
        return [batches, [slice(even, subjects)]] if left_over else [batches]

    def _batch(self, subjects: slice) -> _Batch:
        targets = self.problem.targets[subjects]
        distances = [
            distance_to(
                [each[name] for each in targets],
                self.problem.attachments[name],
                self.frame,
                self.problem.template[name],
            )
            for name in self.parts
        ]
        images = [
            part.distance.targets(images_of(targets, name))
            for name, part in self.image_parts.items()
        ]
        return _Batch(subjects, distances, images)
