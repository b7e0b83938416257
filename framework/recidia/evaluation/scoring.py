"""Applies metrics to predictions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.estimators.metric import Metric
from recidia.estimators.predictor import Predicted
from recidia.evaluation.settings import Settings
from recidia.observed import Observed
from recidia.stats.risk_sets import NoFollowUpError


class Measure(NamedTuple):
    """A metric at a horizon. The horizon is None for a yes/no outcome and for a metric of the whole follow-up."""

    metric: Metric
    horizon: float | None


def measures_of(metrics: Iterable[Metric], settings: Settings) -> list[Measure]:
    return [Measure(m, h) for m in metrics for h in (settings.risk_horizons if m.at_horizon else (None,))]


def ranking_measure(settings: Settings) -> Measure:
    return measures_of([settings.rank_by], settings)[-1]


class Scorer:
    """Scores any number of predictions for the same people, finding their censoring weights once."""

    def __init__(self, observed: Observed, settings: Settings) -> None:
        self.observed = observed
        self.settings = settings
        self._weighted: dict[float | None, tuple[Array, Array | None]] = {}

    def value(self, measure: Measure, predicted: Predicted, cuts: Array) -> float:
        """NaN where the metric is undefined. `cuts` holds thresholds by horizon, or by row and horizon."""
        metric, horizon = measure
        try:
            if metric.at_horizon:
                if horizon not in self._weighted:
                    self._weighted[horizon] = self.observed.at(horizon)
                labels, weight = self._weighted[horizon]
                column = self.settings.risk_horizons.index(horizon)
                return metric.of_risks(labels, predicted.risk[:, column], weight, cuts[..., column])
            last = self.settings.horizons[-1]
            if metric.takes == "score":
                return metric.of_times(self.observed, predicted.score, None, last)
            if predicted.curves is None:
                return np.nan
            curves = pd.DataFrame(predicted.curves, columns=self.settings.curve_times, dtype=float)
            return metric.of_times(self.observed, curves, None, last)
        except NoFollowUpError:  # a resample or a small group may hold nobody followed that long
            return np.nan
