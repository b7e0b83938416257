"""The curves of any model in which a score multiplies one baseline hazard."""

import numpy as np

from recidia.api import Array, StepCurve, SurvivalModel


class ProportionalHazards(SurvivalModel):
    """`risk_score` is a log-hazard. `learn` sets `times_`, and the cumulative `hazard_` there at a score of 0."""

    score_unit = "log-hazard"
    times_: Array
    hazard_: Array

    def risk(self, matrix: Array, horizons: Array) -> Array:
        baseline = StepCurve(self.times_, np.concatenate([[0.0], self.hazard_])).at(horizons)
        relative = np.exp(np.minimum(self.risk_score(matrix), 300.0))
        return np.asarray(-np.expm1(relative[:, None] * -baseline))
