"""The baseline hazard of a Bayesian Cox model: constant between knots, with a gamma prior on each step."""

import numpy as np
from attrs import frozen

from recidia.api import Array
from recidia_plugins.bayes.times import period_starts, positive_times

INTERVALS = 30
PRIOR_WEIGHT = 0.1


@frozen(eq=False)
class Baseline:
    """Given coefficients, the hazard's step over each interval is Gamma(`shape`, `rate` + exposure @ ratios).

    Attributes
    ----------
    knots
        The ends of the intervals, from 0 to the longest follow-up.
    exposure
        (intervals, distinct rows): the share of the interval spent at risk, summed over equal rows.
    interval
        The interval in which each original row's time falls.
    """

    knots: Array
    exposure: Array
    interval: Array
    shape: Array
    rate: float

    @classmethod
    def of(
        cls, time: Array, event: Array, weight: Array, which: Array, intervals: int, prior_weight: float
    ) -> "Baseline":
        time, happened = positive_times(time), event > 0
        event_times, tie = np.unique(time[happened], return_inverse=True)
        tied = np.bincount(tie, weight[happened])
        quantiles = np.searchsorted(
            np.cumsum(tied)[:-1], np.arange(1, intervals + 1) * tied.sum() / intervals
        )
        inner = event_times if len(event_times) <= intervals else event_times[quantiles]
        knots = np.unique([0, *inner, time.max()])
        size, people = len(knots) - 1, which.max() + 1
        interval = np.searchsorted(knots, time) - 1

        # An event happened some time since the last one, on average at this share of the gap. Charging tied
        # events the whole gap would make a yearly rate of 30% come out as 26%.
        leaving = np.bincount(np.searchsorted(event_times, time, side="right"), weight)
        chance = tied / (np.cumsum(leaving[::-1])[::-1][1:] + 0.5)
        share = 1 - 1 / np.log1p(-chance) - 1 / chance
        starts = period_starts(event_times, event_times)
        time[happened] = (starts + share * (event_times - starts))[tie]

        cell, partly = interval * people + which, (time - knots[interval]) / np.diff(knots)[interval]
        exposure = np.bincount(cell, weight * partly, size * people).reshape(size, people)
        ending = np.bincount(cell, weight, size * people).reshape(size, people)
        exposure[:-1] += np.cumsum(ending[:0:-1], axis=0)[::-1]
        events = np.bincount(interval, weight * event, size)
        return cls(knots, exposure, interval, events + prior_weight / size, prior_weight)

    def draw(self, coefficients: Array, design: Array, random: np.random.Generator) -> Array:
        """The cumulative hazard at the knots for each draw of the coefficients: (draws, knots)."""
        at_risk = np.full((len(coefficients), len(self.shape)), self.rate)
        for start in range(0, design.shape[1], 64):
            block = slice(start, start + 64)
            at_risk += hazard_ratios(coefficients @ design[:, block]) @ self.exposure[:, block].T
        steps = random.standard_gamma(self.shape, at_risk.shape) / at_risk
        return np.pad(np.cumsum(steps, axis=1), [(0, 0), (1, 0)])


def hazard_ratios(scores: Array) -> Array:
    """`exp`, in place, and finite for any score."""
    return np.asarray(np.exp(np.minimum(scores, 300.0, out=scores), out=scores))
