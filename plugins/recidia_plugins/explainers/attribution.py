"""Shapley values of any model: exact where it declares a form, and sampled otherwise."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import Array, Evidence, Predictor
from recidia_plugins.explainers.cost import BUDGET, prediction_cost
from recidia_plugins.explainers.exact import Method, exact_method
from recidia_plugins.explainers.sampled import sampled_values
from recidia_plugins.explainers.subject import SCORE, Subject, some_rows

SAMPLED = "sampled"
MOST_BACKGROUND = 100
_MOST_ROWS = 2_000
_FEWEST_ROWS = 20


def method_for(
    subject: Subject,
    horizon: float | None,
    probe: pd.DataFrame,
    permutations: int,
    seed: int | None,
    training_rows: int = 0,
) -> Method:
    output, unit = subject.output(horizon)
    return exact_method(subject, horizon, probe) or Method(
        SAMPLED,
        unit,
        2 * len(subject.columns) * prediction_cost(subject, training_rows),
        partial(sampled_values, output, permutations=permutations, seed=seed),
    )


@frozen(eq=False)
class CohortValues:
    """Values for a sample `X` of the cohort, measured from their mean, and a sentence on how they came about."""

    X: pd.DataFrame
    values: Array
    unit: str
    how: str

    @property
    def importance(self) -> pd.Series:
        """The mean absolute value by feature, largest first."""
        sizes = pd.Series(np.abs(self.values).mean(axis=0), index=self.X.columns)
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
    subject = Subject.of(predictor, evidence.X)
    fewest = max(_FEWEST_ROWS, 2 * evidence.min_group)
    drawn = some_rows(len(evidence.X), max(_MOST_ROWS, fewest, rows or 0), evidence.seed)
    sample = subject.frame(evidence.X.iloc[drawn])
    method = method_for(subject, horizon, sample, 1, evidence.seed, len(evidence.X))
    if method.unit == SCORE and subject.horizons:  # a risk says more than a score of unknown unit
        horizon = subject.horizons[-1]
        method = method_for(subject, horizon, sample, 1, evidence.seed, len(evidence.X))
    pairs = BUDGET / method.pair_cost
    against = int(np.clip(max(np.sqrt(pairs / 16), pairs / len(sample)), 2, MOST_BACKGROUND))
    X, background = sample.iloc[: rows or max(int(pairs / against), fewest)], sample.iloc[-against:]
    values, _ = method.values(X, background)
    how = f"Values are {method.name}, for {len(X):,} people against a background of {len(background)}."
    unit = method.unit
    if subject.horizons and (horizon is not None or subject.output(None)[1] == "probability"):
        unit += f" of the event by {subject.horizons[-1] if horizon is None else horizon:g}"
    # Against the whole cohort each feature's mean is 0. Centring removes what a small background adds to it.
    return CohortValues(X, values - values.mean(axis=0), unit, how)
