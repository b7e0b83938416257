"""How often, of two people, the one whose event came first has the higher score."""

from typing import NamedTuple

import numpy as np

from recidia.api import Array, Influence, Observed, Sample, Y, takes_observed
from recidia_plugins.compiled import compiled
from recidia_plugins.metrics.shared import ranks, ratio


@takes_observed
def concordance(y: Y, score: Array, *, sample_weight: Array | None = None) -> float:
    """Harrell's C. NaN if no pair can be compared.

    An event is compared with everyone who left later, was censored at the same time, or had a competing event
    (Wolbers and others, 2009). Tied scores count half, and a pair weighs the product of its two weights.
    """
    observed = Observed.of(y).weighted(sample_weight)
    return _Pairs(observed, score).value([_harrell(observed)])


@takes_observed
def uno_concordance(
    y: Y, score: Array, *, sample_weight: Array | None = None, horizon: float | None = None
) -> float:
    """Uno's C: as Harrell's, with each pair weighted by its chance of being seen. Only events up to `horizon` count."""
    observed = Observed.of(y).weighted(sample_weight)
    return _Pairs(observed, score).value(_uno(observed, horizon))


def concordance_influence(sample: Sample, score: Array) -> Influence:
    return _Pairs(sample.observed, score).influence([_harrell(sample.observed)], sample)


def uno_concordance_influence(sample: Sample, score: Array) -> Influence:
    return _Pairs(sample.observed, score).influence(_uno(sample.observed, sample.horizon), sample)


class _Weights(NamedTuple):
    """Each row's weight as the event of a pair, and as a comparator who left later or, if `earlier`, before."""

    event: Array
    comparator: Array
    earlier: Array | None


def _harrell(observed: Observed) -> _Weights:
    weights = observed.weights
    return _Weights(
        observed.event * weights, weights, None if observed.cause is None else weights * (observed.cause > 1)
    )


def _uno(observed: Observed, horizon: float | None) -> list[_Weights]:
    """One set for each stratum of comparators, since each stays in sight by its own curve."""
    time, weights = observed.times, observed.weights * ~observed.set_aside(horizon)
    strata = [(members, _inverse(curve.just_before(time))) for members, curve in observed.censoring_curves()]
    weights_if_seen = weights * sum(members * inverse for members, inverse in strata)
    scored = weights_if_seen * observed.event * (time <= (np.inf if horizon is None else horizon))
    sets = [_Weights(scored * inverse, weights * members, None) for members, inverse in strata]
    if observed.cause is not None:
        sets.append(_Weights(scored, np.zeros(len(time)), weights_if_seen * (observed.cause > 1)))
    return sets


def _inverse(shares: Array) -> Array:
    return np.asarray(np.divide(1, shares, out=np.zeros(len(shares)), where=shares > 0))


class _Pairs:
    """The rows from the last time to the first. At one time, those without the event count as later."""

    def __init__(self, observed: Observed, score: Array) -> None:
        # Floats of 0 or more sort as their bits do, and the unused sign bit makes room for the flag.
        time = np.ascontiguousarray(observed.times, dtype=float)
        key = ~(time.view(np.uint64) << np.uint64(1) | (observed.event == 0))
        self.order = np.argsort(key)
        self.key, self.rank = key[self.order], ranks(np.asarray(score)[self.order])

    def value(self, sets: list[_Weights]) -> float:
        concordant, comparable = self._by_row(sets, as_event=True).sum(axis=1)
        return min(ratio(concordant, comparable), 1.0)

    def influence(self, sets: list[_Weights], sample: Sample) -> Influence:
        as_event = self._by_row(sets, as_event=True)
        value, both = min(ratio(*as_event.sum(axis=1)), 1.0), as_event + self._by_row(sets, as_event=False)
        rows = np.empty(len(self.order))
        rows[self.order] = (both[0] - value * both[1]) * ratio(1, as_event[1].sum())
        return Influence(
            value, rows, int(sample.people(sample.observed.event > 0)), weighted_at_horizon=False
        )

    def _by_row(self, sets: list[_Weights], as_event: bool) -> Array:
        """The concordant and the comparable weight of the pairs in which each row is the event, or the comparator."""
        totals, rank = np.zeros((2, len(self.order))), self.rank if as_event else self.rank.max() - self.rank
        for event, comparator, earlier in sets:
            for other, step in ((comparator, 1), (earlier, -1)):
                if other is not None and other.any():
                    own, passed = (event, other) if as_event else (other, event)
                    way = np.s_[:: step if as_event else -step]
                    walked = (
                        np.ascontiguousarray(a[way])
                        for a in (self.key, rank, own[self.order], passed[self.order])
                    )
                    totals += _pairs_with_passed(*walked)[:, way]
        return totals


@compiled
def _pairs_with_passed(key: Array, rank: Array, own: Array, passed: Array) -> Array:
    """For each row, `own` times the `passed` weight of earlier keys: that of lower rank, and all. A Fenwick tree."""
    size = 1
    for row in range(len(rank)):
        size = max(size, rank[row] + 1)
    tree, at_rank, pairs = np.zeros(size + 1), np.zeros(size), np.zeros((2, len(key)))
    total, joined = 0.0, 0
    for row in range(len(key)):
        while key[joined] != key[row]:
            if passed[joined] > 0:
                total += passed[joined]
                at_rank[rank[joined]] += passed[joined]
                node = rank[joined] + 1
                while node <= size:
                    tree[node] += passed[joined]
                    node += node & -node
            joined += 1
        if own[row] > 0:
            below, node = at_rank[rank[row]] / 2, rank[row]
            while node > 0:
                below += tree[node]
                node &= node - 1
            pairs[0, row], pairs[1, row] = own[row] * below, own[row] * total
    return pairs
