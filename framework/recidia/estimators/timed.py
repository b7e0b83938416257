"""What every model of a time to the event shares: horizons, competing events, and time spent event-free."""

import warnings
from collections.abc import Sequence
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from recidia.arrays import Array, Columns
from recidia.errors import RecidiaError, RecidiaWarning
from recidia.estimators.component import Component
from recidia.estimators.fitting import fit_model, supported, takes_observed
from recidia.estimators.inputs import as_horizons, paired_outcome
from recidia.observed import Observed, Y
from recidia.protocols import FitsWhen
from recidia.stats.incidence import joined_causes, knots_of, risk_after

_ROWS_AT_ONCE = 10_000


class Timed(Component):
    """Gives cumulative incidences from a model that knows only events and censoring.

    Unless `supports` holds `"competing"`, the model itself learns the first cause with the others censored, and a
    copy learns each other cause. Horizons past the longest follow-up are refused, unless `extrapolates` is set.

    Examples
    --------
    >>> y = pd.DataFrame({"time": [5, 10, 20, 30], "event": [1, 2, 1, 0]})
    >>> X = pd.DataFrame({"priors": [1, 1, 0, 1]})
    >>> model = rc.model("baseline").fit(X, y)
    >>> isinstance(model, Timed), model.predict_incidence(X[:1], [26]).ravel()
    (True, array([0.5 , 0.25]))
    """

    supports: ClassVar[tuple[str, ...]] = ()
    extrapolates: ClassVar[bool] = False
    follow_up_: float | None
    cause_ = causes_ = 1
    rivals_: "Sequence[Timed | None]" = ()

    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Calls `learn_rivals`, and learns the outcome that it returns."""
        raise NotImplementedError

    def own_risk(self, frame: pd.DataFrame, horizons: Array) -> Array:
        """(rows, horizons), for the outcome that this very model learnt."""
        raise NotImplementedError

    def incidences(self, frame: pd.DataFrame, horizons: Array) -> Array:
        """(causes, rows, horizons). A model that `supports` competing events may give the first cause alone."""
        if not self.rivals_:
            return np.asarray(self.own_risk(frame, horizons), dtype=float)[None]

        def joined(part: pd.DataFrame) -> Array:
            def alone(times: Array) -> Array:
                never = np.zeros((len(part), len(times)))
                return np.array([m.own_risk(part, times) if m else never for m in (self, *self.rivals_)])

            return joined_causes(alone, self.cause_knots_, self.cause_single_, horizons)

        starts = range(0, max(len(frame), 1), _ROWS_AT_ONCE)
        return np.concatenate([joined(frame.iloc[start : start + _ROWS_AT_ONCE]) for start in starts], axis=1)

    def learn_rivals(self, frame: pd.DataFrame, observed: Observed) -> Observed:
        """In `fit`: learns the competing causes, and returns the outcome that this model is to learn itself."""
        observed.require_only([*self.supports, "competing"], type(self).__name__)
        self.follow_up_ = None if observed.time is None else float(observed.time.max())
        self.causes_, self.rivals_ = len(observed.causes), []
        if self.causes_ == 1 or "competing" in self.supports:
            return observed
        self.cause_knots_, self.cause_single_ = knots_of(observed.times[observed.status > 0])
        self.event_quartiles_ = np.quantile(
            observed.times[observed.event > 0], [0.25, 0.5, 0.75], method="higher"
        )
        self.rivals_ = [self._rival(frame, observed.of_cause(cause), cause) for cause in observed.causes[1:]]
        return observed.of_cause(1)

    def _rival(self, frame: pd.DataFrame, observed: Observed, cause: int) -> Self | None:
        """None for a rare cause that these rows lack."""
        rival: Self = clone(self)
        rival.cause_ = cause
        return fit_model(rival, frame, observed) if observed.event.any() else None

    def of_cause(self, cause: int) -> Self:
        """The model of one cause's own hazard. Cause 1 is this model."""
        self.require_fitted()
        models = dict(enumerate([self, *self.rivals_], start=1))
        if (model := models.get(cause)) is None:
            fitted = " and ".join(str(code) for code, model in models.items() if model)
            raise RecidiaError(f"This model has no fit for the cause {cause!r}. Choose from {fitted}.")
        return cast(Self, model)

    def predict_incidence(self, X: Columns, horizons: ArrayLike) -> Array:
        """Every cause's cumulative incidence, as (causes, rows, horizons). The rest of 1 is still event-free."""
        return self._every_cause(self.known_columns(X), self.checked_horizons(horizons))

    def predict_risk(self, X: Columns, horizons: ArrayLike, after: ArrayLike | None = None) -> Array:
        """The probability of the event by each horizon, as (rows, horizons).

        Parameters
        ----------
        after
            One time, or one for each row, that has passed with no event. The horizons then count from it.
        """
        frame = self.known_columns(X)
        if after is None:
            return np.asarray(self.incidences(frame, self.checked_horizons(horizons))[0])
        passed, times = np.broadcast_to(np.asarray(after, dtype=float), len(frame)), as_horizons(horizons)
        self.checked_horizons(np.nanmax(passed, initial=0) + times, "With `after`, the horizon")
        return risk_after(lambda rows, asked: self._every_cause(frame.iloc[rows], asked), times, passed)

    def incidence_score(self, frame: pd.DataFrame) -> Array:
        """Under competing events people rank by their incidence, as a high hazard may still come to nothing."""
        return np.asarray(self.incidences(frame, self.event_quartiles_)[0].mean(axis=1))

    def checked_horizons(self, horizons: ArrayLike, what: str = "The horizon") -> Array:
        times = as_horizons(horizons)
        if self.follow_up_ is None:
            raise RecidiaError("This model was fitted on a yes/no outcome. Use `predict_proba(X)`.")
        if times.max() > self.follow_up_:
            past = f"{what} {times.max():g} lies past the longest follow-up, {self.follow_up_:g}"
            if self.rivals_ or not self.extrapolates:
                other = "" if self.rivals_ else ", or a parametric model, which can extrapolate"
                raise RecidiaError(f"{past}. Choose an earlier one{other}.")
            warnings.warn(f"{past}, so the model extrapolates.", RecidiaWarning, stacklevel=3)
        return times

    def _every_cause(self, frame: pd.DataFrame, horizons: Array) -> Array:
        if len(curves := self.incidences(frame, horizons)) < self.causes_:
            raise RecidiaError(
                f"{type(self).__name__} has no curve for the competing events, so it cannot say who is still "
                "event-free. Use a cause-specific model, such as `cox`."
            )
        return curves


class CauseSpecific(Timed):
    """Runs a survival model that has none of our base classes on competing events."""

    def __init__(self, model: FitsWhen) -> None:
        self.model = model

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        frame, observed = paired_outcome(X, self.remember_columns(X), y, sample_weight, groups)
        self.fitted_: FitsWhen = fit_model(
            clone(self.model, safe=False), frame, self.learn_rivals(frame, observed)
        )
        return self

    def own_risk(self, frame: pd.DataFrame, horizons: Array) -> Array:
        times, position = np.unique(horizons, return_inverse=True)
        return np.asarray(self.fitted_.predict_risk(frame, times.tolist()))[:, position]

    def predict(self, X: Columns) -> Array:
        frame = self.known_columns(X)
        return self.incidence_score(frame) if self.rivals_ else self.fitted_.predict(frame)


def for_causes(model: FitsWhen, observed: Observed) -> FitsWhen:
    """The model itself, unless it could not tell these competing events from the event."""
    is_ready = observed.cause is None or isinstance(model, Timed) or "competing" in supported(model)
    return model if is_ready else CauseSpecific(model)
