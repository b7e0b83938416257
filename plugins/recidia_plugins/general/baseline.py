"""The model to beat."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from recidia.api import Array, Observed, StepCurve
from recidia_plugins.general.either import EitherOutcome


class Baseline(EitherOutcome):
    """Gives everyone the training rows' event rate, by Kaplan-Meier or Aalen-Johansen under censoring.

    Examples
    --------
    >>> Baseline().fit([[1], [2], [3], [4]], [0, 0, 0, 1]).predict_proba([[5]])
    array([[0.75, 0.25]])
    """

    supports = ("entry", "competing")
    competing_: Sequence[tuple[Array, Array]] = ()

    def learn(self, frame: pd.DataFrame, observed: Observed) -> None:
        if observed.time is None:
            curves = [StepCurve(np.empty(0), np.array([observed.rate(None)]))]
        else:
            curves = [observed.incidence(cause).steps_only() for cause in observed.causes]
        (self.times_, self.rates_), *self.competing_ = ((curve.times, curve.values) for curve in curves)

    def incidences(self, frame: pd.DataFrame, horizons: Array) -> Array:
        curves = [StepCurve(*steps).at(horizons) for steps in [(self.times_, self.rates_), *self.competing_]]
        return np.repeat(np.array(curves)[:, None], len(frame), axis=1)

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        rates = self.rates_ if horizons is None else StepCurve(self.times_, self.rates_).at(horizons)
        return np.tile(rates, (len(frame), 1))

    def risk_score(self, frame: pd.DataFrame) -> Array:
        return np.zeros(len(frame))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
