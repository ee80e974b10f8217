"""Arrays that live on the CPU (NumPy) or on a card (CuPy). Code asks its inputs which it has."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
"""A NumPy or a CuPy array."""
Namespace = Any
"""The `numpy` or the `cupy` module."""


def namespace(array: Array) -> Namespace:
    return np if isinstance(array, np.ndarray) else sys.modules["cupy"]


def to_host(array: Array) -> NDArray[Any]:
    return array if isinstance(array, np.ndarray) else array.get()
