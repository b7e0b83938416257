"""Rates with intervals for one set of people at one horizon, under their own censoring weights.

A figure's variance is that of a bootstrap of people which estimates the weights again in every resample. It is
found in closed form, as the sum of each person's squared influence, so it costs one pass over the rows.
"""

import numpy as np
from scipy.special import ndtri

from recidia.arrays import Array
from recidia.observed import Observed
from recidia.stats.risk_sets import NoFollowUpError

Z = float(ndtri(0.975))
FIGURES = ["estimate", "low", "high"]
_ENOUGH_TO_END_ON = 10


def divided(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def _weighted(observed: Observed, horizon: float | None) -> tuple[Array, Array]:
    """Labels and censoring weights. Every weight is 0 where follow-up says nothing about the horizon."""
    unknown = observed.event, np.zeros(len(observed))
    try:
        labels, weights = observed.at(horizon) if len(observed) else unknown
    except NoFollowUpError:
        return unknown
    if weights is None or observed.time is None:
        return labels, np.ones(len(observed))
    censored = weights == 0
    # Kaplan-Meier falls to zero if the last person in sight has the event, however short the follow-up.
    if censored.any() and labels[~censored].all():
        outlasting = np.count_nonzero(observed.time > observed.time[censored].max())
        return (labels, weights) if outlasting >= _ENOUGH_TO_END_ON else unknown
    return labels, weights


class Sample:
    """Methods take arrays of (series, rows) and return (series, 3): the estimate and its 95% interval.

    A figure that rests on fewer than `min_group` people with a known outcome is NaN.
    """

    def __init__(
        self, observed: Observed, horizon: float | None, persons: Array | None = None, min_group: int = 1
    ):
        persons = observed.person if persons is None else persons
        self.min_group = min_group
        labels, self.weights = _weighted(observed, horizon)
        self.known = self.weights > 0
        self.events, self.others = self.known & (labels > 0), self.known & (labels == 0)
        self._by_person: tuple[Array, Array] | None = None
        if persons is not None and len(persons):
            order = np.argsort(persons, kind="stable")
            self._by_person = order, np.flatnonzero(np.diff(persons[order], prepend=-1))
        self._censoring = None
        if observed.time is not None and self.known.any() and not self.known.all():
            self._censoring = _Censoring(observed.time, ~self.known)

    def people(self, among: Array | None = None) -> Array:
        """How many different people have a row in `among`, or at all."""
        rows = np.ones(len(self.known), bool) if among is None else among
        if self._by_person is not None:
            order, starts = self._by_person
            rows = np.logical_or.reduceat(rows[..., order], starts, axis=-1)
        return np.asarray(np.count_nonzero(rows, axis=-1))

    def rate(self) -> Array:
        """The share with the event, which is one minus Kaplan-Meier: (3,)."""
        return np.asarray(self.share(self.events[None])[0])

    def share(self, values: Array, among: Array | None = None) -> Array:
        """The mean of values from 0 to 1."""
        return self.bounded(*self._mean(values, among))

    def mean(self, values: Array) -> Array:
        return self.symmetric(*self._mean(values, None))

    def _mean(self, values: Array, among: Array | None) -> tuple[Array, Array, Array]:
        weights = np.atleast_2d(self.weights if among is None else self.weights * among)
        total = weights.sum(axis=1)
        weights = divided(weights, total[:, None])
        estimate = (weights * values).sum(axis=1)
        variance = self.variance(weights * (values - estimate[:, None])) + self.unseen(total)
        return estimate, variance, self.people(weights > 0)

    def unseen(self, total: Array) -> Array:
        """The variance that one more late outcome could add to a mean over this much weight.

        Where few are followed to the horizon, the rare heavy rows are often absent, and the rest look too sure.
        """
        rows_each = 1 if self._by_person is None else len(self.weights) / len(self._by_person[1])
        return np.square(divided(rows_each * (self.weights.max(initial=1) - 1), total)) / 2

    def variance(self, influence: Array) -> Array:
        """From each row's influence on a figure while the weights stay fixed."""
        if self._censoring is not None:
            influence = influence + self._censoring.through_weights(influence)
        if self._by_person is not None:
            order, starts = self._by_person
            influence = np.add.reduceat(influence[:, order], starts, axis=1)
        return np.asarray(np.einsum("ij,ij->i", influence, influence))

    def bounded(self, estimate: Array, variance: Array, people: Array) -> Array:
        """Wilson's interval at the sample size that gives this variance. It has width even at 0 and 1."""
        share = np.clip(estimate, 0, 1)
        spread = share * (1 - share)
        # At 0 or 1 all the variance is `unseen`, which gives the share that one late outcome weighs.
        at_the_end = divided(np.ones(1), people) + np.sqrt(2 * variance)
        step = Z**2 * np.where(spread > 1e-12, divided(variance, spread), at_the_end)
        centre, margin = share + step / 2, np.sqrt(step * spread + step**2 / 4)
        low, high = np.clip([centre - margin, centre + margin] / (1 + step), 0, 1)
        return self._shown(share, np.minimum(low, share), np.maximum(high, share), people)

    def symmetric(self, estimate: Array, variance: Array, people: Array) -> Array:
        margin = Z * np.sqrt(variance)
        return self._shown(estimate, estimate - margin, estimate + margin, people)

    def _shown(self, estimate: Array, low: Array, high: Array, people: Array) -> Array:
        enough = np.reshape(people >= self.min_group, (-1, 1))
        return np.where(enough, np.column_stack([estimate, low, high]), np.nan)


class _Censoring:
    """How each row moves the Kaplan-Meier weights of the others."""

    def __init__(self, time: Array, censored: Array) -> None:
        times, leaving = np.unique(time[censored], return_counts=True)
        self.censored = censored
        # The censoring times that a row was exposed to. At a tie, events leave first.
        self.exposed = np.searchsorted(times, time) + censored
        self.latest_first = np.argsort(-self.exposed)
        self.at_risk = len(time) - np.cumsum(np.bincount(self.exposed))[: len(times)]
        self.hazard, self.staying = leaving / self.at_risk, np.maximum(self.at_risk - leaving, 1)

    def through_weights(self, influence: Array) -> Array:
        later = np.cumsum(influence[:, self.latest_first], axis=1)[:, self.at_risk - 1]
        jumps = np.pad(later / self.staying, ((0, 0), (1, 0)))
        expected = np.cumsum(jumps * np.append(0, self.hazard), axis=1)
        return np.asarray(jumps[:, self.exposed] * self.censored - expected[:, self.exposed])
