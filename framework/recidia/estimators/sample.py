"""Rates with intervals for one set of people at one horizon, under their own censoring weights.

A figure's variance is that of a bootstrap of people which estimates the weights again in every resample. It is
found in closed form, as the sum of each person's squared influence, so it costs one pass over the rows.
"""

from functools import cached_property

import numpy as np
from attrs import frozen
from scipy.special import ndtri

from recidia.arrays import Array
from recidia.observed import Observed
from recidia.stats.dependence import SMALLEST_STRATUM
from recidia.stats.risk_sets import NoFollowUpError

Z = float(ndtri(0.975))
FIGURES = ["estimate", "low", "high"]
_ENOUGH_TO_END_ON = 10


@frozen(eq=False)
class Influence:
    """A figure, and how much each row moves it. A metric that gives this gets its intervals without resampling.

    Attributes
    ----------
    rows
        Each row's weight times the figure's derivative in that weight.
    people
        How many people the figure rests on.
    unseen
        Variance beyond that of the rows: see `Sample.unseen`.
    scale
        The figure divided by this is a share, and gets Wilson's interval. None gives a symmetric one.
    weighted_at_horizon
        Whether the figure uses the sample's `weights`, through which each row also moves the others.

    Examples
    --------
    >>> errors = np.array([0.1, 0.3, 0.2, 0.2])
    >>> mean = Influence(errors.mean(), rows=(errors - errors.mean()) / 4, people=4)
    >>> print(f"{mean.value:.1f}, with the standard error {np.sqrt(mean.rows @ mean.rows):.3f}")
    0.2, with the standard error 0.035
    """

    value: float
    rows: Array
    people: int
    unseen: float = 0.0
    scale: float | None = 1.0
    weighted_at_horizon: bool = True


def divided(top: Array | float, bottom: Array | float) -> Array:
    """NaN where there is nothing to divide by.

    Examples
    --------
    >>> divided(np.array([1, 0]), np.array([4, 0]))
    array([0.25,  nan])
    """
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def wilson(share: Array, variance: Array, people: Array) -> Array:
    """Shares with Wilson's 95% interval at the sample size that gives their variance. It has width at 0 and 1."""
    share = np.clip(share, 0, 1)
    spread = share * (1 - share)
    # At 0 or 1 all the variance is `unseen`, which gives the share that one late outcome weighs.
    step = Z**2 * np.where(
        spread > 1e-12, divided(variance, spread), divided(1, people) + np.sqrt(2 * variance)
    )
    centre, margin = share + step / 2, np.sqrt(step * spread + step**2 / 4)
    low, high = np.clip([centre - margin, centre + margin] / (1 + step), 0, 1)
    return np.column_stack([share, np.minimum(low, share), np.maximum(high, share)])


class Sample:
    """People at one horizon. Methods take arrays of (series, rows), and give each series' estimate and interval.

    Attributes
    ----------
    weights
        Sampling times censoring weights. They are 0 for rows that say nothing about the horizon.
    known, events, others
        The rows that weigh something, and among them those with and without the event.

    Examples
    --------
    >>> Sample(Observed(np.array([1, 0, 0, 0] * 25)), None).rate().round(2)
    array([0.25, 0.18, 0.34])
    """

    def __init__(self, observed: Observed, horizon: float | None) -> None:
        self.observed, self.horizon = observed.within(), horizon
        labels, self.weights = _weighted(self.observed, horizon)
        self.known = self.weights > 0
        self.events, self.others = self.known & (labels > 0), self.known & (labels == 0)
        persons = observed.person
        self._by_person: tuple[Array, Array] | None = None
        if persons is not None and len(persons):
            order = np.argsort(persons, kind="stable")
            self._by_person = (
                order,
                np.flatnonzero(np.append(True, persons[order[1:]] != persons[order[:-1]])),
            )

    def people(self, among: Array | None = None) -> Array:
        """How many different people have a row in `among`, or at all."""
        rows = np.ones(len(self.known), bool) if among is None else among
        if self._by_person is not None:
            order, starts = self._by_person
            rows = np.logical_or.reduceat(rows[..., order], starts, axis=-1)
        return np.asarray(np.count_nonzero(rows, axis=-1))

    @cached_property
    def rarer(self) -> int:
        """How many people have the rarer of the two outcomes."""
        return int(min(self.people(self.events), self.people(self.others)))

    def rate(self) -> Array:
        """The share with the event, by Kaplan-Meier or Aalen-Johansen: (3,)."""
        return np.asarray(self.share(self.events[None])[0])

    def share(self, values: Array, among: Array | None = None) -> Array:
        """The mean of values from 0 to 1."""
        estimate, influence, people, unseen = self._mean(values, among)
        return wilson(estimate, self.variance(influence) + unseen, people)

    def mean(self, values: Array) -> Array:
        """The mean of any values."""
        estimate, influence, _, unseen = self._mean(values, None)
        return np.asarray(
            estimate[:, None] + np.outer(np.sqrt(self.variance(influence) + unseen), [0, -Z, Z])
        )

    def influence_of_mean(self, values: Array, among: Array | None = None) -> Influence:
        """For one series."""
        estimate, influence, people, unseen = self._mean(values, among)
        return Influence(float(estimate[0]), influence[0], int(people[0]), float(unseen[0]))

    def _mean(self, values: Array, among: Array | None) -> tuple[Array, Array, Array, Array]:
        weights = np.atleast_2d(self.weights if among is None else self.weights * among)
        total = weights.sum(axis=1)
        weights = divided(weights, total[:, None])
        estimate = np.where(total > 0, (weights * values).sum(axis=1), np.nan)
        return estimate, weights * (values - estimate[:, None]), self.people(weights > 0), self.unseen(total)

    def unseen(self, total: Array) -> Array:
        """The variance that one more late outcome could add to a mean over this much weight.

        When few are followed to the horizon, a few large weights dominate, and a sample that lacks one of them
        gives too narrow an interval.
        """
        return np.square(divided(self._heaviest_person, total)) / 2

    @cached_property
    def _heaviest_person(self) -> float:
        sampling = self.observed.weights[self.known]
        rows_each = 1 if self._by_person is None else len(self.weights) / len(self._by_person[1])
        beyond_own = (self.weights[self.known] / sampling).max(initial=1) - 1
        return float(rows_each * beyond_own * sampling.mean()) if beyond_own else 0.0

    def by_person(self, influence: Array, weighted: bool = True) -> Array:
        """Each person's whole influence, from each row's while the weights stay fixed."""
        if weighted and self._strata:
            influence = influence.copy()
            for rows, stratum in self._strata:
                influence[:, rows] += stratum.through_weights(influence[:, rows])
        if self._by_person is not None:
            order, starts = self._by_person
            influence = np.add.reduceat(influence[:, order], starts, axis=1)
        return influence

    def variance(self, influence: Array) -> Array:
        """From each row's influence on a figure while the weights stay fixed."""
        influence = self.by_person(influence)
        return np.asarray(np.einsum("ij,ij->i", influence, influence))

    @cached_property
    def _strata(self) -> list[tuple[Array | slice, "_Stratum"]]:
        """The sets of rows whose weights come from a Kaplan-Meier curve of their own."""
        observed = self.observed
        members: list[Array | slice] = [slice(None)]
        if observed.censoring is not None:
            members = [rows for _, rows in observed.censoring.strata() if len(rows) >= SMALLEST_STRATUM]
        return [
            (rows, _Stratum(observed.times[rows], ~self.known[rows], observed.weights[rows]))
            for rows in members
            if self.known[rows].any() and not self.known[rows].all()
        ]


def _weighted(observed: Observed, horizon: float | None) -> tuple[Array, Array]:
    """Labels and weights. Every weight is 0 where follow-up says nothing about the horizon."""
    unknown = observed.event, np.zeros(len(observed))
    try:
        labels, weights = observed.at(horizon) if len(observed) else unknown
    except NoFollowUpError:
        return unknown
    if weights is None or observed.time is None:
        return labels, observed.weights
    censored = (weights == 0) & ~observed.set_aside(horizon)
    # Kaplan-Meier falls to zero if the last person in sight has the event, however short the follow-up.
    if censored.any() and labels[weights > 0].all():
        outlasting = np.count_nonzero(observed.time > observed.time[censored].max())
        return (labels, weights) if outlasting >= _ENOUGH_TO_END_ON else unknown
    return labels, weights


class _Stratum:
    """How each row moves the Kaplan-Meier weights of the others."""

    def __init__(self, time: Array, censored: Array, weight: Array) -> None:
        times, position = np.unique(time[censored], return_inverse=True)
        self.weight = weight
        # The censoring times that a row was exposed to. At a tie, events leave first.
        self.exposed = np.searchsorted(times, time) + censored
        self._cell = self.exposed + censored * (len(times) + 1)
        leaving, at_risk = np.bincount(position, weight[censored]), self._exposed_to_each(weight)
        self.hazard, self.staying = leaving / at_risk, np.maximum(at_risk - leaving, weight.min())

    def _exposed_to_each(self, values: Array) -> Array:
        return np.cumsum(np.bincount(self.exposed, values)[:0:-1])[::-1]

    def through_weights(self, influence: Array) -> Array:
        later = np.array([self._exposed_to_each(series) for series in influence])
        jumps = np.column_stack([np.zeros(len(later)), later / self.staying])
        expected = np.cumsum(jumps * np.append(0, self.hazard), axis=1)
        return np.asarray(self.weight * np.hstack([-expected, jumps - expected]).take(self._cell, axis=1))
