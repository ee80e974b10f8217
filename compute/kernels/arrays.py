"""Arrays that live on the CPU (NumPy) or on a card (CuPy). Code asks its inputs which it has."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
"""A NumPy or a CuPy array."""
Namespace = Any
"""The `numpy` or the `cupy` module."""
_ON_HOST = (np.ndarray, np.generic)
"""A NumPy reduction gives a scalar, where CuPy's gives an array of no axes."""


def namespace(array: Array) -> Namespace:
    return np if isinstance(array, _ON_HOST) else sys.modules["cupy"]


def to_host(array: Array) -> NDArray[Any]:
    return np.asarray(array) if isinstance(array, _ON_HOST) else array.get()


def add_at(into: Array, places: Array, values: Array) -> None:
    """`into[places] += values` for flat arrays, where places may repeat.

    A card adds in no fixed order. Adding in float64 hides that order from float32, so that a fit
    can be repeated there.
    """
    xp = namespace(into)
    if xp is np:
        np.add.at(into, places, values)
    else:
        sums = xp.zeros(len(into), np.float64)
        xp.add.at(sums, places, values.astype(np.float64))
        into += sums
