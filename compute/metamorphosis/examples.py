"""The two synthetic examples of Bock, Arnaudon and Cotter, with the settings of their figures."""

import numpy as np

from compute.metamorphosis.hamiltonian import Metric
from compute.metamorphosis.starts import Pair

PRINTED = Metric(width=0.7 * 2**0.5, growth_width=0.2, amplitude=1, floor=1e-3)
"""Equation (19) as it is printed. The floor is ours: their Theorem 1 needs one."""
AS_COMPUTED = PRINTED._replace(growth_width=0.2 * 2**0.5, amplitude=2)
"""What their program computes and their figures show."""


def criss_cross(count: int = 10) -> Pair:
    """A column of landmarks crosses to the other side and arrives upside down."""
    source = np.stack([np.full(count, -1.0), np.linspace(-1, 1, count)])
    return Pair(source, -source)


def squeeze(count: int = 10) -> Pair:
    """The landmarks at a circle's waist meet in its centre, which no diffeomorphism can do."""
    angles = 2 * np.pi * np.arange(count) / count
    source = np.stack([np.cos(angles), np.sin(angles)])
    return Pair(source, np.where(abs(source[1]) < 0.5, 0, source))
