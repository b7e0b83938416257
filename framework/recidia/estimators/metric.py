"""Gives a metric's plain function its horizon, censoring weights and threshold."""

from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from attrs import evolve
from numpy.typing import ArrayLike

from recidia.arrays import Array, Columns
from recidia.errors import RecidiaError
from recidia.estimators.fitting import takes, wants_observed
from recidia.estimators.inputs import as_frame, as_horizons, as_weights, check_paired
from recidia.estimators.sample import Influence, Sample
from recidia.observed import Observed, Y
from recidia.registry import default_registry
from recidia.specs import MetricSpec


class Metric:
    """A metric, ready to call.

    `takes` says what it scores: `risk`, `label`, `score` or `curves`. A function with a parameter called
    `threshold` or `horizon` is given that too.

    Examples
    --------
    >>> auc = Metric(rc.Registry().find("metric", "auc").spec)
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    0.75
    """

    def __init__(
        self, spec: MetricSpec, options: Mapping[str, object] | None = None, label: str | None = None
    ):
        self.spec = spec
        self.name = label or spec.name
        self.options = dict(options or {})
        spec.check_options(self.options)
        target = spec.load()
        self.function: Callable[..., float] = partial(target, **self.options)
        own_kind = "risk" if "binary" in spec.outcomes else "score"
        self.takes = next((need for need in ("label", "score", "curves") if need in spec.needs), own_kind)
        self._wants = {name for name in ("threshold", "horizon") if takes(target, name)} - set(self.options)
        self._wants_observed = wants_observed(target)

    @property
    def at_horizon(self) -> bool:
        """Whether this is a yes/no metric, which has a value at each horizon."""
        return self.takes in ("risk", "label")

    @property
    def by_order(self) -> bool:
        """Whether it depends only on the order of people and on who is flagged, not on the size of the risks."""
        return self.spec.by_order or self.takes in ("label", "score")

    def __call__(
        self,
        y: Y,
        prediction: ArrayLike,
        *,
        horizon: float | None = None,
        horizons: ArrayLike | None = None,
        threshold: float = 0.5,
        sample_weight: ArrayLike | None = None,
        X: Columns | None = None,
    ) -> float:
        """Score `prediction` against `y`.

        A yes/no metric needs `horizon` under censoring, and flags people whose risk is `threshold` or more. A
        metric of curves takes risks as (rows, times), with the times as `horizons` or as a frame's columns.
        With the features as `X`, the censoring weights depend on them, as they do in a study.
        """
        check_paired(y, prediction, "y and the prediction")
        observed = Observed.of(y).weighted(as_weights(sample_weight, y))
        observed.require_only(["competing"], f"The metric {self.name}")
        values = np.asarray(prediction, dtype=float)
        if not len(values) or not np.isfinite(values).all():
            raise RecidiaError(f"{self.name} needs a finite prediction for every row, and at least one row.")
        curves, last = None, horizon
        if self.takes == "curves":
            given = prediction.columns if isinstance(prediction, pd.DataFrame) else horizon
            if (times := given if horizons is None else horizons) is None or values.shape[1:] != as_horizons(
                times
            ).shape:
                raise RecidiaError(f"{self.name} needs risks as (rows, times), with the times as `horizons`.")
            curves, last = pd.DataFrame(values, columns=as_horizons(times)), as_horizons(times).max()
        elif values.size != len(values):
            raise RecidiaError(f"{self.name} needs one number for each row, not the shape {values.shape}.")
        if X is not None and observed.time is not None:
            check_paired(X, y)
            observed = observed.given(as_frame(X), observed.time.max() if last is None else last)
        if self.at_horizon:
            labels, weight = observed.at(horizon)
            return self.of_risks(labels, values.ravel(), weight, threshold)
        return self.of_times(observed, values.ravel() if curves is None else curves, horizon)

    def of_risks(self, labels: Array, risk: Array, weight: Array | None, threshold: Array | float) -> float:
        """A yes/no metric, on input that is already checked and weighted."""
        extras = {"threshold": float(np.mean(threshold))} if "threshold" in self._wants else {}
        return float(self.function(labels, self._cut(risk, threshold), sample_weight=weight, **extras))

    def of_times(self, observed: Observed, prediction: Array | pd.DataFrame, horizon: float | None) -> float:
        """A survival metric, on input that is already checked. Its function's `y` has `.time` and `.event`."""
        if observed.time is None:
            raise RecidiaError(f"{self.name} needs y as a frame with the columns `time` and `event`.")
        extras = {"horizon": horizon} if "horizon" in self._wants else {}
        if self._wants_observed:
            return float(self.function(observed, prediction, **extras))
        # Someone with a competing event can never have the event, so they stay event-free to the end.
        time = np.where(observed.status > 1, observed.time.max(), observed.time)
        y = evolve(observed, time=time, cause=None).as_y()
        return float(self.function(y, prediction, sample_weight=observed.weight, **extras))

    def influence(
        self, sample: Sample, prediction: Array | pd.DataFrame, threshold: Array
    ) -> Influence | None:
        """The figure with each row's influence on it, if the spec says how that is found."""
        if not self.spec.influence or self.options:
            return None
        given = prediction if isinstance(prediction, pd.DataFrame) else self._cut(prediction, threshold)
        found: Influence = resolve_name(self.spec.influence)(sample, given)
        return found

    def _cut(self, risk: Array, threshold: Array | float) -> Array:
        return (risk >= threshold).astype(np.int8) if self.takes == "label" else risk


def metric(name: str, **options: object) -> Metric:
    """A metric, called as `metric(y, prediction, horizon=...)`.

    Examples
    --------
    >>> metric("auc")([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    spec = default_registry().find("metric", name).spec
    assert isinstance(spec, MetricSpec)
    return Metric(spec, options)
