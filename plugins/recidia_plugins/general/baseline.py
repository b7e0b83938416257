"""The model to beat."""

from typing import Any

import numpy as np
import pandas as pd

from recidia.api import Array, Observed, StepCurve, survival_curve
from recidia_plugins.general.either import EitherOutcome


class Baseline(EitherOutcome):
    """Gives everyone the training rows' event rate: one minus Kaplan-Meier under censoring."""

    def learn(
        self, frame: pd.DataFrame, observed: Observed, weight: Array | None, groups: Array | None
    ) -> None:
        if observed.time is None:
            self.times_, self.rates_ = np.empty(0), np.array([np.average(observed.event, weights=weight)])
        else:
            curve = survival_curve(observed.time, observed.event, weight)
            steps = np.flatnonzero(np.diff(curve.values))
            self.times_, self.rates_ = curve.times[steps], np.append(0.0, 1 - curve.values[steps + 1])

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        rates = self.rates_ if horizons is None else StepCurve(self.times_, self.rates_).at(horizons)
        return np.tile(rates, (len(frame), 1))

    def risk_score(self, frame: pd.DataFrame) -> Array:
        return np.zeros(len(frame))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
