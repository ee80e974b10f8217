"""Reading an image between its voxels, linearly. Beyond its border, the border is repeated."""

import itertools
import math

from compute.kernels.arrays import Array, add_at, namespace


class Reading:
    """An image's values at `places` (axis, ...), in voxels, and the adjoint of that reading."""

    def __init__(self, image: Array, places: Array) -> None:
        xp, shape = namespace(image), image.shape
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self._offsets = list(map(sum, itertools.product(*[(0, stride) for stride in strides])))
        self._first, self._shares, self._inside = xp.zeros(places.shape[1:], xp.intp), [], []
        for place, count, stride in zip(places, shape, strides, strict=True):
            held = xp.fmin(xp.fmax(place, 0), count - 1)  # NaN too must become an index
            low = xp.minimum(xp.floor(held), count - 2)
            self._first += low.astype(xp.intp) * stride
            self._shares.append(held - low)
            self._inside.append(held == place)
        flat, self._slopes = image.reshape(-1), list[Array]()
        values = xp.stack([flat[offset:].take(self._first) for offset in self._offsets])
        for share in self._shares:
            self._slopes = [_between(slopes, share)[0] for slopes in self._slopes]
            values, rise = _between(values, share)
            self._slopes.append(rise)
        self.values = values[0]

    def in_places(self, gradient: Array) -> Array:
        pairs = zip(self._slopes, self._inside, strict=True)
        return namespace(gradient).stack([slope[0] * inside * gradient for slope, inside in pairs])

    def add_in_image(self, gradient: Array, into: Array) -> None:
        parts = [gradient.reshape(-1)]
        for share in self._shares:
            highs = [part * share.reshape(-1) for part in parts]
            parts = [
                x for part, high in zip(parts, highs, strict=True) for x in (part - high, high)
            ]
        for offset, part in zip(self._offsets, parts, strict=True):
            add_at(into.reshape(-1)[offset:], self._first.reshape(-1), part)


def _between(corners: Array, share: Array) -> tuple[Array, Array]:
    """Interpolate between the first and the second half of the corners. Also their difference."""
    low, high = corners[: len(corners) // 2], corners[len(corners) // 2 :]
    rise = high - low
    return low + share * rise, rise
