"""Checks that encoders and models share."""

import pickle
from copy import copy
from functools import cached_property
from io import BytesIO
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from recidia.arrays import Array
from recidia.conformance.cohort import TRAINING_ROWS, Cohort
from recidia.conformance.items import MIN_GROUP, check_items
from recidia.conformance.trial import Checks, Skipped, Trial, require, same
from recidia.estimators.fitting import takes
from recidia.exhibits import ReportContext
from recidia.registry import Entry, default_registry
from recidia.saving.archive import read_archive, write_archive


class EstimatorTrial(Trial):
    def checks(self) -> Checks:
        return [
            cloning,
            seeds,
            refitting,
            input_unchanged,
            row_order,
            one_row,
            column_order,
            pickling,
            saving,
            rows_declared,
            report,
        ]

    def given(self, cohort: Cohort) -> pd.DataFrame:
        """The estimator's input in an experiment."""
        raise NotImplementedError

    def output(self, estimator: Any, X: pd.DataFrame) -> Array:
        """All that it returns for `X`, as (rows, numbers)."""
        raise NotImplementedError

    def fit(self, estimator: Any, cohort: Cohort, **extras: Any) -> Any:
        estimator.fit(self.given(cohort), cohort.observed.as_y().copy(), **extras)
        return estimator

    @cached_property
    def fitted(self) -> Any:
        return self.fit(self.build(), self.train)

    @cached_property
    def expected(self) -> Array:
        return self.of_new(self.fitted)

    def of_new(self, estimator: Any) -> Array:
        return self.output(estimator, self.given(self.new))

    def weighted(self, weight: float) -> Array:
        """Its output once the people in debt stand in the training rows again, with an event and this weight.

        Rows that contradict each other make even a fully grown tree heed their weights.
        """
        estimator, train = self.build(), self.train
        if not takes(estimator.fit, "sample_weight"):
            raise Skipped(
                "`fit` takes no `sample_weight`, so under censoring its rows are repeated by weight."
            )
        rows = np.append(np.arange(TRAINING_ROWS), np.flatnonzero(train.X["debt<100"]))
        observed, again = train.observed.take(rows), np.arange(len(rows)) >= TRAINING_ROWS
        observed.event[again] = 1
        if observed.time is not None:
            observed.time[again] = np.ceil(observed.time[again] / 4)
        longer = Cohort(train.X.iloc[rows].reset_index(drop=True), observed, train.truth[rows])
        return self.of_new(self.fit(estimator, longer, sample_weight=np.where(again, weight, 1)))


def cloning(trial: EstimatorTrial) -> None:
    require(
        hasattr(trial.fitted, "get_params"), "It has no `get_params`. Derive it from recidia.api.Component."
    )
    options = [repr(clone(estimator).get_params()) for estimator in (trial.build(), trial.fitted)]
    require(
        options[0] == options[1], "`fit` changes an option. Keep what it learns in a name that ends in `_`."
    )


def seeds(trial: EstimatorTrial) -> None:
    require(
        same(trial.of_new(trial.fit(trial.build(), trial.train)), trial.expected),
        "Two fits on the same rows differ. Take `random_state=None`, and draw every random number from it.",
    )


def refitting(trial: EstimatorTrial) -> None:
    again = trial.fit(trial.fit(trial.build(), trial.new), trial.train)
    require(
        same(trial.of_new(again), trial.expected), "A second `fit` differs from a first. Start each afresh."
    )


def input_unchanged(trial: EstimatorTrial) -> None:
    X, y, estimator = trial.given(trial.train), trial.train.observed.as_y().copy(), trial.build()
    require(estimator.fit(X, y) is estimator, "`fit` must return `self`.")
    trial.output(estimator, X)
    require(
        X.equals(trial.given(trial.train)) and same(y, trial.train.observed.as_y()),
        "It writes to X or y, which other candidates share. Work on a copy.",
    )


def row_order(trial: EstimatorTrial) -> None:
    order = np.random.default_rng(0).permutation(len(trial.expected))
    require(
        same(trial.output(trial.fitted, trial.given(trial.new).iloc[order]), trial.expected[order]),
        "A person's result changes with the order of the rows. Go by position, and never by the index.",
    )


def one_row(trial: EstimatorTrial) -> None:
    require(
        same(trial.output(trial.fitted, trial.given(trial.new).iloc[3:4]), trial.expected[3:4]),
        "A person's result depends on who is scored with them. Learn means, ranks and levels in `fit` only.",
    )


def column_order(trial: EstimatorTrial) -> None:
    expected = trial.expected
    try:
        output = trial.output(trial.fitted, trial.given(trial.new).iloc[:, ::-1])
    except ValueError:
        return  # scikit-learn's way, and safe: an experiment keeps the order
    require(
        same(output, expected),
        "Reordered columns silently change the result. Align them by name, as recidia.api's base classes do.",
    )


def pickling(trial: EstimatorTrial) -> None:
    sent = joblib.wrap_non_picklable_objects(trial.fitted, keep_wrapper=False)
    require(
        same(trial.of_new(pickle.loads(pickle.dumps(sent))), trial.expected),
        "It differs after pickling, which is how it comes back from a worker process.",
    )


def _state(trial: EstimatorTrial) -> Any:
    if not hasattr(trial.fitted, "get_state"):
        raise Skipped("It has no `get_state` and `set_state`, so it can be compared but not saved.")
    return trial.fitted.get_state()


def saving(trial: EstimatorTrial) -> None:
    _state(trial)
    registry, file = copy(default_registry()), BytesIO()
    if not any(entry.spec is trial.spec for entry in registry.entries):
        registry.entries = [Entry(trial.spec, "kit", "kit"), *registry.entries]
    write_archive(file, trial.fitted, registry=registry)
    require(
        same(trial.of_new(read_archive(file, registry)), trial.expected),
        "It differs after saving and loading. Keep all that it learns in names that end in `_`.",
    )


def rows_declared(trial: EstimatorTrial) -> None:
    tables = [name for name, value in _state(trial).items() if getattr(value, "ndim", 0) > 1]
    held = [name for name in tables if len(_state(trial)[name]) == TRAINING_ROWS]
    require(
        not held or getattr(trial.fitted, "holds_rows", False),
        f"{', '.join(held)} has a row for each person. Set `holds_rows = True`, so that saving must be asked for.",
    )


def report(trial: EstimatorTrial) -> None:
    if not hasattr(trial.fitted, "report_items"):
        raise Skipped("It has no `report_items`, so it adds nothing to the report.")
    context = ReportContext(trial.given(trial.train), trial.train.observed, trial.horizons, MIN_GROUP)
    check_items(trial.fitted.report_items(context))
