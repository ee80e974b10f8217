"""Gaussian sums on a grid: spread by cubic B-splines, convolve, and read back.

    k(x, y) ≈ sum_mn B(x/step - m) g_(m-n) B(y/step - n)

The taps g undo the blur of both splines. Nodes lie at whole multiples of the step, so the sum is
one smooth function of the points whichever box holds them, and `read` differentiates it exactly.
Places are (axis, point) in steps, charges (channel, point), and a grid is (*nodes, channel).
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.kernels.arrays import Array, Namespace, add_at, namespace, to_host
from compute.kernels.threads import parallel_map, thread_count

MOST_NODES = 8_000_000
"""Callers sum pair by pair where a box would be larger."""
_REACH = 3.3
"""Of the taps, in widths. The next would be 2e-7 of the first."""
_LONGEST_BY_MATRIX = 128
"""Along an axis of so few nodes, a matrix product makes the same convolution sooner than an FFT."""
_WORTH_A_THREAD = 80_000
"""Numbers in a pass. A point that is read costs as much as forty."""
_FARTHEST = 2**22
"""Beyond this many steps float32 cannot place a point between two nodes."""


def spline(t: Any, one: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The weights of the four nodes around a point `t` past the second, and their slopes."""
    s, half = one - t, one / (one + one)
    third = one / (one + one + one)
    early, late = half * s * s, half * t * t
    first, last = third * early * s, third * late * t
    inner = third + third
    weights = first, inner - t * t + late * t, inner - s * s + early * s, last
    return weights, (-early, late - t - t + t * t, s + s - early - s * s, late)


class Box(NamedTuple):
    """The nodes from `low` up to, but without, `high`."""

    low: tuple[int, ...]
    high: tuple[int, ...]

    @classmethod
    def around(cls, places: Array) -> "Box | None":
        """The nodes that these places touch. None if one of them is out of all range."""
        ends = to_host(namespace(places).stack([places.min(axis=1), places.max(axis=1)]))
        if not (abs(ends) < _FARTHEST).all():
            return None
        low, high = np.floor(ends).astype(int)
        return cls(tuple((low - 1).tolist()), tuple((high + 3).tolist()))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(high - low for low, high in zip(*self, strict=True))

    def joined(self, other: "Box") -> "Box":
        return Box(tuple(map(min, self.low, other.low)), tuple(map(max, self.high, other.high)))

    @property
    def nodes(self) -> int:
        return math.prod(self.shape)


def spread(places: Array, charges: Array, box: Box) -> Array:
    """The box must hold `Box.around(places)`, here and in `read`."""
    xp = namespace(places)
    grid = xp.zeros((*box.shape, len(charges)), charges.dtype)
    if xp is np and len(places) == 3:
        from compute.kernels import grid_cpu

        grid_cpu.spread(*_compiled_arguments(places, charges, box), grid)
    else:
        for slots, weights, _ in _stencil(places, box, len(charges)):
            shares = weights[:, None] * charges
            add_at(grid.reshape(-1), slots.reshape(-1), shares.reshape(-1))
    return grid


def read(grid: Array, places: Array, charges: Array, box: Box) -> tuple[Array, Array]:
    """The grid's values at the places, and the gradient of `values . charges` in the places."""
    xp = namespace(places)
    values, gradient = xp.zeros(charges.shape, charges.dtype), xp.zeros(places.shape, places.dtype)
    if xp is np and len(places) == 3:
        from compute.kernels import grid_cpu

        arguments = *_compiled_arguments(places, charges, box), grid, values, gradient
        _shared(partial(grid_cpu.read, *arguments), places.shape[1], 40 * places.shape[1])
    else:
        flat = grid.reshape(-1)
        for slots, weights, slopes in _stencil(places, box, len(charges)):
            near = flat.take(slots)
            values += (weights[:, None] * near).sum(axis=0)
            gradient += (slopes * (near * charges).sum(axis=1)).sum(axis=1)
    return values, gradient


def convolve(grid: Array, step: float) -> Array:
    """With the taps for this step, in widths. The Gaussian is a product, so axis by axis."""
    xp, shape = namespace(grid), grid.shape
    if xp is np and len(shape) == 4:
        return _by_taps(grid, _taps(step).astype(grid.dtype))
    for count in shape[:-1]:  # each pass moves its axis from first to last
        along = _by_fft if count > _LONGEST_BY_MATRIX else _by_matrix
        grid = along(grid.reshape(count, -1).T, step)
    return xp.ascontiguousarray(grid.reshape(shape[-1], -1).T).reshape(shape)


def _by_taps(grid: Array, taps: Array) -> Array:
    from compute.kernels import grid_cpu

    taps = np.append(taps, np.zeros(-(len(taps) - 1) % grid_cpu.TAPS_AT_ONCE, taps.dtype))
    reach, out = len(taps) - 1, np.empty_like(grid)
    padded = np.empty((len(grid) + 2 * reach, *grid.shape[1:]), grid.dtype)
    padded[:reach] = padded[-reach:] = 0
    _shared(partial(grid_cpu.blur_slabs, grid, taps, padded[reach:]), len(grid), grid.size)
    _shared(partial(grid_cpu.blur_across, padded, taps, out), len(grid), grid.size)
    return out


def _shared(work: Callable[[int, int], None], count: int, size: int) -> None:
    """`work(start, stop)` over `range(count)`, in as many threads as its size is worth."""
    parts = max(1, min(thread_count(), size // _WORTH_A_THREAD))
    parallel_map(
        lambda part: work(count * part // parts, count * (part + 1) // parts), range(parts)
    )


def _by_fft(lines: Array, step: float) -> Array:
    from scipy.fft import next_fast_len

    xp, count, taps = namespace(lines), lines.shape[1], _taps(step)
    length = next_fast_len(count + len(taps), True)
    gains = 2 * np.fft.rfft(taps, length).real - taps[0]
    spectrum = xp.fft.rfft(lines, length) * xp.asarray(gains.astype(lines.dtype))
    return xp.fft.irfft(spectrum, length)[:, :count]


def _by_matrix(lines: Array, step: float) -> Array:
    count = lines.shape[1]
    return lines @ _band(namespace(lines), step, lines.dtype)[:count, :count]


@cache
def _taps(step: float) -> NDArray[np.float64]:
    """g_0, g_1, ...: the least-squares choice over all places (Hockney and Eastwood, 1988)."""
    reach = math.ceil(_REACH / step)
    turns = np.fft.rfftfreq(16 * reach) + np.arange(-4, 5)[:, None]
    gaussian = math.sqrt(math.pi) / step * np.exp(-((math.pi * turns / step) ** 2))
    blur = np.sinc(turns) ** 8
    return np.fft.irfft((gaussian * blur).sum(axis=0) / blur.sum(axis=0) ** 2)[: reach + 1]


@cache
def _band(xp: Namespace, step: float, dtype: np.dtype) -> Array:
    nodes, taps = np.arange(_LONGEST_BY_MATRIX), np.append(_taps(step), 0).astype(dtype)
    return xp.asarray(taps.take(abs(nodes[:, None] - nodes), mode="clip"))


def _compiled_arguments(places: Array, charges: Array, box: Box) -> tuple[Any, ...]:
    channels = (0,) * len(charges)  # a tuple's length is a constant to the compiler
    return np.ascontiguousarray(places), np.ascontiguousarray(charges), box.low, channels


def _stencil(places: Array, box: Box, channels: int) -> Iterator[tuple[Array, Array, Array]]:
    """A point's nodes, sixteen at a time, as array code.

    Yields their slots in a flat grid (node, channel, point), their weights (node, point), and the
    slopes of those (axis, node, point).
    """
    xp, floors = namespace(places), namespace(places).floor(places)
    weights, slopes = (xp.stack(each, axis=1) for each in spline(places - floors, 1.0))
    strides = [channels * math.prod(box.shape[axis + 1 :]) for axis in range(len(places))]
    slots = [
        (floor.astype(xp.intp) + xp.arange(-1 - low, 3 - low)[:, None]) * stride
        for floor, low, stride in zip(floors, box.low, strides, strict=True)
    ]

    def flat(block: Array) -> Array:
        return block.reshape(16, -1)

    def product(factors: list[Array], outer: tuple[int, ...]) -> Array:
        chosen = (factor[node] for factor, node in zip(factors, outer, strict=False))
        return flat(math.prod(chosen, start=factors[-2][:, None] * factors[-1]))

    for outer in itertools.product(range(4), repeat=len(places) - 2):
        first = sum(each[node] for each, node in zip(slots, outer, strict=False))
        nodes = flat(slots[-2][:, None] + slots[-1] + first)
        sloped = (
            [*weights[:axis], slope, *weights[axis + 1 :]] for axis, slope in enumerate(slopes)
        )
        yield (
            nodes[:, None] + xp.arange(channels)[:, None],
            product(list(weights), outer),
            xp.stack([product(factors, outer) for factors in sloped]),
        )
