"""Squared distances to stored rows, a block at a time."""

from collections.abc import Callable

import numpy as np

from recidia.api import Array

_BLOCK_MEGABYTES = 8


def by_distances(rows: Array, stored: Array, summarise: Callable[[Array], Array]) -> Array:
    """One number for each of `rows`. `summarise` is given a (rows, stored) block, which it may overwrite."""
    from sklearn.metrics import pairwise_distances_chunked

    if not rows.size:  # scikit-learn refuses no rows, and no columns
        return summarise(np.zeros((len(rows), len(stored))))
    blocks = pairwise_distances_chunked(
        rows,
        stored,
        reduce_func=lambda block, _: summarise(block),
        working_memory=_BLOCK_MEGABYTES,
        squared=True,
    )
    return np.concatenate(list(blocks))
