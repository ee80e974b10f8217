"""The smoothed field of charges in any number of channels: f(x) = sum_j k(x, y_j) q_j.

Points are (axis, point) in widths, and charges and fields (channel, point).
"""

from compute.kernels import formulas, grid
from compute.kernels.arrays import Array, namespace
from compute.kernels.sums import pair_sum, self_sum, table


def field_at(places: Array, centres: Array, charges: Array) -> Array:
    found = pair_sum(formulas.convolution, places[None, None], _carrying(centres, charges))
    return found.reshape(-1, places.shape[1])[: len(charges)]


def own_field(centres: Array, charges: Array, step: float, most_nodes: float) -> Array:
    """At the centres: on a grid of this step if it has so few nodes, and otherwise exactly."""
    box = grid.Box.around(places := centres / step) if most_nodes else None
    if box is None or box.nodes > min(most_nodes, grid.MOST_NODES):
        found = self_sum(formulas.convolution, _carrying(centres, charges))
        return found.reshape(-1, centres.shape[1])[: len(charges)]
    field = grid.convolve(grid.spread(places, charges, box), step)
    return grid.read(field, places, charges, box)[0]


def _carrying(centres: Array, charges: Array) -> Array:
    """A pair sum carries vectors, so the channels go through it as a batch of those."""
    xp, (dimension, count) = namespace(centres), centres.shape
    vectors = xp.zeros((-(-len(charges) // dimension), dimension, count), centres.dtype)
    vectors.reshape(-1, count)[: len(charges)] = charges
    return table(xp.broadcast_to(centres, vectors.shape), vectors)
