"""How often, of two people, the one whose event came first has the higher score."""

import numpy as np
import pandas as pd

from recidia.api import Array, censoring_curve
from recidia_plugins.compiled import compiled
from recidia_plugins.metrics.shared import ranks, ratio


def concordance(y: pd.DataFrame, score: Array, *, sample_weight: Array | None = None) -> float:
    """Harrell's C. NaN if no pair can be compared.

    An event is compared with everyone who left later, or was censored at the same time. Tied scores count half,
    and a pair weighs the product of its two weights.
    """
    time, event, rank, weight = _in_order_of_time(y, score, sample_weight)
    return ratio(*_count_pairs(time, event * weight, rank, weight))


def uno_concordance(
    y: pd.DataFrame, score: Array, *, sample_weight: Array | None = None, horizon: float | None = None
) -> float:
    """Uno's C: as Harrell's, with each event weighted by `1/G(T−)²`. Events after `horizon` are not scored."""
    time, event, rank, weight = _in_order_of_time(y, score, sample_weight)
    observed = censoring_curve(time, event, weight).just_before(time)
    scored = event * weight if horizon is None else np.where(time > horizon, 0.0, event * weight)
    np.divide(scored, np.square(observed), out=scored, where=scored > 0)
    return ratio(*_count_pairs(time, scored, rank, weight))


def _in_order_of_time(
    y: pd.DataFrame, score: Array, weight: Array | None
) -> tuple[Array, Array, Array, Array]:
    time = y["time"].to_numpy(dtype=float)
    order = np.argsort(time)
    ordered_weight = np.ones(len(time)) if weight is None else np.asarray(weight, dtype=float)[order]
    return time[order], y["event"].to_numpy()[order] > 0, ranks(np.asarray(score)[order]), ordered_weight


@compiled
def _count_pairs(time: Array, event_weight: Array, rank: Array, weight: Array) -> tuple[float, float]:
    """Concordant and comparable weight, walking back in time with a Fenwick tree over the ranks."""
    size = 1
    for row in range(len(rank)):
        size = max(size, rank[row] + 1)
    tree, at_rank = np.zeros(size + 1), np.zeros(size)
    concordant = comparable = later = 0.0
    stop = len(time)
    while stop > 0:
        start = stop - 1
        while start > 0 and time[start - 1] == time[start]:
            start -= 1
        # At one time, the censored join before the events are scored, and the events after.
        for events_join in range(2):
            for row in range(start, stop):
                if (event_weight[row] > 0) == events_join and weight[row] > 0:
                    later += weight[row]
                    at_rank[rank[row]] += weight[row]
                    node = rank[row] + 1
                    while node <= size:
                        tree[node] += weight[row]
                        node += node & -node
            for row in range(start, start if events_join else stop):
                if event_weight[row] > 0:
                    below, node = at_rank[rank[row]] / 2, rank[row]
                    while node > 0:
                        below += tree[node]
                        node &= node - 1
                    concordant += event_weight[row] * below
                    comparable += event_weight[row] * later
        stop = start
    return min(concordant, comparable), comparable
