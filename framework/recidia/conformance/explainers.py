"""Checks of explainers."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recidia.conformance.items import MIN_GROUP, check_items
from recidia.conformance.models import ModelTrial, adds_up_to
from recidia.conformance.trial import Checks, Skipped, Trial, require, same
from recidia.estimators.evidence import Evidence, HeldOut
from recidia.estimators.fitting import takes


class ExplainerTrial(Trial):
    def checks(self) -> Checks:
        return [seeds, input_unchanged, column_order, adds_up, report]

    @cached_property
    def model(self) -> ModelTrial:
        """The first model that provides what the explainer needs, fitted."""
        return ModelTrial(self.partner("model", self.spec.needs), self.outcome)

    @property
    def X(self) -> pd.DataFrame:
        return self.model.columns(self.new)

    def explain(self, X: pd.DataFrame) -> Any:
        explainer = self.build()
        outcome = {"y": self.new.observed.as_y()} if takes(explainer.explain, "y") else {}
        return explainer.explain(self.model.predictor, X, background=X[:10], **outcome)

    @cached_property
    def expected(self) -> Any:
        return self.explain(self.X)


def _numbers(explanation: Any) -> Any:
    if isinstance(explanation, pd.DataFrame):
        return explanation.select_dtypes("number")
    return getattr(explanation, "values", explanation)


def seeds(trial: ExplainerTrial) -> None:
    require(
        same(_numbers(trial.explain(trial.X)), _numbers(trial.expected)),
        "Two explanations of the same rows differ. Take `random_state`, and draw every random number from it.",
    )


def input_unchanged(trial: ExplainerTrial) -> None:
    X, model = trial.X, trial.model
    before = model.expected
    trial.explain(X)
    require(X.equals(trial.X), "It writes to X. Work on a copy.")
    require(
        same(model.of_new(model.fitted), before), "It changes the model that it explains. Work on a copy."
    )


def column_order(trial: ExplainerTrial) -> None:
    # Values may come in the order of the model's columns or of X's, so each row's are compared as a set.
    one, other = (_numbers(result) for result in (trial.explain(trial.X.iloc[:, ::-1]), trial.expected))
    require(
        same(np.sort(one), np.sort(other)), "Reordered columns change the explanation. Go by their names."
    )


def adds_up(trial: ExplainerTrial) -> None:
    explanation = trial.expected
    if not hasattr(explanation, "base_values") and "additive" not in trial.spec.provides:
        raise Skipped("Its result has no `base_values`, so it does not claim to add up.")
    shape = (len(trial.X), len(trial.model.predictor.columns))
    require(np.shape(explanation.values) == shape, f"`values` must be (rows, features), here {shape}.")
    require(
        adds_up_to(explanation, trial.model.expected),
        "`values` and `base_values` do not add up to the risk or the score. For log-odds, set `unit` to that.",
    )


def report(trial: ExplainerTrial) -> None:
    explainer, predictor = trial.build(), trial.model.predictor
    if not hasattr(explainer, "report_items"):
        raise Skipped("It has no `report_items`, so the report shows a summary of what `explain` returns.")
    held = [HeldOut(predictor, trial.X, trial.new.observed, None)]
    X = trial.model.columns(trial.train)
    check_items(
        explainer.report_items(
            Evidence(predictor, X, trial.train.observed, MIN_GROUP, 0, lambda: None, held.__iter__)
        )
    )
