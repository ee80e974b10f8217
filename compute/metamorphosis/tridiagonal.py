"""Many symmetric block-tridiagonal systems at once, each of which may fail to be definite."""

import numpy as np

from compute.kernels.arrays import Array, namespace


def solve_definite(diagonal: Array, upper: Array, right: Array) -> Array:
    """The (system, block, row) solutions, NaN where a system is not positive definite.

    `diagonal` is (system, block, row, column), and `upper` has one block fewer.
    """
    solve = _as_bands if isinstance(right, np.ndarray) else _by_elimination
    return solve(diagonal, upper, right)


def _as_bands(diagonal: Array, upper: Array, right: Array) -> Array:
    from scipy.linalg.lapack import dpbsv

    blocks, size = right.shape[1:]
    # Reading these rows with a stride one longer than they are starts each at the diagonal.
    padded = np.zeros((blocks, size * (3 * size + 1)))
    rows = padded[:, : 3 * size * size].reshape(blocks, size, 3 * size)
    band = padded.reshape(blocks * size, 3 * size + 1)[:, : 2 * size]
    solutions = np.full(right.shape, np.nan)
    for system, vector in enumerate(right):
        rows[..., :size], rows[:-1, :, size : 2 * size] = diagonal[system], upper[system]
        _, solution, failed = dpbsv(band.T, vector.ravel(), lower=1)
        if not failed:
            solutions[system] = solution.reshape(blocks, size)
    return solutions


def _by_elimination(diagonal: Array, upper: Array, right: Array) -> Array:
    xp, blocks = namespace(right), right.shape[1]
    identity = xp.eye(right.shape[2])
    definite = xp.ones(len(right), dtype=bool)
    pivot, rest, eliminated = diagonal[:, 0], right[:, 0, :, None], []
    for block in range(blocks):
        # CuPy leaves a pivot that is not positive, or NaN, on the diagonal instead of raising.
        definite &= (xp.linalg.cholesky(pivot).diagonal(axis1=1, axis2=2) > 0).all(axis=1)
        pivot = xp.where(definite[:, None, None], pivot, identity)
        coupling = upper[:, block] if block < blocks - 1 else xp.zeros_like(pivot)
        eliminated.append(xp.linalg.solve(pivot, xp.concatenate([coupling, rest], axis=2)))
        if block < blocks - 1:
            carried = coupling.swapaxes(1, 2) @ eliminated[-1]
            pivot = diagonal[:, block + 1] - carried[..., :-1]
            rest = right[:, block + 1, :, None] - carried[..., -1:]
    solutions = [xp.zeros_like(rest)]
    for each in reversed(eliminated):
        solutions.append(each[..., -1:] - each[..., :-1] @ solutions[-1])
    return xp.where(definite[:, None, None], xp.stack(solutions[:0:-1], axis=1)[..., 0], xp.nan)
