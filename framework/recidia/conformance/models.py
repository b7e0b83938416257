"""Checks of models."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve
from scipy.special import expit
from sklearn.utils import get_tags

from recidia.arrays import Array
from recidia.conformance.cohort import FEATURES, HORIZONS, TRAINING_ROWS, Cohort, simulated
from recidia.conformance.estimators import EstimatorTrial
from recidia.conformance.trial import TOLERANCE, Checks, Skipped, Trial, require, same
from recidia.errors import listed
from recidia.estimators.factory import build
from recidia.estimators.fitting import fit_model, supported
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.predictor import Predictor, raw_columns
from recidia.estimators.timed import for_causes
from recidia.observed import Observed
from recidia.specs import ModelSpec

_SUMMARY = ["estimate", "sd", "low", "high", "ratio"]


class ModelTrial(EstimatorTrial):
    spec: ModelSpec

    @property
    def features(self) -> tuple[str, ...]:
        return FEATURES if self.spec.encoded or self.spec.raw_features else ()

    def checks(self) -> Checks:
        declared = [
            check for check in (summary, intervals, exact_shap) if check.__name__ in self.spec.provides
        ]
        if self.horizons:
            declared += [
                rising_risks,
                late_entry,
                competing_events,
                *[curves] * ("curves" in self.spec.provides),
            ]
        elif "survival" not in self.spec.outcomes:
            declared.append(censoring)
        return [valid_risks, direction, missing_values, weights, *super().checks(), *declared]

    @cached_property
    def encoder(self) -> Any:
        if self.spec.raw_features or not self.spec.encoded:
            return None
        encoder = Trial(self.partner("encoder", self.spec.needs), "binary").build()
        return encoder.fit(self.train.X, self.train.observed.event)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.encoder, self.fitted, self.features, self.horizons, self.spec.name)

    def columns(self, cohort: Cohort) -> pd.DataFrame:
        """The features, and any raw columns that the model asks for."""
        asked = [name for name in raw_columns(self.build()) if name not in FEATURES]
        return cohort.X.assign(**dict.fromkeys(asked, cohort.rating))

    def given(self, cohort: Cohort) -> pd.DataFrame:
        return Predictor(self.encoder, self.build(), self.features).model_input(self.columns(cohort))

    def output(self, estimator: Any, X: pd.DataFrame) -> Array:
        """The risk, or the risk at each horizon and then the score."""
        if not self.horizons:
            return np.asarray(estimator.predict_proba(X), dtype=float)[:, 1:]
        return np.column_stack([estimator.predict_risk(X, list(self.horizons)), estimator.predict(X)])


def valid_risks(trial: ModelTrial) -> None:
    trial.predictor.predicted(trial.columns(trial.new))
    if not trial.horizons:
        total = np.sum(trial.fitted.predict_proba(trial.given(trial.new)), axis=1)
        require(same(total, np.ones(len(total))), "The two columns of `predict_proba` must add up to 1.")


def direction(trial: ModelTrial) -> None:
    require(
        (np.cov(trial.new.truth, trial.expected.T)[0, 1:] > -TOLERANCE).all(),
        "Riskier people get lower values. Higher must mean riskier, in every risk and score.",
    )


def missing_values(trial: ModelTrial) -> None:
    X, model = trial.given(trial.new), trial.fitted
    X.iloc[0] = np.nan
    try:
        output = trial.output(model, X)
    except ValueError:
        # An encoder fills the gaps in features, so only raw input or the model's own claim makes this a fault.
        claimed = hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.allow_nan
        if claimed or trial.spec.raw_features or raw_columns(model):
            raise
    else:
        require(np.isfinite(output).all(), "A missing value gives NaN. Fill it, or raise ValueError.")


def weights(trial: ModelTrial) -> None:
    rise = (trial.weighted(2) - trial.weighted(0.1))[trial.new.X["debt<100"] == 1, 0].mean()
    require(
        rise > 0.02,
        "More weight on some people's events does not raise their risk. Use `sample_weight`: censoring needs it.",
    )


def censoring(trial: ModelTrial) -> None:
    timed = simulated("survival", TRAINING_ROWS, seed=0)
    model = trial.fit(AtHorizons(trial.build(), HORIZONS[-1:]), timed)
    risk, rate = model.predict(trial.given(timed)).mean(), timed.observed.rate(HORIZONS[-1])
    require(
        abs(risk - rate) < 0.15,
        f"With censoring weights its mean risk is {risk:.2f}, where the rate is {rate:.2f}. Weights are fractions.",
    )


def rising_risks(trial: ModelTrial) -> None:
    risks = trial.expected[:, :-1]
    require((np.diff(risks) > -TOLERANCE).all(), "A risk falls as the horizon grows. Return 1 − survival.")
    backwards = trial.fitted.predict_risk(trial.given(trial.new), list(trial.horizons[::-1]))
    require(
        same(backwards, risks[:, ::-1]), "The columns of `predict_risk` must follow the horizons as given."
    )


def late_entry(trial: ModelTrial) -> None:
    model, whole = trial.build(), trial.train.observed
    if "entry" not in supported(model):
        raise Skipped("Its `supports` lacks `entry`, so a study hands it cohorts from landmarks.")
    halves = [
        evolve(whole.until(whole.times / 2), entry=np.zeros(len(whole))),
        evolve(whole, entry=whole.times / 2),
    ]
    X = trial.given(trial.train)
    model.fit(
        pd.concat([X, X], ignore_index=True),
        pd.concat([pd.DataFrame(half.as_y()) for half in halves], ignore_index=True),
    )
    require(
        np.abs(trial.of_new(model) - trial.expected)[:, :-1].mean() < 0.02,
        "Cutting each follow-up in two changes its risks. A row is at risk only after its `entry`.",
    )


def competing_events(trial: ModelTrial) -> None:
    whole, X = trial.train.observed, trial.given(trial.train)
    died = (np.arange(len(whole)) % 2 == 0) & (whole.times > 2)
    observed = Observed.of_causes(np.where(died, 2, whole.event), np.where(died, 2.0, whole.times))
    risk = np.mean(
        fit_model(for_causes(trial.build(), observed), X, observed).predict_risk(X, list(HORIZONS))[:, -1]
    )
    incidence, ignoring = observed.rate(HORIZONS[-1]), observed.of_cause(1).rate(HORIZONS[-1])
    require(
        abs(risk - incidence) < (ignoring - incidence) / 2,
        f"With competing events its mean risk is {risk:.2f}, where the cumulative incidence is {incidence:.2f}. "
        "Take `competing` out of its `supports`, and Recidia fits it once for each cause.",
    )


def curves(trial: ModelTrial) -> None:
    risks = trial.predictor.predict_risk(trial.columns(trial.new), np.linspace(0, HORIZONS[-1], 9))
    require(
        same(risks[:, -1], trial.expected[:, -2]), "A risk depends on which other horizons are asked for."
    )


def summary(trial: ModelTrial) -> None:
    table = trial.fitted.summary()
    require(set(_SUMMARY) <= set(table.columns), f"`summary()` must have the columns {listed(_SUMMARY)}.")
    require(not (table["low"] > table["high"]).any(), "`low` exceeds `high` in `summary()`.")


def intervals(trial: ModelTrial) -> None:
    X, horizons = trial.given(trial.new), [list(trial.horizons)] * bool(trial.horizons)
    risk = trial.expected[:, :-1] if horizons else trial.expected[:, 0]
    low, high = trial.fitted.predict_interval(X, *horizons)
    require(np.shape(low) == np.shape(high) == risk.shape, f"Each bound must have the shape {risk.shape}.")
    # A mean may lie outside a very skewed interval.
    within = np.mean((low - TOLERANCE <= risk) & (risk <= high + TOLERANCE))
    require(within > 0.9 and low.min() >= 0 and high.max() <= 1, "Bounds must hold the risk, within 0 and 1.")


def exact_shap(trial: ModelTrial) -> None:
    if trial.fitted.exact_form() is None:
        raise Skipped("`exact_form()` is None with these options, so its Shapley values are sampled.")
    X = trial.columns(trial.new)
    explanation = build(trial.partner("explainer", ("additive",)), {}).explain(trial.predictor, X, X[:10])
    require(
        adds_up_to(explanation, trial.expected),
        f"`exact_form()` does not give the model's own prediction, in {explanation.unit}.",
    )


def adds_up_to(explanation: Any, output: Array) -> bool:
    """Whether it gives one of the model's risks, or its score. A `unit` of log-odds is undone."""
    total = np.sum(explanation.values, axis=1) + explanation.base_values
    if getattr(explanation, "unit", None) == "log-odds":
        total = expit(total)
    return any(same(total, column) for column in output.T)
