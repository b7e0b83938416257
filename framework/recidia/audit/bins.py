"""Cuts risks into steps that each hold enough people."""

import numpy as np

from recidia.arrays import Array
from recidia.audit.cases import by_code
from recidia.estimators.sample import Sample

_ROUND_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


def quantile_edges(risk: Array, bins: int) -> Array:
    return np.unique(np.quantile(risk, np.arange(1, bins) / bins, method="higher"))


def round_edges(risk: Array, most: int) -> Array:
    """Up to `most` multiples of a round step, which span nearly all the risks."""
    low, high = np.quantile(risk, [0.005, 0.995])
    step = next(step for step in _ROUND_STEPS if high - low <= most * step)
    return np.round(step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1), 3)


def thinned(edges: Array, risk: Array, sample: Sample) -> Array:
    """The edges that leave `min_group` people with a known outcome between each two, and beyond the ends."""
    known = np.flatnonzero(sample.known)
    steps = np.searchsorted(edges, risk[known], side="right")
    kept, waiting = [], np.zeros(len(risk), bool)
    for step, members in by_code(steps):
        waiting[known[members]] = True
        if sample.people(waiting) >= sample.min_group:
            kept.append(step)
            waiting[:] = False
    # The last full step takes in whatever lies above it.
    return np.asarray(edges[kept[:-1]])
