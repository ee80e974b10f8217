"""Ways to compare Diracs S with a fixed target T: pair by pair, on a grid, or with T compressed.

Each gives |S - T|², and for every Dirac of S the two sums of `formulas.current` or
`formulas.varifold` over S - T, from which the gradient follows.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from compute.attachment.diracs import charges_of, tensors_of
from compute.attachment.pursuit import compress
from compute.deformation.frame import Frame
from compute.kernels import formulas, grid
from compute.kernels.arrays import Array, namespace, to_host
from compute.kernels.fields import field_at
from compute.kernels.formulas import Scalar, Terms, Vectors
from compute.kernels.grid import MOST_NODES, Box
from compute.kernels.pointwise import each_point
from compute.kernels.sums import FAR, pair_sum, self_sum
from compute.kernels.threads import parallel_map

Comparison = Callable[[Array], tuple[Array, Array]]

STEP = 1 / 3
"""Between the grid's nodes, in widths. At a half, the gradient can be more than 1% off."""


class Direct:
    """Exact, for a batch of targets."""

    def __init__(self, frame: Frame, targets: Sequence[Array], varifold: bool) -> None:
        self._formula = formulas.varifold if varifold else formulas.current
        longest = max(target.shape[3] for target in targets)
        padded = np.zeros((len(targets), *targets[0].shape[1:3], longest))
        padded[:, 0] = FAR
        for slot, target in zip(padded, targets, strict=True):
            slot[..., : target.shape[3]] = target[0]
        self._targets = frame.array(padded)
        own = self_sum(self._formula, self._targets, cancelling=False)
        self._norms = _total(self._targets[:, 1] * own[:, 0])

    def __call__(self, diracs: Array) -> tuple[Array, Array]:
        across = pair_sum(self._formula, diracs, self._targets, cancelling=False)
        return _against(self._formula, diracs, across, self._norms)


class Gridded:
    """For one target. S - T is formed on the grid, so no large terms cancel in the sum."""

    def __init__(self, frame: Frame, target: Array, varifold: bool, step: float = STEP) -> None:
        self._frame, self._varifold, self._step = frame, varifold, step
        self._target = frame.array(target)
        self._box = Box.around(self._target[0, 0] / step)

    def __call__(self, diracs: Array) -> tuple[Array, Array]:
        places = diracs[0, 0] / self._step
        own = Box.around(places)
        if not (own and self._box) or (box := own.joined(self._box)).nodes > MOST_NODES:
            return self._direct(diracs)

        def spread(table: Array) -> tuple[Array, Array]:
            charges = each_point(charges_of, [table[:, 1]], self._varifold)[0]
            return grid.spread(table[0, 0] / self._step, charges, box), charges

        (residual, charges), (target, _) = parallel_map(spread, [diracs, self._target])
        residual -= target
        field = grid.convolve(residual, self._step)
        values, slopes = grid.read(field, places, charges, box)
        read = values[None], slopes[None], diracs[:, 1]
        excess = each_point(_excess, read, self._varifold, self._step)
        slabs = residual.reshape(1, len(residual), 1, -1) @ field.reshape(1, len(field), -1, 1)
        return _total(slabs[..., 0]), excess

    @cached_property
    def _direct(self) -> Direct:
        """For shapes that have strayed too far apart for one grid."""
        return Direct(self._frame, [to_host(self._target)], self._varifold)


class Pursued:
    """For one target, which matching pursuit shrinks within `error` of its norm."""

    def __init__(self, frame: Frame, target: Array, varifold: bool, error: float) -> None:
        centres, charges, _ = compress(frame.array(target), varifold, error)
        vectors = tensors_of(charges, len(centres)) if varifold else charges[None]
        self._target = frame.xp.concatenate([centres[None], vectors])[None]
        self._norm = _total((charges * field_at(centres, centres, charges))[None])
        self._own = formulas.varifold if varifold else formulas.current
        self._across = _tensor_varifold if varifold else formulas.current

    def __call__(self, diracs: Array) -> tuple[Array, Array]:
        across = pair_sum(self._across, diracs, self._target, cancelling=False)
        return _against(self._own, diracs, across, self._norm)


def one_by_one(comparisons: Sequence[Comparison]) -> Comparison:
    """A batch, from a comparison for each of its targets."""

    def compare(diracs: Array) -> tuple[Array, Array]:
        found = [each(diracs[s % len(diracs)][None]) for s, each in enumerate(comparisons)]
        squared, excess = map(namespace(diracs).concatenate, zip(*found, strict=True))
        return squared, excess

    return comparisons[0] if len(comparisons) == 1 else compare


def _against(
    formula: formulas.Formula, diracs: Array, across: Array, norms: Array
) -> tuple[Array, Array]:
    """A comparison, from the sums over the targets and their squared norms."""
    excess = self_sum(formula, diracs, cancelling=False) - across
    return _total(diracs[:, 1] * (excess[:, 0] - across[:, 0])) + norms, excess


def _excess(values: Vectors, slopes: Vectors, own: Vectors, varifold: bool, step: float) -> Terms:
    """A Dirac's two sums, from what it reads on the grid."""
    return tensors_of(values, len(own)) @ own if varifold else values, slopes * (-0.5 / step)


def _tensor_varifold(k: Scalar, offset: Vectors, row: Vectors, column: Vectors) -> Terms:
    """`formulas.varifold`, where a column carries a symmetric matrix in place of b bᵀ."""
    pulled = (column @ row[0]) * k
    return pulled, offset * (pulled @ row[0])


def _total(terms: Array) -> Array:
    return terms.sum(axis=(1, 2), dtype=np.float64)
