"""Whether a feature's link with a yes/no outcome bends."""

from math import erfc, sqrt
from typing import Any

import numpy as np
from scipy.special import expit

from recidia.arrays import Array
from recidia.stats.logistic import fit_log_odds


def effective_weights(labels: Array, weights: Array) -> Array:
    """`weights`, scaled so that their sum is the number of unweighted rows that would tell as much.

    Examples
    --------
    >>> effective_weights(np.array([0, 1, 0, 1]), np.full(4, 100.0))
    array([1., 1., 1., 1.])
    """
    spread = weights * (labels - np.average(labels, weights=weights)) ** 2
    return weights * (spread.sum() / (spread @ weights)) if spread.any() else weights


def linearity_p(values: Any, labels: Any, weights: Any = None) -> float:
    """Rao's score test of a quadratic term, beyond a straight line on the log-odds scale.

    Parameters
    ----------
    values
        Numbers or ranks. Rows with NaN are left out.
    labels
        The outcome, as 0 or 1.
    weights
        Sampling or censoring weights. Their scale does not matter.

    Returns
    -------
    float
        The p-value: small where the link bends. NaN with under three distinct values, with one class, and
        where a cut in the values separates the classes.

    Examples
    --------
    >>> level = np.repeat([1, 2, 3], 20)
    >>> high_at_both_ends = np.repeat([1, 0, 1, 0, 1, 0], [12, 8, 3, 17, 12, 8])
    >>> round(linearity_p(level, high_at_both_ends), 3)
    0.001
    """
    values, labels = np.asarray(values, dtype=float), np.asarray(labels, dtype=float)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=float)
    kept = ~np.isnan(values) & (weights > 0)
    distinct, position = np.unique(values[kept], return_inverse=True)
    if len(distinct) < 3:
        return np.nan
    labels = labels[kept]
    weights = effective_weights(labels, weights[kept])
    events, others = np.bincount(position, weights * labels), np.bincount(position, weights * (1 - labels))
    if not _overlap(distinct[events > 0], distinct[others > 0]):
        return np.nan
    counts = events + others
    centred = distinct - np.average(distinct, weights=counts)
    line = np.vander(centred / np.sqrt(np.average(centred**2, weights=counts)), 2)
    risk = expit(line @ fit_log_odds(line, events, counts, np.zeros(2))[0])
    information = counts * risk * (1 - risk)
    root = np.sqrt(information)
    square = line[:, 0] ** 2
    beyond_line = square - line @ np.linalg.lstsq(line * root[:, None], square * root)[0]
    variance = information @ beyond_line**2
    return erfc(abs(beyond_line @ (events - counts * risk)) / sqrt(2 * variance)) if variance > 0 else np.nan


def _overlap(first: Array, second: Array) -> bool:
    return bool(len(first) and len(second) and first[0] < second[-1] and second[0] < first[-1])
