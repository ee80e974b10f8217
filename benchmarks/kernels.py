"""The bare CPU kernels beside KeOps: one thread, float32, on points where no pair is skipped."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sympy

from benchmarks.measure import best_seconds, in_peer, print_table
from benchmarks.shapes import dense_cloud
from compute.kernels import formulas
from compute.kernels.sums import pair_sum, self_sum
from compute.kernels.threads import using_threads

POINTS = 8_000
_OFFSET_AND_GAUSSIAN = 8 + 15
"""Additions and multiplications in a squared distance, and in the polynomial exponential."""


def operations(formula: formulas.Formula) -> int:
    """For one pair. Work that the loops repeat is counted once."""
    offset, row, column = sympy.symarray("v", (3, 3))
    terms = np.concatenate(formula(sympy.Symbol("k"), offset, row[None], column[None])).tolist()
    return _OFFSET_AND_GAUSSIAN + len(terms) + sympy.count_ops(sympy.cse(terms))


def peak_operations() -> float:
    """A second's worth in a large matrix product, which is within a few percent of the peak."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * len(matrix) ** 3 / best_seconds(lambda: matrix @ matrix)


def rows(peer: Path, peak: float) -> Iterator[dict[str, object]]:
    cloud, billions = dense_cloud(POINTS), POINTS**2 / 1e9
    table = np.ascontiguousarray(cloud.swapaxes(1, 2))[None]
    for name, (keops_seconds, expected) in in_peer(peer, "peer_side.pair_sums", *cloud).items():
        formula = getattr(formulas, name)
        found = pair_sum(formula, table, table).reshape(-1, POINTS).T
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
        seconds = best_seconds(partial(pair_sum, formula, table, table))
        yield {
            "Sum": name,
            "KeOps": billions / keops_seconds,
            "Anatlas": billions / seconds,
            "Times faster": keops_seconds / seconds,
            "Using symmetry": billions / best_seconds(partial(self_sum, formula, table)),
            "Operations a pair": operations(formula),
            "Share of peak": f"{operations(formula) * POINTS**2 / seconds / peak:.0%}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="the peer's virtual environment")
    peer = parser.parse_args().peer
    with using_threads(1):
        peak = peak_operations()
        print_table(f"Billions of pairs a second. Peak: {peak / 1e9:.0f} GFLOP/s", rows(peer, peak))


if __name__ == "__main__":
    main()
