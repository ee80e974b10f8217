"""How many streamlines a bundle has, and where they crowd, is texture rather than shape.

Compared as it is, a denser part of a bundle is met by squeezing the template. So a fit weighs each
streamline by the inverse of the crowding around it, and gives every bundle the same total weight.
"""

import numpy as np
from numpy.typing import NDArray

from compute.shapes.mesh import Mesh

Floats = NDArray[np.float64]

_NEIGHBOURHOOD = 0.08
"""The share of a bundle's pairs of streamlines that count as close."""
_SPARSEST, _LIGHTEST = 0.1, 0.1
"""That share of streamlines, the loneliest, all get a weight of 1, and none gets less than this.

Otherwise a few strays would outweigh the bundle.
"""
_MOST_ANCHORS = 800
"""The streamlines that stand for a larger bundle when its crowding is measured."""
GOLDEN = (5**0.5 - 1) / 2


def count_streamlines(bundle: Mesh) -> int:
    """An open curve has one point more than it has segments."""
    return max(int(np.count_nonzero(np.bincount(bundle.cells.ravel()))) - len(bundle.cells), 1)


def even_weights(bundle: Mesh, total: float) -> Floats:
    """For each cell, the weight of its streamline. Those of the streamlines add up to `total`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(bundle.cells)), bundle.cells.T), (len(bundle.points),) * 2)
    pieces = connected_components(links, directed=False)[1][bundle.cells[:, 0]]
    streamlines = np.unique(pieces, return_inverse=True)[1]
    weights = _evened(_courses(bundle, streamlines))
    return (weights * (total / weights.sum()))[streamlines]


def _courses(bundle: Mesh, streamlines: NDArray[np.intp]) -> Floats:
    """Each one's centre and the root of its covariance: lengths that ignore how it is stored."""
    measures, centres, vectors = bundle.measures() + 1e-300, bundle.centres(), bundle.vectors()
    shares = measures / np.bincount(streamlines, measures)[streamlines]

    def mean(rows: Floats) -> Floats:
        columns = rows.reshape(len(rows), -1).T
        found: Floats = np.stack(
            [np.bincount(streamlines, shares * each) for each in columns], axis=1, dtype=float
        )
        return found.reshape(-1, *rows.shape[1:])

    middles = mean(centres)
    arms = centres - middles[streamlines]
    squares = arms[..., None] * arms[:, None] + vectors[..., None] * vectors[:, None] / 12
    variances, axes = np.linalg.eigh(mean(squares))
    roots = (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.swapaxes(1, 2)
    return np.c_[middles, roots.reshape(len(roots), -1)]


def _evened(courses: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    count = len(courses)
    anchors = np.flatnonzero(np.arange(count) * GOLDEN % 1 < _MOST_ANCHORS / count)
    squares = cdist(courses, courses[anchors], "sqeuclidean")
    between = squares[anchors][np.triu_indices(len(anchors), 1)]
    if not between.any():
        return np.ones(count)
    closeness = np.exp(-np.minimum(squares / np.quantile(between[between > 0], _NEIGHBOURHOOD), 50))
    closeness[anchors, range(len(anchors))] = 0
    crowding = closeness.sum(axis=1)
    return np.clip(np.quantile(crowding, _SPARSEST) / crowding, _LIGHTEST, 1)
