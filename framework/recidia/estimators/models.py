"""Base classes that check a model's input, so that its own file holds little but its mathematics."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from recidia.arrays import Array
from recidia.errors import RecidiaError, RecidiaWarning, listed
from recidia.estimators.component import Component
from recidia.estimators.design import Design
from recidia.estimators.inputs import as_horizons, as_weights, check_paired
from recidia.levels import level_key
from recidia.observed import Observed, is_survival


@frozen(eq=False)
class Training:
    """Checked training rows: `matrix` as float64 with no gaps, and the whole outcome. Do not write to them.

    Rows of weight 0 are gone. `time` is empty for a classifier, and `groups` marks the rows of one person.
    """

    matrix: Array
    observed: Observed

    @property
    def event(self) -> Array:
        return self.observed.event

    @property
    def time(self) -> Array:
        return np.empty(0) if self.observed.time is None else self.observed.time

    @property
    def weight(self) -> Array | None:
        return self.observed.weight

    @property
    def groups(self) -> Array | None:
        return self.observed.person

    def take(self, rows: Array) -> "Training":
        return Training(self.matrix[rows], self.observed.take(rows))


class Model(Component):
    """Takes any columns: `design_` imputes them and turns levels into numbers, unless an encoder has.

    `design_.terms_` names the matrix's columns and `design_.sources_` the user's column behind each. Set
    `drops_reference` in a regression, whose indicators must be measured against a reference level.
    """

    drops_reference: ClassVar[bool] = False
    supports: ClassVar[tuple[str, ...]] = ()

    def learn(self, data: Training) -> None:
        """Fit, keeping the result in attributes that end in `_`."""
        raise NotImplementedError

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        """The training rows as numbers. To code the columns your own way, override this and `matrix`."""
        self.design_ = Design(drop_reference=self.drops_reference)
        return self.design_.fit_matrix(frame)

    def matrix(self, X: Any) -> Array:
        """`X` in the form that `learn` saw."""
        frame = self.known_columns(X)
        return self.design_.matrix(frame)

    def _learn_from(
        self, X: Any, frame: pd.DataFrame, y: Observed, sample_weight: Any, groups: Any
    ) -> Training:
        weight = as_weights(sample_weight, X if isinstance(X, pd.DataFrame) else frame.index)
        groups = None if groups is None else np.asarray(groups)
        if weight is not None and not weight.all():
            kept = np.flatnonzero(weight)
            frame, y, weight = frame.iloc[kept], y.take(kept), weight[kept]
            groups = None if groups is None else groups[kept]
        if not y.event.any():
            raise RecidiaError("The training rows hold one class only: nobody had the event.")
        if y.time is None and y.event.all():
            raise RecidiaError("The training rows hold one class only: everybody had the event.")
        y.require_only(self.supports, type(self).__name__)
        matrix = self.fit_matrix(frame)
        data = Training(matrix, evolve(y.weighted(weight), person=y.person if groups is None else groups))
        self.learn(data)
        return data


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """A yes/no model. Write `learn` and `risk`."""

    def risk(self, matrix: Array) -> Array:
        """The probability of the event, for each row."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        frame = self.remember_columns(X)
        check_paired(X if isinstance(X, pd.DataFrame) else frame.index, y)
        if is_survival(y):
            raise RecidiaError(
                "A classifier needs horizons for a time-to-event outcome: rc.model(name, horizons=[...])."
            )
        self.classes_, event = two_classes(y)
        self._learn_from(X, frame, Observed(event), sample_weight, groups)
        return self

    def predict_proba(self, X: Any) -> Array:
        risk = np.asarray(self.risk(self.matrix(X)), dtype=float)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> Array:
        riskier = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[riskier.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class SurvivalModel(Model):
    """A time-to-event model. Write `learn`, `risk_score` and `risk`.

    Horizons past the longest follow-up are refused, unless `extrapolates` is set: then they get a warning.
    """

    extrapolates: ClassVar[bool] = False

    def risk_score(self, matrix: Array) -> Array:
        """A number for each row: higher is riskier."""
        raise NotImplementedError

    def risk(self, matrix: Array, horizons: Array) -> Array:
        """The probability of the event by each horizon: (rows, horizons)."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        frame = self.remember_columns(X)
        check_paired(X if isinstance(X, pd.DataFrame) else frame.index, y)
        if not is_survival(y):
            raise RecidiaError("A survival model needs y as a frame with the columns `time` and `event`.")
        self.follow_up_ = float(self._learn_from(X, frame, Observed.of(y), sample_weight, groups).time.max())
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.risk_score(self.matrix(X)), dtype=float)

    def predict_risk(self, X: Any, horizons: Any) -> Array:
        return np.asarray(self.risk(self.matrix(X), self.checked_horizons(horizons)), dtype=float)

    def score(self, X: Any, y: Any) -> float:
        """Concordance, which `GridSearchCV` then maximises."""
        from recidia.estimators.factory import metric

        return metric("concordance")(y, self.predict(X))

    def checked_horizons(self, horizons: Any) -> Array:
        times = as_horizons(horizons)
        if times.max() > self.follow_up_:
            past = f"The horizon {times.max():g} lies past the longest follow-up, {self.follow_up_:g}"
            if not self.extrapolates:
                raise RecidiaError(
                    f"{past}. Choose an earlier one, or a parametric model, which can extrapolate."
                )
            warnings.warn(f"{past}, so the model extrapolates.", RecidiaWarning, stacklevel=3)
        return times


def two_classes(y: Any) -> tuple[Array, Array]:
    """The two labels, the event's last, and `y` as 0 or 1. As in scikit-learn, labels sort."""
    values = column_or_1d(y, warn=True) if getattr(y, "ndim", 0) != 1 else np.asarray(y)
    if pd.isna(values).any() or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise RecidiaError("y holds missing values (NaN) or infinity. Leave those rows out.")
    classes = np.unique(values)
    if len(classes) > 2:
        check_classification_targets(values)
        raise RecidiaError(f"Only binary classification is supported. y holds {listed(classes)}.")
    if len(classes) < 2:
        raise RecidiaError(f"y holds one class only ({listed(classes)}), so there is nothing to learn.")
    if level_key(classes[0]) in ("yes", "true"):  # "Yes" sorts before "no"
        classes = classes[::-1]
    return classes, (values == classes[1]).astype(np.int8)
