"""Inverse probability of censoring weights (IPCW) where the length of follow-up depends on the features."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.stats.completion import Completion
from recidia.stats.covariates import Covariate
from recidia.stats.dependence import SMALLEST_STRATUM, censoring_strata
from recidia.stats.risk_sets import RiskTable, StepCurve

LEAST_FOLLOWED = 0.1
_ROWS_LEARNT_FROM = 50_000


@frozen(eq=False)
class Censoring:
    """Strata of people who were followed alike, each with its own Kaplan-Meier curve `G` of staying in sight.

    Attributes
    ----------
    predictors
        The columns that predict the length of follow-up, the clearest first.
    curves, cohort_curves
        By stratum, the `G` that weighs these rows, and that of the whole cohort. They differ in a group.
    completion
        What a model that is fitted at a horizon learns from, in place of weights.
    """

    predictors: tuple[str, ...]
    stratum: Array
    curves: tuple[StepCurve, ...]
    cohort_curves: tuple[StepCurve, ...]
    completion: Completion | None = None

    @classmethod
    def of(
        cls, X: pd.DataFrame, time: Array, cause: Array, weight: Array | None, horizon: float, among: Array
    ) -> Self | None:
        """Learnt from the rows `among`. None if one curve serves them all."""
        if (
            not ((cause == 0) & (time < horizon))[among].any()
            or not (by_horizon := cause * (time <= horizon)).any()
        ):
            return None
        sample = among
        if len(among) > _ROWS_LEARNT_FROM:
            sample = np.sort(np.random.default_rng(0).choice(among, _ROWS_LEARNT_FROM, replace=False))
        covariates = {str(name): Covariate.of(column) for name, column in X.items()}
        relative = np.ones(len(time)) if weight is None else weight / weight.mean()
        if (found := censoring_strata(covariates, time, cause, relative, horizon, sample)) is None:
            return None
        predictors, stratum = found
        members = (among[stratum[among] == code] for code in range(stratum.max() + 1))
        curves = tuple(_table(time, cause, weight, rows).censoring().steps_only() for rows in members)
        completion = Completion.of(
            [*covariates.values()], np.minimum(time, horizon), by_horizon, relative, stratum, sample
        )
        return cls(predictors, stratum, curves, curves, completion)

    def take(self, rows: Array) -> Self:
        return evolve(
            self, stratum=self.stratum[rows], completion=self.completion and self.completion.take(rows)
        )

    def strata(self) -> Iterator[tuple[int, Array]]:
        """Each stratum that occurs, with its rows."""
        for code in np.flatnonzero(np.bincount(self.stratum)).tolist():
            yield code, np.flatnonzero(self.stratum == code)

    def own(self, time: Array, cause: Array, weight: Array | None) -> Self:
        """With curves from these rows alone, in the strata where there are enough of them."""
        curves = list(self.cohort_curves)
        for code, rows in self.strata():
            if len(rows) >= SMALLEST_STRATUM:
                curves[code] = _table(time, cause, weight, rows).censoring().steps_only()
        return evolve(self, curves=tuple(curves))

    def reached(self, times: Array | float) -> Array:
        """By stratum, whether enough were followed that long for weights to stand in for the rest."""
        own, cohort = (
            np.array([g.just_before(times) for g in both]) for both in (self.curves, self.cohort_curves)
        )
        least = np.minimum(LEAST_FOLLOWED, cohort.max(axis=0) / 2)
        return np.asarray((own >= least) & (cohort >= least) & (own > 0))

    def in_sight(self, times: Array) -> Array:
        """Each row's `G` just before its own time in `times`."""
        shares = np.empty(len(times))
        for code, rows in self.strata():
            shares[rows] = self.curves[code].just_before(times[rows])
        return shares

    def incidence(self, table: RiskTable, cause: int) -> StepCurve:
        """Aalen-Johansen with everyone weighted by `1/G(t−)` (Robins and Finkelstein, 2000)."""
        reached, sums = self.reached(table.times), np.zeros((3, len(table.times)))
        for code, _ in self.strata():
            members = self.stratum == code
            parts = table.at_risk(members), table.leaving(None, members), table.leaving(cause, members)
            sums += (
                np.array(parts)
                * reached[code]
                / np.maximum(self.curves[code].just_before(table.times), 1e-12)
            )
        return table.incidence_from(*sums)


def _table(time: Array, cause: Array, weight: Array | None, rows: Array) -> RiskTable:
    return RiskTable.of(time[rows], cause[rows], None if weight is None else weight[rows])
