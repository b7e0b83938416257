"""Checks of encoders."""

from typing import Any

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.conformance.cohort import Cohort
from recidia.conformance.estimators import EstimatorTrial
from recidia.conformance.trial import Checks, require, same
from recidia.estimators.predictor import encoder_output


class EncoderTrial(EstimatorTrial):
    def checks(self) -> Checks:
        return [training_rows, missing_values, unseen_levels, no_leak, weights, *super().checks()]

    def given(self, cohort: Cohort) -> pd.DataFrame:
        return cohort.X.copy()

    def output(self, estimator: Any, X: pd.DataFrame) -> Array:
        return _numbers(estimator, estimator.transform(X), X)


def _numbers(encoder: Any, output: Any, X: pd.DataFrame) -> Array:
    return np.asarray(encoder_output(encoder, output, X), dtype=float)


def training_rows(trial: EncoderTrial) -> None:
    encoder, X = trial.build(), trial.given(trial.train)
    output = _numbers(encoder, encoder.fit_transform(X, trial.train.observed.as_y()), X)
    require(
        output.shape[1] == trial.expected.shape[1] and same(trial.of_new(encoder), trial.expected),
        "`fit_transform` must learn what `fit` learns, and give the columns that `transform` gives.",
    )


def missing_values(trial: EncoderTrial) -> None:
    X = trial.given(trial.new)
    X.iloc[0] = np.nan
    require(
        np.isfinite(trial.output(trial.fitted, X)).all(),
        "Its output has gaps, which most models refuse. Fill them from the training rows: see recidia.api.Design.",
    )


def unseen_levels(trial: EncoderTrial) -> None:
    X = trial.given(trial.new).dropna()
    X["offence"] = X["offence"].cat.rename_categories({"theft": "arson"})
    output, known = trial.output(trial.fitted, X), (X["offence"] != "arson").to_numpy()
    require(np.isfinite(output).all(), "A nominal level that no training row had gives NaN. Give it a value.")
    require(
        same(output[known], trial.expected[X.index[known]]),
        "A new level changes the encoding of the others. Go by the levels seen in `fit`, and not by codes.",
    )


def no_leak(trial: EncoderTrial) -> None:
    encoder, event = trial.build(), trial.train.observed.at(max(trial.horizons, default=None))[0]
    X = trial.given(trial.train).assign(officer=pd.Categorical(np.arange(len(event)) // 2))
    output = _numbers(encoder, encoder.fit_transform(X, trial.train.observed.as_y()), X)
    varying = output[:, np.ptp(output, axis=0) > 0]
    require(
        not (np.abs(np.corrcoef(event, varying.T)[0, 1:]) > 0.55).any(),
        "A column of thin levels hands each training row its own outcome. Cross-fit it in `fit_transform`.",
    )


def weights(trial: EncoderTrial) -> None:
    require(
        not same(trial.weighted(2), trial.weighted(0.1)),
        "`fit` takes `sample_weight` and ignores it. Use it, or remove the parameter.",
    )
