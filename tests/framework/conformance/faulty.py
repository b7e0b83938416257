"""Sound components, each with faults that can be switched on one at a time."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit

import recidia as rc
from recidia.api import Additive, Classifier, Design, Exhibit, SurvivalModel, as_frame, fit_log_odds


class Faults:
    """The faults that an encoder and a model can share. `shift` is added to all that they return."""

    def __init__(self, fault=None, random_state=None):
        self.fault = fault
        self.random_state = random_state
        if fault == "loading":
            raise ImportError("a library is missing")

    def after_fit(self, X):
        self.offset_ = np.random.default_rng(None if self.fault == "seeds" else self.random_state).random()
        self.fits_ = getattr(self, "fits_", 0) + 1
        if self.fault == "refitting":
            self.offset_ += self.fits_
        if self.fault == "cloning":
            self.random_state += 1
        if self.fault == "input_unchanged":
            X["age"] = X["age"].round()
        if self.fault == "rows_declared":
            self.rows_ = X.to_numpy()
        self.hidden = 1.0
        return self

    def shift(self, X):
        X = as_frame(X)
        by_fault = {
            "row_order": lambda: np.arange(len(X)) / 100,
            "one_row": lambda: X["age"].mean() / 100,
            "column_order": lambda: X.iloc[:, 0].fillna(0).to_numpy(float) / 100,
            "missing_values": lambda: 0 * X["age"].to_numpy(),
            "saving": lambda: getattr(self, "hidden", 0),
            "pickling": lambda: getattr(self, "hidden", 0),
        }
        return np.broadcast_to(self.offset_ + by_fault.get(self.fault, float)(), len(X))

    def __getstate__(self):
        return {
            name: value for name, value in vars(self).items() if name != "hidden" or self.fault != "pickling"
        }

    def report_items(self, context):
        return [exhibit(self.fault, len(context.X))]


def exhibit(fault, rows):
    frame = pd.DataFrame({"people": np.ones(rows if fault == "report" else 2), "rate": 0.5})
    draw = (lambda frame, figure: None) if fault == "blank" else lambda frame, figure: figure.subplots()
    rates = ("share",) if fault == "rates" else ("rate",)
    return Exhibit("mine", "Mine", frame, "", draw, "" if fault == "alt" else "Nothing", "people", rates)


class Line(Faults, Classifier):
    def fit(self, X, y, sample_weight=None):
        if self.fault == "censoring" and sample_weight is not None:
            sample_weight = np.asarray(sample_weight).astype(int)
        super().fit(X, y, None if self.fault == "weights" else sample_weight)
        return self.after_fit(X)

    def learn(self, data):
        weight = np.ones(len(data.event)) if data.weight is None else data.weight
        columns = np.column_stack([data.matrix, np.ones(len(weight))])
        fitted = fit_log_odds(columns, weight * data.event, weight, np.full(columns.shape[1], 0.01))[0]
        self.slopes_, self.intercept_ = fitted[:-1] * (-1 if self.fault == "direction" else 1), fitted[-1]

    def predict_proba(self, X):
        risk = expit(self.matrix(X) @ self.slopes_ + self.intercept_ + self.shift(X) / 10)
        risk = risk * 2 if self.fault == "valid_risks" else risk
        return np.column_stack([1 - risk, risk])

    def exact_form(self):
        intercept = self.intercept_ + self.offset_ / 10 + (self.fault == "exact_shap")
        return Additive(lambda matrix: matrix * self.slopes_, intercept, "log-odds")

    def summary(self):
        columns = ["estimate", "sd", "low", "high", "ratio"][: 2 if self.fault == "summary" else None]
        return pd.DataFrame(dict.fromkeys(columns, self.slopes_))

    def predict_interval(self, X):
        risk = self.predict_proba(X)[:, 1]
        return risk**2, risk ** (1.5 if self.fault == "intervals" else 0.5)


class Hazard(SurvivalModel):
    def __init__(self, fault=None):
        self.fault = fault

    @property
    def supports(self):
        return ("entry", "competing") if self.fault == "competing_events" else ("entry",)

    def learn(self, data):
        entry = 0 if data.observed.entry is None or self.fault == "late_entry" else data.observed.entry
        self.rate_ = np.average(data.event, weights=data.weight) / np.average(
            data.time - entry, weights=data.weight
        )

    def risk_score(self, matrix):
        return np.zeros(len(matrix))

    def risk(self, matrix, horizons):
        horizons = np.sort(horizons) if self.fault == "sorted" else horizons
        risk = 1 - np.exp(-self.rate_ * horizons * (len(horizons) if self.fault == "curves" else 1))
        return np.tile(1 - risk if self.fault == "rising_risks" else risk, (len(matrix), 1))


class Numbers(Faults, Design):
    levels, expand_ordinal, drop_reference = None, False, False

    def fit(self, X, y, sample_weight=None):
        self.fit_matrix(self.remember_columns(X))
        self.rate_ = np.average(y, weights=None if self.fault == "weights" else sample_weight)
        return self.after_fit(X)

    def fit_transform(self, X, y):
        encoded = self.fit(X, y).transform(X)
        if self.fault == "no_leak" and "officer" in X:
            encoded["officer"] = pd.Series(y).groupby(X["officer"], observed=True).transform("mean")
        return encoded.iloc[:, 1:] if self.fault == "training_rows" else encoded

    def transform(self, X):
        encoded = super().transform(X).add(self.shift(X) + self.rate_, axis=0)
        if self.fault == "unseen_levels":
            encoded[(X["offence"] == "arson").to_numpy()] = np.nan
        return encoded


def error(y, risk, *, sample_weight=None, fault=None):
    if fault == "input_unchanged":
        risk[:] = risk.round(1)
    if fault == "row_order":
        risk = np.sort(risk)
    mean = np.average(np.abs(y - risk), weights=None if fault == "weights" else sample_weight)
    by_fault = {"direction": 1 - mean, "within_bounds": 100 * mean, "no_events": mean if y.any() else np.inf}
    return by_fault.get(fault, mean)


class EvenShares:
    def __init__(self, fault=None):
        self.fault = fault
        if fault == "loading":
            raise ImportError("a library is missing")

    def explain(self, model, X, background=None):
        if self.fault == "input_unchanged":
            X["age"] = X["age"].round()
        values = np.tile(model.predict(X)[:, None] / X.shape[1], X.shape[1])
        moved = {"seeds": np.random.default_rng().random(), "column_order": len(X.columns[0])}.get(
            self.fault, 0
        )
        values[:, :2] += [moved, -moved]
        return SimpleNamespace(values=values, base_values=0.01 * (self.fault == "adds_up"))

    def report_items(self, evidence):
        return [exhibit(self.fault, len(evidence.X))]


def sizes(context, fault=None):
    if fault == "input_unchanged":
        context.predictions["risk"] = 0.0
    noise = np.random.default_rng(None if fault == "repeatable" else 0).random()
    table = Exhibit(
        "other" if fault == "declared_tables" else "mine", "Mine", pd.DataFrame({"noise": [noise]})
    )
    return [exhibit(fault, len(context.data)), table]


SPECS = {
    "diagnostic": rc.DiagnosticSpec("sizes", sizes, "", outcomes="binary", tables="mine"),
    "model": rc.ModelSpec("line", Line, "", provides=("summary", "intervals", "exact_shap")),
    "survival": rc.ModelSpec("hazard", Hazard, "", outcomes="survival", provides="curves"),
    "encoder": rc.EncoderSpec("numbers", Numbers, ""),
    "metric": rc.MetricSpec("error", error, "", higher_is_better=False, bounds=(0, 1)),
    "explainer": rc.ExplainerSpec("even", EvenShares, ""),
}
