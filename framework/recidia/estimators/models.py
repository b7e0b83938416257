"""Base classes that check a model's input, so that its own file holds little but its mathematics."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from recidia.arrays import Array, Columns
from recidia.errors import RecidiaError, listed
from recidia.estimators.component import Component
from recidia.estimators.design import Design
from recidia.estimators.fitting import takes_observed
from recidia.estimators.inputs import check_paired, paired_outcome
from recidia.estimators.metric import metric
from recidia.estimators.scikit import ClassifierMixin
from recidia.estimators.timed import Timed
from recidia.levels import level_key
from recidia.observed import Observed, Y, is_survival


@frozen(eq=False, init=False)
class Training:
    """Checked training rows: `matrix` as float64 with no gaps, and the whole outcome. Do not write to them.

    Rows of weight 0 are gone. `time` is empty for a classifier, and `groups` marks the rows of one person.
    The outcome is given as an `Observed`, or in these parts.

    Examples
    --------
    >>> data = Training(np.array([[20.0], [30.0], [40.0]]), Observed.of([1, 0, 0]))
    >>> data.take(np.array([0, 2])).event.tolist()
    [1, 0]
    """

    matrix: Array
    observed: Observed

    def __init__(
        self,
        matrix: Array,
        event: Observed | Array | None = None,
        time: Array | None = None,
        weight: Array | None = None,
        groups: Array | None = None,
        *,
        observed: Observed | None = None,
    ) -> None:
        if isinstance(event, Observed):
            observed = event
        elif event is not None:
            observed = Observed(event) if observed is None else evolve(observed, event=event, cause=None)
        if observed is None:
            raise TypeError("Training needs an outcome.")
        if time is not None and len(time):
            observed = evolve(observed, time=time, censoring=None)
        if weight is not None:
            observed = evolve(observed, weight=weight)
        self.__attrs_init__(matrix, observed if groups is None else evolve(observed, person=groups))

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

    Examples
    --------
    >>> X = pd.DataFrame({"age": [20, 30, 40, 50], "sex": ["F", "M", "M", "F"]})
    >>> model = rc.model("logistic").fit(X, [1, 1, 0, 0])
    >>> isinstance(model, Model), model.design_.terms_
    (True, ['age', 'sex=M'])
    """

    drops_reference: ClassVar[bool] = False

    def learn(self, data: Training) -> None:
        """Fit, keeping the result in attributes that end in `_`."""
        raise NotImplementedError

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        """The training rows as numbers. To code the columns your own way, override this and `matrix`."""
        self.design_ = Design(drop_reference=self.drops_reference)
        return self.design_.fit_matrix(frame)

    def matrix(self, X: Columns) -> Array:
        """`X` in the form that `learn` saw."""
        frame = self.known_columns(X)
        return self.design_.matrix(frame)


class Classifier(ClassifierMixin, Model):
    """A yes/no model. Write `learn` and `risk`.

    Examples
    --------
    >>> class Rate(Classifier):
    ...     def learn(self, data):
    ...         self.rate_ = np.average(data.event, weights=data.weight)
    ...
    ...     def risk(self, matrix):
    ...         return np.full(len(matrix), self.rate_)
    >>> Rate().fit([[1], [2], [3], [4]], [0, 0, 0, 1]).predict_proba([[5]])
    array([[0.75, 0.25]])
    """

    def risk(self, matrix: Array) -> Array:
        """The probability of the event, for each row."""
        raise NotImplementedError

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Learn from the rows of `X` and their yes/no outcomes. `groups` marks the rows of one person."""
        frame = self.remember_columns(X)
        check_paired(X if isinstance(X, pd.DataFrame) else frame.index, y)
        if is_survival(y):
            raise RecidiaError(
                "A classifier needs horizons for a time-to-event outcome: rc.model(name, horizons=[...])."
            )
        self.classes_, event = two_classes(y)
        frame, observed = paired_outcome(
            X, frame, y if isinstance(y, Observed) else event, sample_weight, groups
        )
        self.learn(Training(self.fit_matrix(frame), observed))
        return self

    def predict_proba(self, X: Columns) -> Array:
        """For each row, the probabilities of no event and of the event."""
        risk = np.asarray(self.risk(self.matrix(X)), dtype=float)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Columns) -> Array:
        """The likelier class."""
        riskier = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[riskier.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class SurvivalModel(Timed, Model):
    """A time-to-event model. Write `learn`, `risk_score` and `risk`.

    `learn` sees only events and censoring, unless the class lists `"entry"` or `"competing"` in `supports`.
    Otherwise late entry is refused, and competing events are handled for it.

    Examples
    --------
    >>> class Exponential(SurvivalModel):
    ...     def learn(self, data):
    ...         weight = data.observed.weights
    ...         self.hazard_ = weight @ data.event / (weight @ data.time)
    ...
    ...     def risk_score(self, matrix):
    ...         return np.zeros(len(matrix))
    ...
    ...     def risk(self, matrix, horizons):
    ...         return np.tile(1 - np.exp(-self.hazard_ * horizons), (len(matrix), 1))
    >>> y = pd.DataFrame({"time": [2, 8, 10], "event": [1, 1, 0]})
    >>> Exponential().fit([[1], [2], [3]], y).predict_risk([[1]], [5]).round(2)
    array([[0.39]])
    """

    def risk_score(self, matrix: Array) -> Array:
        """A number for each row: higher is riskier."""
        raise NotImplementedError

    def risk(self, matrix: Array, horizons: Array) -> Array:
        """The probability of the event by each horizon: (rows, horizons)."""
        raise NotImplementedError

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Learn from the rows of `X`, and a `y` with the columns `time`, `event` and perhaps `entry`."""
        frame = self.remember_columns(X)
        if y is not None and not is_survival(y):
            raise RecidiaError("A survival model needs y as a frame with the columns `time` and `event`.")
        frame, observed = paired_outcome(X, frame, y, sample_weight, groups)
        observed = self.learn_rivals(frame, observed)
        self.learn(Training(self.fit_matrix(frame), observed))
        return self

    def own_risk(self, frame: pd.DataFrame, horizons: Array) -> Array:
        return self.risk(self.matrix(frame), horizons)

    def predict(self, X: Columns) -> Array:
        """A score for each row: higher is riskier."""
        if self.rivals_:
            return self.incidence_score(self.known_columns(X))
        return np.asarray(self.risk_score(self.matrix(X)), dtype=float)

    def score(self, X: Columns, y: Y) -> float:
        """Concordance, which `GridSearchCV` then maximises."""
        return metric("concordance")(y, self.predict(X))


def two_classes(y: Y) -> tuple[Array, Array]:
    """The two labels, the event's last, and `y` as 0 or 1. As in scikit-learn, labels sort.

    Examples
    --------
    >>> classes, event = two_classes(["yes", "no", "no"])
    >>> classes.tolist(), event.tolist()
    (['no', 'yes'], [1, 0, 0])
    """
    if isinstance(y, Observed):
        return np.arange(2), y.event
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
