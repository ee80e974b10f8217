"""The smoothed field of charges in any number of channels: f(x) = sum_j k(x, y_j) q_j.

Points are (axis, point) in widths, and charges and fields (channel, point).
"""

from compute.kernels import formulas
from compute.kernels.arrays import Array, namespace
from compute.kernels.sums import pair_sum, table


def field_at(places: Array, centres: Array, charges: Array) -> Array:
    """A pair sum carries vectors, so the channels go through it as a batch of those."""
    xp, (dimension, count) = namespace(places), centres.shape
    vectors = xp.zeros((-(-len(charges) // dimension), dimension, count), centres.dtype)
    vectors.reshape(-1, count)[: len(charges)] = charges
    columns = table(xp.broadcast_to(centres, vectors.shape), vectors)
    found = pair_sum(formulas.convolution, places[None, None], columns)
    return found.reshape(-1, places.shape[1])[: len(charges)]
