"""Squared distances to stored rows, in blocks that stay in the processor's cache."""

from collections.abc import Callable

import numpy as np

from recidia.api import Array

_BLOCK_CELLS = 1 << 18
_FEWEST_BLOCK_ROWS = 32


def by_distances(rows: Array, stored: Array, summarise: Callable[[Array], Array]) -> Array:
    """One number for each of `rows`. `summarise` is given a (rows, stored) block, which it may overwrite."""
    # With the squared lengths as two more columns, one matrix product gives the distances.
    left = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
    right = np.vstack([-2 * stored.T, np.ones(len(stored)), np.einsum("ij,ij->i", stored, stored)])
    step = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // len(stored))
    result = np.empty(len(rows))
    for start in range(0, len(rows), step):
        result[start : start + step] = summarise(left[start : start + step] @ right)
    return result
