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
