"""The baseline hazard of a Bayesian Cox model: constant between knots, with a gamma prior on each step."""

import numpy as np
from attrs import frozen
from scipy.linalg import block_diag

from recidia.api import Array, Observed, RiskTable
from recidia_plugins.bayes.likelihood import NUMPY, Rows, finite_exp
from recidia_plugins.bayes.posterior import matrix_power
from recidia_plugins.bayes.rows import row_counts
from recidia_plugins.bayes.times import period_starts, positive_times
from recidia_plugins.regression.inference import sandwich
from recidia_plugins.regression.risk_sets import add_up

INTERVALS = 30
PRIOR_WEIGHT = 0.1


@frozen(eq=False)
class Baseline:
    """Given coefficients, the hazard's step over each interval is Gamma(`shape`, `rate` + the total `at_risk`).

    Attributes
    ----------
    knots
        The ends of the intervals, from 0 to the longest follow-up.
    at_risk
        The distinct rows' hazard ratios, each weighted by the share of every interval that it spent at risk.
    which, reached
        For each training row, its distinct row, and how many intervals it got through.
    """

    knots: Array
    at_risk: Rows
    shape: Array
    rate: float
    observed: Observed
    which: Array
    reached: Array

    @classmethod
    def of(cls, observed: Observed, design: Array, which: Array, intervals: int, rate: float) -> "Baseline":
        time, weight, happened = positive_times(observed.times), row_counts(observed), observed.event > 0
        table = RiskTable.of(time, observed.event, weight)
        has_event = table.leaving() > 0
        event_times, tied = table.times[has_event], table.leaving()[has_event]
        quantiles = np.searchsorted(
            np.cumsum(tied)[:-1], np.arange(1, intervals + 1) * tied.sum() / intervals
        )
        knots = np.unique(
            [0, *(event_times[quantiles] if len(tied) > intervals else event_times), time.max()]
        )
        size = len(knots) - 1
        events = np.bincount(np.searchsorted(knots, time) - 1, weight * happened, size)

        # An event happened some time since the last one, on average at this share of the gap. Charging tied
        # events the whole gap would make a yearly rate of 30% come out as 26%.
        chance = tied / (table.at_risk()[has_event] + 0.5)
        share = 1 - 1 / np.log1p(-chance) - 1 / chance
        starts = period_starts(event_times, event_times)
        time[happened] = (starts + share * (event_times - starts))[
            np.searchsorted(event_times, time[happened])
        ]

        reached = np.interp(time, knots, np.arange(size + 1))
        exposure = add_up(which, design.shape[1], weight, _shares(reached, size)).T
        return cls(
            knots, Rows(finite_exp, (design,), exposure), events + rate / size, rate, observed, which, reached
        )

    def risk_sets(self, point: Array) -> tuple[Array, Array, Array]:
        """At some coefficients: each interval's likeliest step and mean row at risk, and the information."""
        (design,), hazards = self.at_risk.designs, self.at_risk.weight * self.at_risk.values(NUMPY, point)
        total = self.rate + hazards.sum(axis=1)
        steps, means = self.shape / total, hazards @ design.T / total[:, None]
        return steps, means, design * (steps @ hazards) @ design.T - means.T * self.shape @ means

    def covariances(self, point: Array, precision: Array) -> tuple[Array, Array]:
        """Of the coefficients and then the log steps given them: if the rows were independent, and as they are."""
        steps, means, information = self.risk_sets(point)
        size, rows = len(steps), self.at_risk.designs[0].T[self.which]
        residuals = _shares(self.reached, size) * -steps * finite_exp(NUMPY, rows @ point)[:, None]
        residuals[np.arange(len(rows)), np.minimum(self.reached.astype(int), size - 1)] += self.observed.event
        residuals *= row_counts(self.observed)[:, None]
        scores = np.hstack([rows * residuals.sum(axis=1)[:, None] - residuals @ means, residuals])
        assumed = block_diag(np.linalg.inv(information + np.diag(precision)), np.diag(1 / self.shape))
        penalty = np.append(precision, np.full(size, self.rate / size))
        return assumed, sandwich(assumed, scores, self.observed.person, penalty)

    def draw(self, points: Array, random: np.random.Generator, robust: Array | None = None) -> Array:
        """The cumulative hazard at the knots for each draw of the coefficients: (draws, knots).

        With `robust`, the second of `covariances`, the steps vary together as that says.
        """
        at_risk, width = self.rate + self.at_risk.total(points), points.shape[1]
        if robust is None:
            steps = random.standard_gamma(self.shape, at_risk.shape) / at_risk
        else:
            own, shared = robust[width:, width:], robust[:width, width:]
            pull = np.linalg.solve(robust[:width, :width], shared)
            noise = random.standard_normal(at_risk.shape) @ matrix_power(own - shared.T @ pull, 0.5)
            noise += (points - points.mean(axis=0)) @ pull
            # A lognormal factor with a mean of 1 and that variance keeps every step above 0.
            spread = np.log1p(own.diagonal())
            steps = self.shape / at_risk * np.exp(noise * np.sqrt(spread / own.diagonal()) - spread / 2)
        return np.pad(np.cumsum(steps, axis=1), [(0, 0), (1, 0)])


def _shares(reached: Array, intervals: int) -> Array:
    """The share of each interval that each row spent at risk."""
    shares = reached[:, None] - np.arange(intervals)
    return np.asarray(shares.clip(0, 1, out=shares))
