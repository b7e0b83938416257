"""Runs any classifier on a time-to-event outcome."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np
import pandas as pd
from attrs import asdict, evolve
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from recidia.arrays import Array, Columns
from recidia.errors import RecidiaError, listed
from recidia.estimators.component import Component
from recidia.estimators.design import Design
from recidia.estimators.fitting import fit_model, takes_observed
from recidia.estimators.inputs import as_horizons, paired_outcome
from recidia.estimators.metric import metric
from recidia.exhibits import Exhibit, Finding, ReportContext
from recidia.observed import Y, is_survival
from recidia.protocols import FitsWhether, HasIntervals, HasJointTests, HasSummary, Reports, has
from recidia.stats.region import Region


class AtHorizons(Component):
    """One copy of a classifier for each horizon, fitted with censoring weights or on completed follow-ups.

    Where a person's risks cross between horizons they are sorted, which never adds to their error.

    Examples
    --------
    >>> import recidia as rc
    >>> y = pd.DataFrame({"time": [5, 10, 20, 30, 30, 30], "event": [1, 0, 1, 0, 1, 0]})
    >>> model = rc.model("logistic", horizons=[10, 26]).fit([[4], [1], [3], [0], [2], [1]], y)
    >>> model.predict_risk([[4], [0]], [10, 26]).shape
    (2, 2)
    """

    supports = ("competing",)
    unfollowed_: dict[str, Array] | None = None

    def __init__(self, classifier: FitsWhether, horizons: Sequence[float]) -> None:
        self.classifier = classifier
        self.horizons = horizons

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        frame = self.remember_columns(X)
        if y is not None and not is_survival(y):
            raise RecidiaError("`horizons` needs y as a frame with the columns `time` and `event`.")
        frame, observed = paired_outcome(X, frame, y, sample_weight, groups)
        observed.require_only(self.supports, "A classifier")
        self.horizons_ = np.unique(as_horizons(self.horizons))
        observed = observed.given(frame, self.horizons_[-1])
        self.fitted_: list[FitsWhether] = []
        for horizon in self.horizons_:
            observed.at(horizon)  # refuses a horizon that nobody reached, which completion would not
            rows, known = observed.yes_no(horizon)
            if not np.ptp(known.event):
                who = "Everybody" if known.event[0] else "Nobody"
                raise RecidiaError(f"{who} had the event by the horizon {horizon:g}. Choose another horizon.")
            self.fitted_.append(
                fit_model(clone(self.classifier), frame.iloc[rows].reset_index(drop=True), known)
            )
        self.unfollowed_ = None
        if (set_aside := observed.set_aside(self.horizons_[-1])).any():
            self.design_ = Design()
            self.unfollowed_ = asdict(Region.around(self.design_.fit_matrix(frame), set_aside))
        return self

    def at(self, horizon: float | None = None) -> FitsWhether:
        """The fitted classifier for a horizon: the last, unless one is given."""
        self.require_fitted()
        return self.fitted_[-1 if horizon is None else int(self._positions(horizon)[0])]

    def predict_risk(self, X: Columns, horizons: ArrayLike, after: ArrayLike | None = None) -> Array:
        """The probability of the event by each horizon, as (rows, horizons). They must be among the fitted ones."""
        frame = self.known_columns(X)
        if after is not None and np.any(after):
            raise RecidiaError(
                "A classifier has no curves, so it cannot give a risk after time spent event-free. "
                "Use a survival model, or a study with `landmarks`."
            )
        return self._ordered([model.predict_proba(frame)[:, 1] for model in self.fitted_], horizons)

    def predict(self, X: Columns) -> Array:
        """The risk at the last horizon."""
        return self.predict_risk(X, max(self.horizons))[:, 0]

    def extrapolated(self, X: Columns) -> Array:
        """Which rows are like training rows of which almost none was followed to the last horizon."""
        frame = self.known_columns(X)
        if self.unfollowed_ is None:
            return np.zeros(len(frame), dtype=bool)
        return Region(**self.unfollowed_).holds(self.design_.matrix(frame))

    def score(self, X: Columns, y: Y) -> float:
        """Concordance, which `GridSearchCV` then maximises."""
        return metric("concordance")(y, self.predict(X))

    @available_if(lambda self: has(self.classifier, HasIntervals))  # type: ignore[untyped-decorator]
    def predict_interval(self, X: Columns, horizons: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        frame = self.known_columns(X)
        bounds = (
            model.predict_interval(frame, level=level) for model in self.fitted_ if has(model, HasIntervals)
        )
        lows, highs = zip(*bounds, strict=True)
        return self._ordered(lows, horizons), self._ordered(highs, horizons)

    @available_if(lambda self: has(self.classifier, HasSummary))  # type: ignore[untyped-decorator]
    def summary(self, horizon: float | None = None) -> pd.DataFrame:
        return cast(HasSummary, self.at(horizon)).summary()

    @available_if(lambda self: has(self.classifier, HasJointTests))  # type: ignore[untyped-decorator]
    def joint_tests(self, horizon: float | None = None) -> pd.DataFrame:
        return cast(HasJointTests, self.at(horizon)).joint_tests()

    @available_if(lambda self: has(self.classifier, Reports))  # type: ignore[untyped-decorator]
    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        items: list[Exhibit | Finding] = []
        for horizon, model in zip(self.horizons_, self.fitted_, strict=True):
            for item in cast(Reports, model).report_items(evolve(context, horizons=(float(horizon),))):
                if isinstance(item, Exhibit):
                    item = evolve(
                        item, name=f"{item.name}_{horizon:g}", title=f"{item.title}, by time {horizon:g}"
                    )
                items.append(item)
        return items

    def _ordered(self, columns: Sequence[Array], horizons: ArrayLike) -> Array:
        return np.sort(np.column_stack(columns), axis=1)[:, self._positions(horizons)]

    def _positions(self, horizons: ArrayLike) -> Array:
        matches = np.isclose(as_horizons(horizons)[:, None], self.horizons_, rtol=1e-12, atol=0)
        if not matches.any(axis=1).all():
            raise RecidiaError(
                f"This classifier was fitted for the horizons {listed(f'{h:g}' for h in self.horizons_)} only. "
                f"For {as_horizons(horizons).tolist()}, build it with those `horizons`, or use a survival model."
            )
        return np.asarray(matches.argmax(axis=1))
