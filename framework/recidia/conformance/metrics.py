"""Checks of metrics."""

from functools import cached_property

import numpy as np
from attrs import evolve

from recidia.arrays import Array
from recidia.conformance.cohort import HORIZONS, Cohort, simulated
from recidia.conformance.trial import Checks, Trial, require, same
from recidia.estimators.metric import Metric
from recidia.observed import Observed
from recidia.specs import MetricSpec


class MetricTrial(Trial):
    spec: MetricSpec

    def checks(self) -> Checks:
        ranks = self.spec.higher_is_better is not None
        return [within_bounds, *[direction] * ranks, row_order, weights, no_events, input_unchanged]

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.spec, self.spec.kit_options)

    @cached_property
    def train(self) -> Cohort:
        return simulated(self.outcome, 600, seed=0)

    def prediction(self, sign: int = 1) -> Array:
        """The truth, or its reverse, in the form that the metric takes."""
        risks = evolve(self.train, truth=sign * self.train.truth).true_risks
        return np.asarray(risks if self.metric.takes == "curves" else risks[:, -1])

    def value(self, observed: Observed, prediction: Array, weight: Array | None = None) -> float:
        return self.metric(
            observed, prediction, horizon=HORIZONS[-1], horizons=HORIZONS, sample_weight=weight
        )

    def of_rows(self, rows: Array, weight: Array | None = None) -> float:
        return self.value(self.train.observed.take(rows), self.prediction()[rows], weight)

    @property
    def everyone(self) -> Array:
        return np.arange(len(self.train.truth))


def within_bounds(trial: MetricTrial) -> None:
    (low, high), observed = trial.spec.bounds, trial.train.observed
    for value in (trial.value(observed.take(trial.everyone), trial.prediction(sign)) for sign in (1, -1)):
        require(
            np.isfinite(value) and low <= value <= high,
            f"It gives {value:g}, not a number within its `bounds`, {low:g} to {high:g}.",
        )


def direction(trial: MetricTrial) -> None:
    good, bad = (trial.value(trial.train.observed.take(trial.everyone), trial.prediction(s)) for s in (1, -1))
    require(
        good > bad if trial.spec.higher_is_better else good < bad,
        f"The true risks score {good:.3g} and their reverse {bad:.3g}. Correct `higher_is_better`.",
    )


def row_order(trial: MetricTrial) -> None:
    shuffled = np.random.default_rng(0).permutation(trial.everyone)
    require(
        same(trial.of_rows(shuffled), trial.of_rows(trial.everyone)), "It changes with the order of the rows."
    )


def weights(trial: MetricTrial) -> None:
    counts = np.random.default_rng(0).integers(4, size=len(trial.everyone))
    require(
        same(trial.of_rows(trial.everyone, counts), trial.of_rows(trial.everyone.repeat(counts))),
        "A weight of 2 must count as two rows, and 0 as none. Censoring needs `sample_weight`.",
    )


def no_events(trial: MetricTrial) -> None:
    with np.errstate(all="ignore"):
        value = trial.of_rows(np.flatnonzero(trial.train.observed.event == 0))
    require(
        not np.isinf(value), "It is infinite in a group with no events. Return NaN where it is undefined."
    )


def input_unchanged(trial: MetricTrial) -> None:
    observed, prediction = trial.train.observed.take(trial.everyone), trial.prediction()
    weight = np.full(len(prediction), 2.0)
    trial.value(observed, prediction, weight)
    require(
        same(observed.as_y(), trial.train.observed.as_y())
        and same(prediction, trial.prediction())
        and (weight == 2).all(),
        "It writes to its input, which the other metrics share. Work on a copy.",
    )
