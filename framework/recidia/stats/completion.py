"""Completes a follow-up that was cut short, with the chance of the event in the time that was not observed."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.stats.covariates import Covariate
from recidia.stats.risk_sets import RiskTable, StepCurve

_PERIODS = 8
_MOST_TERMS = 150
# A stratum's hazard in a period departs from the model's as if this many events had gone as the model expects.
_PRIOR_EVENTS = 30.0


@frozen(eq=False)
class Completion:
    """Proportional hazards for each cause, corrected in each stratum and period towards what was seen there.

    `relative` is (rows, causes), `correction` is (causes, strata, periods), and `edges` bound the periods.
    """

    relative: Array
    baselines: tuple[StepCurve, ...]
    edges: Array
    correction: Array

    @classmethod
    def of(
        cls,
        covariates: Sequence[Covariate],
        time: Array,
        cause: Array,
        weight: Array,
        stratum: Array,
        sample: Array,
    ) -> Self:
        """`weight` has a mean of 1."""
        inner = np.quantile(time[cause > 0], np.arange(1, _PERIODS) / _PERIODS, method="lower")
        edges = np.unique([-np.inf, *inner, np.inf])
        period, shape = np.searchsorted(edges, time) - 1, (stratum.max() + 1, len(edges) - 1)
        fits = []
        for code in range(1, cause.max() + 1):
            happened = cause == code
            relative = np.exp(log_hazards(covariates, time, happened, weight, sample))
            baseline, exposure = _baseline(RiskTable.of(time, happened, weight), relative)
            spent = np.diff(np.minimum(baseline.at(edges[:-1])[:, None], exposure), axis=0, append=[exposure])
            expected = np.array([np.bincount(stratum, weight * relative * part) for part in spent]).T
            seen = np.bincount(stratum * shape[1] + period, weight * happened, expected.size).reshape(shape)
            fits.append((relative, baseline, (seen + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)))
        relatives, baselines, corrections = zip(*fits, strict=True)
        return cls(np.column_stack(relatives), baselines, edges, np.array(corrections))

    def take(self, rows: Array) -> Self:
        return evolve(self, relative=self.relative[rows])

    def chance(self, since: Array, horizon: float, stratum: Array) -> Array:
        """Of the event by `horizon`, for each row, given no event by `since`."""
        risk, free = np.zeros(len(since)), np.ones(len(since))
        passed = np.array([baseline.at(since) for baseline in self.baselines])
        for period, end in enumerate(np.minimum(self.edges[1:], horizon)):
            reached = np.maximum(passed, [[baseline.at(end)] for baseline in self.baselines])
            hazards = (reached - passed) * self.relative.T * self.correction[:, stratum, period]
            total, passed = hazards.sum(axis=0), reached
            risk += free * -np.expm1(-total) * hazards[0] / np.maximum(total, 1e-300)
            free *= np.exp(-total)
        return risk


def log_hazards(
    covariates: Sequence[Covariate], time: Array, event: Array, weight: Array, sample: Array
) -> Array:
    """Each row's score in a ridged proportional-hazards model, which is fitted on the rows in `sample`."""
    weight = weight[sample]
    table, events = RiskTable.of(time[sample], event[sample], weight), weight * event[sample]
    terms = np.array([term[sample] for covariate in covariates for term in covariate.terms()])
    terms = terms.reshape(-1, len(sample))
    residuals = events - weight * _baseline(table, np.ones(len(sample)))[1]
    chosen = np.sort(np.argsort(-np.abs(terms @ residuals))[:_MOST_TERMS])
    rows, ridge, slopes = terms[chosen], 1 + len(chosen) / 4, np.zeros(len(chosen))
    for _ in range(30 if events.any() and len(chosen) else 0):
        relative = np.exp((slopes @ rows).clip(-8, 8))
        expected = weight * relative * _baseline(table, relative)[1]
        centred = rows - (rows @ expected / expected.sum())[:, None]
        information = (centred * expected) @ centred.T + ridge * np.eye(len(chosen))
        step = np.linalg.solve(information, rows @ (events - expected) - ridge * slopes)
        slopes += step / max(1, 2 * np.abs(step).max())
        if np.abs(step).max() < 2e-3:
            break
    slope_of, score = dict(zip(chosen.tolist(), slopes, strict=True)), np.zeros(len(time))
    for place, term in enumerate(term for covariate in covariates for term in covariate.terms()):
        score += slope_of.get(place, 0.0) * term
    return score.clip(-8, 8)


def _baseline(table: RiskTable, relative: Array) -> tuple[StepCurve, Array]:
    """The cumulative hazard, and each row's exposure to it. As in a life table, an event is exposed for half a step."""
    tied = np.bincount(table.position, table.weight * relative * table.cause)
    steps = table.leaving(1) / np.maximum(table.at_risk(relative) - tied / 2, 1e-12)
    hazard = np.cumsum(steps)
    exposure = hazard[table.position] - table.cause * steps[table.position] / 2
    return StepCurve(table.times, np.append(0.0, hazard)), exposure
