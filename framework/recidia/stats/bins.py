"""Cuts values into bands. A value's band is `np.searchsorted(edges, value, side="right")`."""

from collections.abc import Iterator

import numpy as np

from recidia.arrays import Array

_ROUND_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


def quantile_edges(values: Array, bins: int, weight: Array | None = None) -> Array:
    """The lowest value of each band but the first, for bands of about equal size. Ties give fewer bands.

    Examples
    --------
    >>> quantile_edges(np.arange(100), 4).tolist()
    [25, 50, 75]
    """
    shares = np.arange(1, bins) / bins
    if weight is None:
        return np.unique(np.quantile(values, shares, method="higher"))
    return np.unique(np.quantile(values, shares, method="inverted_cdf", weights=weight))


def round_edges(risk: Array, most: int) -> Array:
    """Up to `most` multiples of a round step, which span nearly all the risks.

    Examples
    --------
    >>> round_edges(np.linspace(0.05, 0.45, 100), 5).tolist()
    [0.1, 0.2, 0.3, 0.4]
    """
    low, high = np.quantile(risk, [0.005, 0.995])
    step = next(step for step in _ROUND_STEPS if high - low <= most * step)
    return np.round(step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1), 3)


def joined_edges(edges: Array, values: Array, min_group: int, person: Array | None = None) -> Array:
    """The edges that leave `min_group` people in every band. `person` tells apart people with several rows.

    Examples
    --------
    >>> scores = np.repeat([1, 2, 3, 4], [30, 20, 8, 3])
    >>> joined_edges(np.array([2, 3, 4]), scores, min_group=10).tolist()
    [2, 3]
    """
    person = np.arange(len(values)) if person is None else person
    kept, waiting = [], set[int]()
    for band, members in by_code(np.searchsorted(edges, values, side="right")):
        waiting.update(np.unique(person[members])[:min_group].tolist())
        if len(waiting) >= min_group:
            kept.append(band)
            waiting.clear()
    # The last full band takes in whatever lies above it.
    return np.asarray(edges)[kept[:-1]]


def by_code(codes: Array) -> Iterator[tuple[int, Array]]:
    """Each code that occurs, with its positions.

    Examples
    --------
    >>> [(code, rows.tolist()) for code, rows in by_code(np.array([2, 0, 2]))]
    [(0, [1]), (2, [0, 2])]
    """
    counts = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    return ((code, members[code]) for code in np.flatnonzero(counts).tolist())
