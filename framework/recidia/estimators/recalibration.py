"""Logistic recalibration of a model's risks (Cox 1958; Steyerberg and others 2004)."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from scipy.special import expit, logit

from recidia.arrays import Array

_NEAREST_TO_CERTAIN = 1e-9


def log_odds(risk: Array) -> Array:
    return np.asarray(logit(np.clip(risk, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)))


@frozen
class Recalibration:
    """New log-odds are `intercept + slope ×` the old. Between `horizons`, both are interpolated.

    A yes/no outcome has the one horizon 0.
    """

    horizons: list[float]
    intercepts: list[float]
    slopes: list[float]

    def __call__(self, risk: Array, horizons: Sequence[float]) -> Array:
        times = np.asarray(horizons if len(horizons) else [0.0])
        intercept, slope = (np.interp(times, self.horizons, part) for part in (self.intercepts, self.slopes))
        order = np.argsort(times)
        rising = np.maximum.accumulate(expit(intercept + slope * log_odds(risk))[:, order], axis=1)
        return np.asarray(rising[:, np.argsort(order)])
