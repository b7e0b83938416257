"""The curves of any model in which a score multiplies a baseline hazard."""

import numpy as np

from recidia.api import Array, StepCurve, SurvivalModel
from recidia_plugins.regression.risk_sets import RiskSets


class ProportionalHazards(SurvivalModel):
    """`risk_score` is a log-hazard. `learn` sets `times_`, and the cumulative `hazard_` there at a score of 0."""

    times_: Array
    hazard_: Array

    @property
    def score_unit(self) -> str:
        return "probability" if self.rivals_ else "log-hazard"

    def risk(self, matrix: Array, horizons: Array) -> Array:
        relative = np.exp(np.minimum(self.risk_score(matrix), 300.0))
        return np.asarray(-np.expm1(relative[:, None] * -self._baseline_at(matrix, horizons)))

    def _learn_baseline(self, sets: RiskSets, score: Array) -> None:
        self.times_, self.hazard_ = sets.times[1:], sets.baseline_hazard(score)[1:]

    def _baseline(self) -> StepCurve:
        return StepCurve(self.times_, np.concatenate([[0.0], self.hazard_]))

    def _baseline_at(self, matrix: Array, horizons: Array) -> Array:
        return self._baseline().at(horizons)
