"""Squared distances from deformed copies of one template object to a batch of subjects.

    landmarks   d² = sum_i |x_i - y_i|²
    currents    d² = <S,S> - 2 <S,T> + <T,T>,    <S,T> = sum_pq k(x_p, y_q) tau_p.tau_q
    varifolds   the same with (tau_p.tau_q)² / (|tau_p| |tau_q|)

Currents are from Vaillant and Glaunès (2005), varifolds from Charon and Trouvé (2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from compute.attachment.cells import cell_vectors, cell_vectors_adjoint, dot, lengths
from compute.deformation.frame import Frame
from compute.kernels import formulas
from compute.kernels.arrays import Array, namespace
from compute.kernels.order import compact_order
from compute.kernels.sums import FAR, pair_sum, self_sum, table
from compute.shapes.mesh import Kind, Mesh

Metric = Literal["landmark", "current", "varifold", "image"]


@dataclass(frozen=True)
class Attachment:
    """One object's part in the objective, d² / noise², in the data's units."""

    metric: Metric
    noise: float
    width: float | None = None
    """Landmarks and images have none."""

    def length_power(self, kind: Kind) -> int:
        """d² is a length to this power."""
        if self.metric == "image":
            return 3 if kind == "surface" else 2
        return 4 if kind == "surface" and self.metric != "landmark" else 2


class Distance(Protocol):
    def __call__(self, corners: Array) -> tuple[Array, Array]:
        """Each subject's d² in the frame's units, in float64, and its gradient in the corners."""


class LandmarkDistance:
    def __init__(self, frame: Frame, targets: Sequence[Mesh]) -> None:
        points = np.stack([target.points for target in targets])
        self._targets = frame.array(((points - frame.centre) / frame.width).swapaxes(1, 2)[:, None])

    def __call__(self, corners: Array) -> tuple[Array, Array]:
        misses = corners - self._targets
        return (misses * misses).sum(axis=(1, 2, 3), dtype=np.float64), 2 * misses


class KernelDistance:
    """Currents or varifolds. A varifold carries tau / sqrt|tau|, so its formula has no division."""

    def __init__(self, frame: Frame, targets: Sequence[Mesh], width: float, varifold: bool) -> None:
        self._varifold, self._zoom = varifold, frame.width / width
        self._formula = formulas.varifold if varifold else formulas.current
        longest = max(len(target.cells) for target in targets)
        padded = np.zeros((len(targets), 2, targets[0].dimension, longest))
        padded[:, 0] = FAR
        for slot, target in zip(padded, targets, strict=True):
            cells = target.cells[compact_order(target.centres())]
            corners = ((target.points - frame.centre) / frame.width)[cells].transpose(1, 2, 0)[None]
            slot[..., : len(cells)] = self._diracs(corners, cell_vectors(corners))[0]
        self._targets = frame.array(padded)
        own = self_sum(self._formula, self._targets, cancelling=False)
        self._target_norms = _total(self._targets[:, 1] * own[:, 0])

    def __call__(self, corners: Array) -> tuple[Array, Array]:
        vectors = cell_vectors(corners)
        diracs = self._diracs(corners, vectors)
        across = pair_sum(self._formula, diracs, self._targets, cancelling=False)
        excess = self_sum(self._formula, diracs, cancelling=False) - across
        squared = _total(diracs[:, 1] * (excess[:, 0] - across[:, 0])) + self._target_norms
        in_vectors = 2 * excess[:, 0]
        if self._varifold:
            size = lengths(vectors)
            unit = vectors / size
            in_vectors = (2 * in_vectors - dot(in_vectors, unit) * unit) / size**0.5
        in_centres = excess[:, 1:] * (-4 * self._zoom / corners.shape[1])
        return squared, cell_vectors_adjoint(corners, in_vectors) + in_centres

    def _diracs(self, corners: Array, vectors: Array) -> Array:
        weights = vectors / lengths(vectors) ** 0.5 if self._varifold else vectors
        return table(corners.sum(axis=1) * (self._zoom / corners.shape[1]), weights)


def _total(terms: Array) -> Array:
    return terms.sum(axis=(1, 2), dtype=namespace(terms).float64)


def compared_cells(template: Mesh, attachment: Attachment) -> np.ndarray:
    """The template's cells, in the order in which `distance_to` expects their corners."""
    if attachment.metric == "landmark":
        return np.arange(len(template.points))[:, None]
    return template.cells[compact_order(template.centres())]


def distance_to(targets: Sequence[Mesh], attachment: Attachment, frame: Frame) -> Distance:
    if attachment.metric == "landmark":
        return LandmarkDistance(frame, targets)
    if attachment.width is None:
        raise ValueError(f"the {attachment.metric} metric needs a width")
    return KernelDistance(frame, targets, attachment.width, attachment.metric == "varifold")
