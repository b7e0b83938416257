"""Gives a metric's plain function its horizon, censoring weights and threshold."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.estimators.fitting import takes
from recidia.estimators.inputs import as_horizons, as_weights, check_paired
from recidia.observed import Observed
from recidia.specs import MetricSpec


class Metric:
    """A metric, ready to call.

    `takes` says what it scores: `risk`, `label`, `score` or `curves`. A function with a parameter called
    `threshold` or `horizon` is given that too.
    """

    def __init__(self, spec: MetricSpec, options: Mapping[str, Any] | None = None, label: str | None = None):
        self.spec = spec
        self.name = label or spec.name
        self.options = dict(options or {})
        self.function: Callable[..., float] = partial(spec.load(), **self.options)
        own_kind = "risk" if "binary" in spec.outcomes else "score"
        self.takes = next((need for need in ("label", "score", "curves") if need in spec.needs), own_kind)
        self._wants = {name for name in ("threshold", "horizon") if takes(spec.load(), name)} - set(
            self.options
        )

    @property
    def at_horizon(self) -> bool:
        """Whether this is a yes/no metric, which has a value at each horizon."""
        return self.takes in ("risk", "label")

    def __call__(
        self,
        y: Any,
        prediction: Any,
        *,
        horizon: float | None = None,
        horizons: Any = None,
        threshold: float = 0.5,
        sample_weight: Any = None,
    ) -> float:
        """Score `prediction` against `y`.

        A yes/no metric needs `horizon` under censoring, and flags people whose risk is `threshold` or more. A
        metric of curves takes risks as (rows, times), with the times as `horizons` or as a frame's columns.
        """
        check_paired(y, prediction, "y and the prediction")
        observed, weight = Observed.of(y), as_weights(sample_weight, y)
        values = np.asarray(prediction, dtype=float)
        if not len(values) or not np.isfinite(values).all():
            raise RecidiaError(f"{self.name} needs a finite prediction for every row, and at least one row.")
        if self.takes == "curves":
            times = getattr(prediction, "columns", horizon) if horizons is None else horizons
            if times is None or values.shape[1:] != as_horizons(times).shape:
                raise RecidiaError(f"{self.name} needs risks as (rows, times), with the times as `horizons`.")
            values = pd.DataFrame(values, columns=as_horizons(times))
        elif values.size != len(values):
            raise RecidiaError(f"{self.name} needs one number for each row, not the shape {values.shape}.")
        else:
            values = values.ravel()
        if self.at_horizon:
            labels, weight = observed.at(horizon, weight)
            return self.of_risks(labels, values, weight, threshold)
        return self.of_times(observed, values, weight, horizon)

    def of_risks(self, labels: Array, risk: Array, weight: Array | None, threshold: Array | float) -> float:
        """A yes/no metric, on input that is already checked and weighted."""
        prediction = (risk >= threshold).astype(np.int8) if self.takes == "label" else risk
        extras = {"threshold": float(np.mean(threshold))} if "threshold" in self._wants else {}
        return float(self.function(labels, prediction, sample_weight=weight, **extras))

    def of_times(
        self, observed: Observed, prediction: Any, weight: Array | None, horizon: float | None
    ) -> float:
        """A survival metric, on input that is already checked. Its function's `y` has `.time` and `.event`."""
        if observed.time is None:
            raise RecidiaError(f"{self.name} needs y as a frame with the columns `time` and `event`.")
        extras = {"horizon": horizon} if "horizon" in self._wants else {}
        return float(self.function(observed.as_y(), prediction, sample_weight=weight, **extras))
