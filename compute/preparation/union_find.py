"""Connected components. A sparse-matrix library's set-up costs more than a small mesh's labels."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(nogil=True, cache=True)
def label_components(count: int, first: NDArray, second: NDArray) -> NDArray:
    """Numbered in the order of their lowest nodes. No node's parent is higher than itself."""
    parents = np.empty(count, np.int64)
    for node in range(count):
        parents[node] = node
    for link in range(len(first)):
        one, other = _root(parents, first[link]), _root(parents, second[link])
        parents[max(one, other)] = min(one, other)
    labels, used = np.empty(count, np.int64), 0
    for node in range(count):
        labels[node] = used if parents[node] == node else labels[parents[node]]
        used += parents[node] == node
    return labels


@njit(nogil=True, cache=True)
def _root(parents: NDArray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
