"""The base of models that take a yes/no outcome or a time-to-event one."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

import recidia as rc
from recidia.api import (
    Array,
    ClassifierMixin,
    Columns,
    Observed,
    Timed,
    Y,
    check_paired,
    is_survival,
    paired_outcome,
    takes_observed,
    two_classes,
)


class EitherOutcome(ClassifierMixin, Timed):
    """A classifier or a survival model, whichever `y` calls for. Write `learn`, `risks` and `risk_score`."""

    def learn(self, frame: pd.DataFrame, observed: Observed) -> None:
        raise NotImplementedError

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        """(rows, horizons), or one column for a yes/no outcome, whose `horizons` are None."""
        raise NotImplementedError

    def risk_score(self, frame: pd.DataFrame) -> Array:
        """For a time-to-event outcome: higher is riskier."""
        raise NotImplementedError

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Learn from the rows of `X`, and yes/no outcomes or a frame with the columns `time` and `event`."""
        frame = self.remember_columns(X)
        check_paired(X if isinstance(X, pd.DataFrame) else frame, y)
        self.__dict__.pop("classes_", None)
        if not is_survival(y):
            self.classes_, event = two_classes(y)
            y = y if isinstance(y, Observed) else event
        frame, observed = paired_outcome(X, frame, y, sample_weight, groups)
        observed = self.learn_rivals(frame, observed)
        self.learn(
            frame, observed, *(observed.weight, observed.person)[: self.learn.__code__.co_argcount - 3]
        )
        return self

    def own_risk(self, frame: pd.DataFrame, horizons: Array) -> Array:
        return self.risks(frame, horizons)

    def predict_proba(self, X: Columns) -> Array:
        """For each row, the probabilities of no event and of the event."""
        frame = self.known_columns(X)
        if self.follow_up_ is not None:
            raise rc.RecidiaError(
                "This model was fitted on times to an event. Use `predict_risk(X, horizons)`."
            )
        risk = self.risks(frame, None)
        return np.hstack([1 - risk, risk])

    def predict(self, X: Columns) -> Array:
        """The likelier class or, for a time-to-event outcome, a risk score."""
        frame = self.known_columns(X)
        if self.follow_up_ is not None:
            return self.incidence_score(frame) if self.rivals_ else self.risk_score(frame)
        return np.asarray(self.classes_[(self.risks(frame, None)[:, 0] > 0.5).astype(int)])

    def score(self, X: Columns, y: Y, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy or, for a time-to-event outcome, concordance."""
        if is_survival(y):
            return rc.metric("concordance")(y, self.predict(X), sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
