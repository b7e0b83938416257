"""Applies metrics to predictions."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.estimators.metric import Metric
from recidia.estimators.predictor import Predicted
from recidia.estimators.sample import Sample, Z, wilson
from recidia.evaluation.intervals import Difference, Estimate
from recidia.evaluation.settings import Settings
from recidia.observed import Observed
from recidia.stats.risk_sets import NoFollowUpError

UNDEFINED = Estimate(np.nan, np.nan, np.nan, 0, np.array([np.nan]))
_GROUPS_KEPT = 400
_JACKKNIFE_GROUPS = 50
_ENOUGH_PEOPLE = 4_000
_ENOUGH_EVENTS = 400


class Measure(NamedTuple):
    """A metric at a horizon. The horizon is None for a yes/no outcome and for a metric of the whole follow-up.

    Examples
    --------
    >>> measure = Measure(Metric(rc.Registry().find("metric", "brier").spec), horizon=52)
    >>> measure.metric.at_horizon, measure.horizon
    (True, 52)
    """

    metric: Metric
    horizon: float | None


def measures_of(metrics: Iterable[Metric], settings: Settings) -> list[Measure]:
    return [Measure(m, h) for m in metrics for h in (settings.risk_horizons if m.at_horizon else (None,))]


def ranking_measure(settings: Settings) -> Measure:
    return measures_of([settings.rank_by], settings)[-1]


class Scorer:
    """Scores any number of predictions for the same people, finding their censoring weights once.

    Examples
    --------
    >>> def coin(context):
    ...     scorer, halves = Scorer(context.observed, context.settings), np.full((60, 1), 0.5)
    ...     brier = scorer.value(context.measure("brier"), Predicted(halves, halves[:, 0]), cuts=np.array([0.5]))
    ...     return [Exhibit("coin", "A risk of one half for everyone", pd.DataFrame({"brier": [brier]}))]
    >>> data = rc.Dataset(pd.DataFrame({"arrest": [0, 1, 0] * 20}), rc.Outcome("arrest"))
    >>> rc.Experiment(data, models=[], diagnostics=[rc.DiagnosticSpec("coin", coin, "A coin")]).run().table("coin")
       brier
    0   0.25
    """

    def __init__(self, observed: Observed, settings: Settings, rows: Array | None = None) -> None:
        """`rows` are these people's places in the dataset, so that the order of the folds changes no interval."""
        self.observed, self.settings, self._rows = observed, settings, rows
        self._weighted: dict[float | None, tuple[Array, Array | None]] = {}
        self._samples: dict[float | None, Sample] = {}

    def sample(self, horizon: float | None) -> Sample:
        if horizon not in self._samples:
            self._samples[horizon] = Sample(self.observed, horizon)
        return self._samples[horizon]

    def value(self, measure: Measure, predicted: Predicted, cuts: Array) -> float:
        """NaN where the metric is undefined. `cuts` holds thresholds by horizon, or by row and horizon."""
        prediction, horizon, cut = self._input(measure, predicted, cuts)
        if prediction is None:
            return np.nan
        try:
            if isinstance(prediction, pd.DataFrame) or not measure.metric.at_horizon:
                return measure.metric.of_times(self.observed, prediction, horizon)
            if horizon not in self._weighted:
                self._weighted[horizon] = self.observed.at(horizon)
            labels, weight = self._weighted[horizon]
            return measure.metric.of_risks(labels, prediction, weight, cut)
        except NoFollowUpError:  # a fold or a small group may hold nobody followed that long
            return np.nan

    def estimate(self, measure: Measure, predicted: Predicted, cuts: Array) -> Estimate:
        """The figure with an interval from the variance between people, while the predictions stay as they are."""
        prediction, horizon, cut = self._input(measure, predicted, cuts)
        sample = self.sample(horizon)
        if prediction is None or not sample.known.any():
            return UNDEFINED
        if (found := measure.metric.influence(sample, prediction, cut)) is None:
            return self._jackknifed(measure, predicted, cuts, sample.rarer)
        (by_person,) = sample.by_person(found.rows[None], found.weighted_at_horizon)
        variance = np.array([by_person @ by_person + found.unseen])
        if found.scale is None:
            figures = found.value + Z * np.sqrt(variance) * [0, -1, 1]
        else:
            share = np.array([found.value / found.scale])
            figures = found.scale * wilson(share, variance / found.scale**2, np.array([found.people]))[0]
        deviations = np.bincount(self._kept_groups, by_person)
        return Estimate(found.value, float(figures[1]), float(figures[2]), found.people, deviations)

    def _input(
        self, measure: Measure, predicted: Predicted, cuts: Array
    ) -> tuple[Array | pd.DataFrame | None, float | None, Array]:
        """What the metric scores, at which horizon, and with which thresholds."""
        horizons = self.settings.risk_horizons
        if measure.metric.at_horizon:
            column = horizons.index(measure.horizon)
            return predicted.risk[:, column], measure.horizon, cuts[..., column]
        if measure.metric.takes == "score":
            return predicted.score, horizons[-1], cuts
        if predicted.curves is None:
            return None, horizons[-1], cuts
        return pd.DataFrame(predicted.curves, columns=self.settings.curve_times), horizons[-1], cuts

    def _jackknifed(self, measure: Measure, predicted: Predicted, cuts: Array, people: int) -> Estimate:
        """For a metric that is only a function: leave out each of some random groups of people in turn."""
        value = self.value(measure, predicted, cuts)
        share, parts = self._all_but_one_group
        values = np.array(
            [
                s.value(measure, predicted.take(rows), cuts[rows] if cuts.ndim > 1 else cuts)
                for s, rows in parts
            ]
        )
        if np.isfinite(values).mean() < 0.5:
            return Estimate(value, np.nan, np.nan, people, UNDEFINED.deviations)
        values[~np.isfinite(values)] = values[np.isfinite(values)].mean()
        deviations = (values.mean() - values) * np.sqrt(share * (1 - 1 / len(parts)))
        low, high = Difference(value, float(np.linalg.norm(deviations)), len(parts) - 1).interval()
        return Estimate(value, low, high, people, deviations)

    @cached_property
    def _person(self) -> Array:
        person = self._rows if self.observed.person is None else self.observed.person
        return np.arange(len(self.observed)) if person is None else np.unique(person, return_inverse=True)[1]

    @cached_property
    def _lots(self) -> Array:
        """Each person's place in a random order. It ignores the study's seed, as an instrument's figures must."""
        return np.random.default_rng(0).permutation(self._person.max() + 1)

    @cached_property
    def _kept_groups(self) -> Array:
        return (
            np.random.default_rng(0).permutation(int(self.sample(self.settings.risk_horizons[-1]).people()))
            % _GROUPS_KEPT
        )

    @cached_property
    def _all_but_one_group(self) -> tuple[float, list[tuple["Scorer", Array]]]:
        """From a large cohort only a share of the people is drawn, so that the cost stops growing."""
        rate, lot = self.observed.event.mean(), self._lots[self._person]
        drawn = int(
            min(len(self._lots), max(_ENOUGH_PEOPLE, _ENOUGH_EVENTS / max(min(rate, 1 - rate), 1e-9)))
        )
        rows = np.flatnonzero(lot < drawn)
        parts = (
            rows[lot[rows] % _JACKKNIFE_GROUPS != group] for group in range(min(_JACKKNIFE_GROUPS, drawn))
        )
        return drawn / len(self._lots), [
            (Scorer(self.observed.take(part), self.settings), part) for part in parts
        ]
