"""Runs any classifier on a time-to-event outcome."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from recidia.arrays import Array
from recidia.errors import RecidiaError, listed
from recidia.estimators.component import Component
from recidia.estimators.fitting import fit_model
from recidia.estimators.inputs import as_horizons, as_weights, check_paired
from recidia.exhibits import Exhibit, Finding, ReportContext
from recidia.observed import Observed, is_survival


def _classifier_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.classifier, method))


class AtHorizons(Component):
    """One copy of a classifier for each horizon, fitted with censoring weights.

    Where a person's risks cross between horizons they are sorted, which never adds to their error.
    """

    def __init__(self, classifier: Any, horizons: Sequence[float]) -> None:
        self.classifier = classifier
        self.horizons = horizons

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        frame = self.remember_columns(X)
        check_paired(X, y)
        if not is_survival(y):
            raise RecidiaError("`horizons` needs y as a frame with the columns `time` and `event`.")
        observed, weight = Observed.of(y), as_weights(sample_weight, X)
        self.horizons_ = np.unique(as_horizons(self.horizons))
        self.fitted_ = []
        for horizon in self.horizons_:
            labels, weights = observed.at(horizon, weight)
            assert weights is not None
            known = np.flatnonzero(weights)
            if np.ptp(labels[known]) == 0:
                who = "Everybody" if labels[known[0]] else "Nobody"
                raise RecidiaError(f"{who} had the event by the horizon {horizon:g}. Choose another horizon.")
            # Censoring moves weight between people but adds no information, so it must not add weight.
            total = len(known) if weight is None else weight[known].sum()
            scaled = weights[known] * (total / weights.sum())
            people = None if groups is None else np.asarray(groups)[known]
            self.fitted_.append(
                fit_model(clone(self.classifier), frame.iloc[known], labels[known], scaled, people)
            )
        return self

    def at(self, horizon: float | None = None) -> Any:
        """The fitted classifier for a horizon: the last, unless one is given."""
        self.require_fitted()
        return self.fitted_[-1 if horizon is None else self._positions(horizon)[0]]

    def predict_risk(self, X: Any, horizons: Any) -> Array:
        frame = self.known_columns(X)
        return self._ordered([model.predict_proba(frame)[:, 1] for model in self.fitted_], horizons)

    def predict(self, X: Any) -> Array:
        """The risk at the last horizon."""
        return self.predict_risk(X, max(self.horizons))[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Concordance, which `GridSearchCV` then maximises."""
        from recidia.estimators.factory import metric

        return metric("concordance")(y, self.predict(X))

    @_classifier_has("predict_interval")  # type: ignore[untyped-decorator]
    def predict_interval(self, X: Any, horizons: Any, level: float = 0.95) -> tuple[Array, Array]:
        frame = self.known_columns(X)
        lows, highs = zip(
            *(model.predict_interval(frame, level=level) for model in self.fitted_), strict=True
        )
        return self._ordered(lows, horizons), self._ordered(highs, horizons)

    @_classifier_has("summary")  # type: ignore[untyped-decorator]
    def summary(self, horizon: float | None = None) -> pd.DataFrame:
        return self.at(horizon).summary()

    @_classifier_has("report_items")  # type: ignore[untyped-decorator]
    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        items: list[Exhibit | Finding] = []
        for horizon, model in zip(self.horizons_, self.fitted_, strict=True):
            for item in model.report_items(evolve(context, horizons=(float(horizon),))):
                if isinstance(item, Exhibit):
                    item = evolve(
                        item, name=f"{item.name}_{horizon:g}", title=f"{item.title}, by {horizon:g}"
                    )
                items.append(item)
        return items

    def _ordered(self, columns: Sequence[Array], horizons: Any) -> Array:
        return np.sort(np.column_stack(columns), axis=1)[:, self._positions(horizons)]

    def _positions(self, horizons: Any) -> Array:
        matches = np.isclose(as_horizons(horizons)[:, None], self.horizons_, rtol=1e-12, atol=0)
        if not matches.any(axis=1).all():
            raise RecidiaError(
                f"This classifier was fitted for the horizons {listed(f'{h:g}' for h in self.horizons_)} only. "
                f"For {horizons}, build it with those `horizons`, or use a survival model."
            )
        return np.asarray(matches.argmax(axis=1))
