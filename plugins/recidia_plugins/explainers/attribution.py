"""Shapley values of any model: exact where it declares a form, and sampled otherwise."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import Array, Evidence, Predictor
from recidia_plugins.explainers.cost import BUDGET, prediction_cost
from recidia_plugins.explainers.exact import Method, exact_method
from recidia_plugins.explainers.model_view import SCORE, ModelView, some_rows
from recidia_plugins.explainers.sampled import sampled_values

SAMPLED = "sampled"
MOST_BACKGROUND = 100
_MOST_ROWS = 2_000
_FEWEST_ROWS = 20


def sampled_method(
    view: ModelView, horizon: float | None, permutations: int, seed: int | None, training_rows: int = 0
) -> Method:
    output, unit = view.output(horizon)
    cost = 2 * len(view.columns) * prediction_cost(view, training_rows)
    return Method(SAMPLED, unit, cost, partial(sampled_values, output, permutations=permutations, seed=seed))


@frozen(eq=False)
class CohortValues:
    """Values for a sample `X` of the cohort, measured from their mean, and a sentence on how they came about."""

    X: pd.DataFrame
    values: Array
    weights: Array
    persons: Array
    unit: str
    how: str

    @property
    def importance(self) -> "pd.Series[float]":
        """The mean absolute value by feature, largest first."""
        sizes = pd.Series(np.average(np.abs(self.values), 0, self.weights), index=self.X.columns)
        return sizes.sort_values(ascending=False, kind="stable")


# All three explainers rank features by these values.
_known: WeakKeyDictionary[Predictor, dict[object, CohortValues]] = WeakKeyDictionary()


def cohort_values(
    predictor: Predictor, evidence: Evidence, horizon: float | None = None, rows: int | None = None
) -> CohortValues:
    """For as many people as the budget allows, unless `rows` says."""
    known = _known.setdefault(predictor, {})
    key = (horizon, rows, evidence.seed, evidence.min_group, len(evidence.X))
    if key not in known:
        known[key] = _cohort_values(predictor, evidence, horizon, rows)
    return known[key]


def _cohort_values(
    predictor: Predictor, evidence: Evidence, horizon: float | None, rows: int | None
) -> CohortValues:
    view, observed = ModelView.of(predictor, evidence.X), evidence.observed
    fewest = max(_FEWEST_ROWS, 2 * evidence.min_group)
    drawn = some_rows(len(evidence.X), max(_MOST_ROWS, fewest, rows or 0), evidence.seed)
    sample, weights = view.frame(evidence.X.iloc[drawn]), observed.weights[drawn]

    def method_at(time: float | None) -> Method:
        return exact_method(view, time, sample) or sampled_method(
            view, time, 1, evidence.seed, len(evidence.X)
        )

    method = method_at(horizon)
    if method.unit == SCORE and view.horizons:  # a risk says more than a score of unknown unit
        method = method_at(horizon := view.horizons[-1])
    pairs = BUDGET / method.pair_cost
    against = int(np.clip(max(np.sqrt(pairs / 16), pairs / len(sample)), 2, MOST_BACKGROUND))
    explained = slice(rows or max(int(pairs / against), fewest))
    X, background = sample.iloc[explained], sample.iloc[-against:]
    if observed.weight is not None:  # systematic resampling, so that the background stands for the population
        marks = (np.arange(against) + 0.5) * weights.sum() / against
        background = sample.iloc[np.searchsorted(weights.cumsum(), marks)]
    values, _ = method.values(X, background)
    how = f"Values are {method.name}, for {len(X):,} people against a background of {len(background)}."
    unit = method.unit
    if view.horizons and (horizon is not None or view.output(None)[1] == "probability"):
        unit += f" of the event by time {view.horizons[-1] if horizon is None else horizon:g}"
    persons = drawn if observed.person is None else observed.person[drawn]
    # Against the whole cohort each feature's mean is 0. Centring removes what a small background adds to it.
    centred = values - np.average(values, 0, weights[explained])
    return CohortValues(X, centred, weights[explained], persons[explained], unit, how)
