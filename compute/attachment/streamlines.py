"""How many streamlines a bundle holds says how it was tracked, and nothing of its shape.

Compared as it is, a denser bundle would be met by squeezing and stretching the template. So a fit
weighs every subject's bundle as if it had as many streamlines as the template.
"""

import numpy as np

from compute.shapes.mesh import Mesh


def count_streamlines(bundle: Mesh) -> int:
    """An open curve has one point more than it has segments."""
    return max(int(np.count_nonzero(np.bincount(bundle.cells.ravel()))) - len(bundle.cells), 1)


def relative_count(bundle: Mesh, template: Mesh) -> float:
    """How many streamlines the bundle has for each of the template's."""
    return count_streamlines(bundle) / count_streamlines(template)
