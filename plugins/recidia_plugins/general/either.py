"""The base of models that take a yes/no outcome or a time-to-event one."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

import recidia as rc
from recidia.api import (
    Array,
    Component,
    Observed,
    as_horizons,
    as_weights,
    check_paired,
    is_survival,
    two_classes,
)


class EitherOutcome(ClassifierMixin, Component):  # type: ignore[misc]
    """A classifier or a survival model, whichever `y` calls for. Write `learn`, `risks` and `risk_score`."""

    def learn(
        self, frame: pd.DataFrame, observed: Observed, weight: Array | None, groups: Array | None
    ) -> None:
        raise NotImplementedError

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        """(rows, horizons), or one column for a yes/no outcome, whose `horizons` are None."""
        raise NotImplementedError

    def risk_score(self, frame: pd.DataFrame) -> Array:
        """For a time-to-event outcome: higher is riskier."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        frame = self.remember_columns(X)
        rows = X if isinstance(X, pd.DataFrame) else frame
        check_paired(rows, y)
        weight = as_weights(sample_weight, rows)
        if is_survival(y):
            observed = Observed.of(y)
            self.__dict__.pop("classes_", None)
        else:
            self.classes_, event = two_classes(y)
            observed = Observed(event)
        groups = None if groups is None else np.asarray(groups)
        if weight is not None and not weight.all():
            kept = np.flatnonzero(weight)
            frame, observed, weight = frame.iloc[kept], observed.take(kept), weight[kept]
            groups = None if groups is None else groups[kept]
        if not observed.event.any() or (observed.time is None and observed.event.all()):
            who = "everybody" if observed.event.any() else "nobody"
            raise rc.RecidiaError(f"The training rows hold one class only: {who} had the event.")
        self.follow_up_ = None if observed.time is None else float(observed.time.max())
        self.learn(frame, observed, weight, groups)
        return self

    def predict_proba(self, X: Any) -> Array:
        frame = self.known_columns(X)
        if self.follow_up_ is not None:
            raise rc.RecidiaError(
                "This model was fitted on times to an event. Use `predict_risk(X, horizons)`."
            )
        risk = self.risks(frame, None)
        return np.hstack([1 - risk, risk])

    def predict(self, X: Any) -> Array:
        """The likelier class or, for a time-to-event outcome, a risk score."""
        frame = self.known_columns(X)
        if self.follow_up_ is not None:
            return self.risk_score(frame)
        return np.asarray(self.classes_[(self.risks(frame, None)[:, 0] > 0.5).astype(int)])

    def predict_risk(self, X: Any, horizons: Any) -> Array:
        frame, times = self.known_columns(X), as_horizons(horizons)
        if self.follow_up_ is None:
            raise rc.RecidiaError("This model was fitted on a yes/no outcome. Use `predict_proba(X)`.")
        if times.max() > self.follow_up_:
            raise rc.RecidiaError(
                f"The horizon {times.max():g} lies past the longest follow-up, {self.follow_up_:g}. "
                "Choose an earlier one."
            )
        return self.risks(frame, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or, for a time-to-event outcome, concordance."""
        if is_survival(y):
            return rc.metric("concordance")(y, self.predict(X))
        return float(super().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
