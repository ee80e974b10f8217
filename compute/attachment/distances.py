"""Squared distances from deformed copies of one template object to a batch of subjects.

    landmarks   d² = sum_i |x_i - y_i|²
    currents    d² = <S,S> - 2 <S,T> + <T,T>,    <S,T> = sum_pq k(x_p, y_q) tau_p.tau_q
    varifolds   the same with (tau_p.tau_q)² / (|tau_p| |tau_q|)

Currents are from Vaillant and Glaunès (2005), varifolds from Charon and Trouvé (2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from compute.attachment.cells import dirac, dirac_adjoint
from compute.attachment.comparisons import Comparison, Direct, Gridded, Pursued, one_by_one
from compute.attachment.costs import FEWEST_CELLS, grid_is_cheaper, may_use_grid
from compute.attachment.diracs import diracs_of
from compute.attachment.streamlines import count_streamlines, even_weights
from compute.deformation.frame import Frame
from compute.kernels.arrays import Array
from compute.kernels.order import compact_order
from compute.kernels.pointwise import each_point
from compute.kernels.threads import parallel_map
from compute.shapes.mesh import Kind, Mesh

Metric = Literal["landmark", "current", "varifold", "image"]


@dataclass(frozen=True)
class Attachment:
    """One object's part in the objective, d² / noise², in the data's units."""

    metric: Metric
    noise: float
    width: float | None = None
    """Landmarks and images have none."""
    balanced: bool = False
    """Whether these are bundles, whose streamlines are weighed to an even density."""
    compression: float | None = None
    """The share of its norm within which matching pursuit shrinks a large target."""
    weights: np.ndarray | None = field(default=None, compare=False)
    """Those of a balanced template's cells, which it keeps however it moves.

    A template without them, or a coarser one, is weighed as it lies.
    """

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
    """Currents or varifolds, by any of the ways in `comparisons`."""

    def __init__(self, compare: Comparison, factors: Array, varifold: bool) -> None:
        """`factors` are (1, 2, cell), as `dirac` takes them."""
        self._compare, self._factors, self._varifold = compare, factors, varifold

    def __call__(self, corners: Array) -> tuple[Array, Array]:
        cells = corners, self._factors
        squared, excess = self._compare(each_point(dirac, cells, self._varifold))
        return squared, each_point(dirac_adjoint, (*cells, excess), self._varifold)


def compared_cells(template: Mesh, attachment: Attachment) -> np.ndarray:
    """The template's cells, in the order in which `distance_to` expects their corners."""
    if attachment.metric == "landmark":
        return np.arange(len(template.points))[:, None]
    return template.cells[compact_order(template.centres())]


def distance_to(
    targets: Sequence[Mesh], attachment: Attachment, frame: Frame, template: Mesh
) -> Distance:
    if attachment.metric == "landmark":
        return LandmarkDistance(frame, targets)
    if attachment.width is None:
        raise ValueError(f"the {attachment.metric} metric needs a width")
    width, varifold = attachment.width, attachment.metric == "varifold"

    def table(mesh: Mesh) -> Array:
        return diracs_of(mesh, frame.centre, frame.width, width, varifold)

    tables, factors = parallel_map(table, targets), np.ones((1, 2, len(template.cells)))
    factors[0, 0] = frame.width / width
    if attachment.balanced:
        total, own = count_streamlines(template), attachment.weights
        if own is None or len(own) != len(template.cells):
            own = even_weights(template, total)
        factors[0, 1] = _gains(template, own, varifold)
        for mesh, diracs in zip(targets, tables, strict=True):
            diracs[:, 1] *= _gains(mesh, even_weights(mesh, total), varifold)
    source = table(template) if may_use_grid(frame, len(template.cells)) else None
    compare = _comparison(frame, source, tables, attachment)
    return KernelDistance(compare, frame.array(factors), varifold)


def _gains(bundle: Mesh, weights: np.ndarray, varifold: bool) -> np.ndarray:
    """What its Diracs' vectors are multiplied by, in their order."""
    weights = weights[compact_order(bundle.centres())]
    return np.sqrt(weights) if varifold else weights


def _comparison(
    frame: Frame, source: Array | None, targets: Sequence[Array], attachment: Attachment
) -> Comparison:
    """Each target has its own way, so that the others in its batch change nothing."""
    varifold, error = attachment.metric == "varifold", attachment.compression

    def shortcut(target: Array) -> Comparison | None:
        if error and target.shape[3] >= FEWEST_CELLS:
            return Pursued(frame, target, varifold, error)
        cheaper = source is not None and grid_is_cheaper(frame, source, target, varifold)
        return Gridded(frame, target, varifold) if cheaper else None

    shortcuts = list(map(shortcut, targets))
    if not any(shortcuts):
        return Direct(frame, targets, varifold)
    pairs = zip(shortcuts, targets, strict=True)
    return one_by_one([way or Direct(frame, [target], varifold) for way, target in pairs])
