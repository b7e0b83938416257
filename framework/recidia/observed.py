"""The outcome, as it passes from the cohort to every model, metric and diagnostic."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen
from numpy.typing import ArrayLike

from recidia.arrays import Array
from recidia.errors import RecidiaError, RecidiaWarning, listed
from recidia.levels import level_codes
from recidia.stats.censoring import Censoring
from recidia.stats.risk_sets import NoFollowUpError, RiskTable, StepCurve

Y: TypeAlias = "Observed | pd.DataFrame | ArrayLike"
MOST_CAUSES = 20
_BY_ROW = ("event", "time", "entry", "cause", "weight", "person")


@frozen(eq=False)
class Observed:
    """What happened to each row.

    Attributes
    ----------
    event, time
        1 for the event and otherwise 0, and for a survival outcome the time at which the row's follow-up ended.
    entry
        With late entry, when the row came under observation. It is at risk in (`entry`, `time`].
    cause
        With competing events, how the follow-up ended: 0 censored, 1 the event, 2 or more another event.
    weight, sampled
        Each row's weight, and whether these are sampling weights. Otherwise whole weights stand for repeated rows.
    person
        A code for each row's person, where people have several rows.
    censoring, tested
        After `given`: the strata of censoring, or None if one curve serves everyone. `tested` says that it was asked.
    imputed
        Whether these are yes/no rows of which some stand in pairs for a censored person, weighted by chance.

    Examples
    --------
    >>> y = pd.DataFrame({"time": [5, 10, 20, 30, 30], "event": [1, 0, 1, 0, 0]})
    >>> round(Observed.of(y).rate(26), 3)
    0.467
    """

    event: Array
    time: Array | None = None
    entry: Array | None = field(default=None, kw_only=True)
    cause: Array | None = field(default=None, kw_only=True)
    weight: Array | None = field(default=None, kw_only=True)
    sampled: bool = field(default=False, kw_only=True)
    person: Array | None = field(default=None, kw_only=True)
    censoring: Censoring | None = field(default=None, kw_only=True)
    tested: bool = field(default=False, kw_only=True)
    imputed: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, y: Y) -> "Observed":
        """Read yes/no values, or a frame with the columns `time`, `event` and perhaps `entry`."""
        if isinstance(y, Observed):
            return y
        if not (isinstance(y, pd.DataFrame) and is_survival(y)):
            return cls(_flags(y))
        time, entry = _times(y, "time"), _times(y, "entry") if "entry" in y else None
        if entry is not None and (backwards := entry >= time).any():
            raise RecidiaError(
                f"`entry` is at or after `time` in rows {listed(y.index[backwards])}, so they were never at risk. "
                "Correct or leave out these rows."
            )
        return cls.of_causes(_causes(y["event"]), time, entry)

    @classmethod
    def of_causes(cls, cause: Array, time: Array, entry: Array | None = None) -> "Observed":
        """From how and when each follow-up ended."""
        competing = cause.astype(np.int8) if cause.max(initial=0) > 1 else None
        return cls((cause == 1).astype(np.int8), time, entry=entry, cause=competing)

    def __len__(self) -> int:
        return len(self.event)

    @property
    def kind(self) -> Literal["binary", "survival"]:
        return "binary" if self.time is None else "survival"

    @property
    def times(self) -> Array:
        """`time`, for a method that cannot do without it."""
        if self.time is None:
            raise RecidiaError("This needs y as a frame with the columns `time` and `event`.")
        return self.time

    @property
    def weights(self) -> Array:
        """`weight`, or ones."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def status(self) -> Array:
        """`cause`, or `event` where nothing competes."""
        return self.event if self.cause is None else self.cause

    @property
    def causes(self) -> range:
        """The codes of the event and its competitors."""
        return range(1, int(self.status.max(initial=1)) + 1)

    @property
    def needs_robust_errors(self) -> bool:
        """Whether people repeat, or weights are other than counts of rows."""
        fractional = self.weight is not None and bool((self.weight % 1).any())
        return self.person is not None or self.sampled or fractional

    def require_only(self, supported: Iterable[str], who: str) -> None:
        """Refuse `entry` and `competing` unless they are among `supported`, so that neither is ever ignored."""
        if self.entry is not None and self.entry.any() and "entry" not in supported:
            raise RecidiaError(
                f"{who} cannot use `entry`. Run it in a study, which predicts from landmarks, or use `cox`."
            )
        if len(self.causes) > 1 and "competing" not in supported:
            raise RecidiaError(f"{who} cannot use competing events, and `event` holds codes above 1.")

    def take(self, rows: Array) -> "Observed":
        """Some of the rows."""
        parts = {name: getattr(self, name) for name in _BY_ROW}
        taken = {name: part[rows] for name, part in parts.items() if part is not None}
        return evolve(self, **taken, censoring=self.censoring and self.censoring.take(rows))

    def weighted(self, weight: Array | None) -> "Observed":
        """With each row's weight multiplied."""
        if weight is None:
            return self
        return evolve(self, weight=weight if self.weight is None else self.weight * weight)

    def of_cause(self, cause: int) -> "Observed":
        """That cause as the event and the others as censoring, for a cause-specific hazard."""
        return evolve(self, event=(self.status == cause).astype(np.int8), cause=None, censoring=None)

    def until(self, limit: Array | float) -> "Observed":
        """As it would stand had observation ended at `limit`."""
        seen = self.times <= limit
        cause = None if self.cause is None else self.cause * seen
        return evolve(
            self,
            event=self.event * seen,
            time=np.minimum(self.times, limit),
            cause=cause,
            censoring=None,
            tested=False,
        )

    def as_y(self, index: "pd.Index | None" = None) -> Array | pd.DataFrame:
        """The form that any estimator's `fit` takes. Weights and people go beside it."""
        if self.time is None:
            return self.event
        late = {} if self.entry is None else {"entry": self.entry}
        return pd.DataFrame({"time": self.time, "event": self.status} | late, index=index)

    def risk_table(self) -> RiskTable:
        """Who is at risk and who leaves at each time, with the curves that follow."""
        return self._risk_table

    @cached_property
    def _risk_table(self) -> RiskTable:
        return RiskTable.of(self.times, self.status, self.weight, self.entry)

    def incidence(self, cause: int = 1) -> StepCurve:
        """The share who have had a cause by each time."""
        table = self.risk_table()
        return table.incidence(cause) if self.censoring is None else self.censoring.incidence(table, cause)

    def given(self, X: pd.DataFrame, horizon: float | None, among: Array | None = None) -> "Observed":
        """With censoring weights that depend on the columns of `X`, if these predict censoring before `horizon`.

        `among` limits the rows that this is learnt from.
        """
        if self.time is None or horizon is None or self.tested:
            return self
        rows = np.arange(len(self)) if among is None else among
        return evolve(
            self, censoring=Censoring.of(X, self.time, self.status, self.weight, horizon, rows), tested=True
        )

    def within(self, rows: Array | None = None) -> "Observed":
        """A group of the rows, with censoring weights of its own."""
        group = self if rows is None else self.take(rows)
        if group.censoring is None:
            return group
        return evolve(group, censoring=group.censoring.own(group.times, group.status, group.weight))

    def set_aside(self, horizon: float | None) -> Array:
        """The rows like which almost nobody was followed to the horizon. No observed figure describes them."""
        if self.censoring is None or horizon is None:
            return np.zeros(len(self), dtype=bool)
        return np.asarray(~self.censoring.reached(horizon)[self.censoring.stratum])

    def at(self, horizon: float | None, weight: Array | None = None) -> tuple[Array, Array | None]:
        """Yes/no labels, and weights that include the censoring weights. A yes/no outcome ignores the horizon."""
        if self.time is None:
            return self.event, self.weighted(weight).weight
        return next(self.weighted(weight).at_each([horizon]))

    def at_each(self, horizons: Iterable[float | None]) -> Iterator[tuple[Array, Array]]:
        """As `at`, with the curves found once for all horizons.

        These are inverse probability of censoring weights. Events of any cause weigh `1/G(T−)`, people known to be
        event-free `1/G(h−)`, and people who were censored earlier or are set aside 0.
        """
        time, own, curve = self.times, None, None
        for horizon in map(self._checked, horizons):
            known = (self.status > 0) | (time >= horizon)
            if self.censoring is not None:
                own = self.censoring.in_sight(time) if own is None else own
                known &= ~self.set_aside(horizon)
                at_end = np.array([g.just_before(horizon) for g in self.censoring.curves])[
                    self.censoring.stratum
                ]
                weights = np.divide(1, np.maximum(own, at_end), out=np.zeros(len(self)), where=known)
            elif known.all():
                weights = np.ones(len(self))
            else:
                if own is None or curve is None:
                    curve = (table := self.risk_table()).censoring()
                    own = curve.values[table.position]
                at_end = curve.just_before(horizon)
                weights = known / np.maximum(own, at_end) if at_end > 0 else np.zeros(len(self))
            if not weights.any():
                raise NoFollowUpError.at(horizon, time)
            yield self.event * (time <= horizon), weights if self.weight is None else weights * self.weight

    def censoring_curves(self) -> list[tuple[Array, StepCurve]]:
        """For each stratum of censoring, a mask of its rows and `G`, its share still under observation."""
        if (censoring := self.censoring) is None:
            return [(np.ones(len(self), dtype=bool), self.risk_table().censoring())]
        return [(censoring.stratum == code, censoring.curves[code]) for code, _ in censoring.strata()]

    def completed(self, horizon: float | None) -> tuple[Array, Array | None]:
        """Labels and weights to learn from: as `at`, unless censoring depends on the features.

        Then the label of a row that was censored early is its chance of the event, and no row is set aside.
        """
        if self.censoring is None or self.censoring.completion is None:
            return self.at(horizon)
        horizon = self._checked(horizon)
        labels = (self.event * (self.times <= horizon)).astype(float)
        cut_short = np.flatnonzero((self.status == 0) & (self.times < horizon))
        theirs, strata = self.censoring.completion.take(cut_short), self.censoring.stratum[cut_short]
        labels[cut_short] = theirs.chance(self.times[cut_short], horizon, strata)
        return labels, self.weights

    def yes_no(self, horizon: float) -> tuple[Array, "Observed"]:
        """The rows on which a classifier is fitted for a horizon, and their outcome."""
        labels, weights = self.completed(horizon)
        assert weights is not None
        rows, person = np.flatnonzero(weights), self.person
        if imputed := bool((labels % 1).any()):
            doubled = np.column_stack([weights * (1 - labels), weights * labels])
            rows, labels = np.nonzero(doubled)
            weights, person = doubled[rows, labels], np.arange(len(self)) if person is None else person
        else:
            # Censoring moves weight between people but adds no information, so it must not add weight.
            labels, weights = labels[rows], weights[rows] * (self.weights[rows].sum() / weights.sum())
        return rows, Observed(
            labels.astype(np.int8),
            weight=None if self.weight is None and not np.ptp(weights) else weights,
            sampled=self.sampled,
            person=None if person is None else person[rows],
            imputed=imputed,
        )

    def rate(self, horizon: float | None) -> float:
        """The share with the event by the horizon, among those who are not set aside."""
        labels, weights = self.at(horizon)
        return float(np.average(labels, weights=weights))

    def _checked(self, horizon: float | None) -> float:
        if horizon is None or np.isnan(horizon):
            raise RecidiaError("A time-to-event outcome needs a `horizon`: the time by which events count.")
        self.require_only(["competing"], "A method that works at a horizon")
        return horizon


def is_survival(y: object) -> bool:
    """Whether `y` says when, and not only whether.

    Examples
    --------
    >>> is_survival(pd.DataFrame({"time": [5], "event": [1]})), is_survival([0, 1])
    (True, False)
    """
    if isinstance(y, Observed):
        return y.time is not None
    return isinstance(y, pd.DataFrame) and "time" in y.columns and "event" in y.columns


def _times(y: pd.DataFrame, name: str) -> Array:
    if y[name].dtype.kind in "mM":
        raise RecidiaError(f"`{name}` must be a number, such as days. Convert it with `.dt.days`.")
    try:
        time = y[name].to_numpy(dtype=float)
    except (TypeError, ValueError) as error:
        raise RecidiaError(f"`{name}` must hold numbers with none missing ({error}).") from error
    if len(time) and not (time.min() >= 0 and time.max() < np.inf):
        rows = y.index[~((time >= 0) & (time < np.inf))]
        raise RecidiaError(
            f"`{name}` is negative, missing or infinite in rows {listed(rows)}. Correct or leave out these rows."
        )
    return time


def _causes(event: pd.Series) -> Array:
    values = event.to_numpy()
    if values.dtype.kind not in "iuf" or not 1 < values.max(initial=0) <= MOST_CAUSES:
        return _flags(values)
    if values.min() < 0 or (values % 1).any():
        raise RecidiaError(
            f"`event` holds {listed(np.unique(values))}, so it is not clear which is the event. Code it as 0 for "
            "censored, 1 for the event, and 2 or more for competing events."
        )
    if values.min() == 1 and values.max() == 2:
        warnings.warn(
            "`event` holds only 1 and 2, which is read as the event and a competing event, with nobody censored. "
            "If 1 means censored and 2 the event, as it may in R, subtract 1.",
            RecidiaWarning,
            stacklevel=4,
        )
    return values.astype(np.int8)


def _flags(y: object) -> Array:
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise RecidiaError("y must be one yes/no column, or a frame with the columns `time` and `event`.")
    if values.dtype.kind in "biuf":
        flags, valid = values, (values == 0) | (values == 1)
    else:
        codes = level_codes(pd.Series(values), [0, 1, "no", "yes", "false", "true"])
        flags, valid = codes % 2, codes >= 0
    if not valid.all():
        raise RecidiaError(
            f"The outcome holds {listed(pd.unique(values))}, so it is not clear which is the event. "
            "Code it as 0 and 1, or describe it with `rc.Outcome(positive=...)`."
        )
    return flags.astype(np.int8)


def at_horizon(
    time: Array, event: Array, horizon: float, weight: Array | None = None, censoring: StepCurve | None = None
) -> tuple[Array, Array]:
    """`Observed.at` for plain arrays. `censoring` may give a curve `G` to use in place of the rows' own.

    Examples
    --------
    >>> labels, weights = at_horizon(np.array([5, 10, 20, 30, 30]), np.array([1, 0, 1, 0, 0]), 26)
    >>> weights.round(2)
    array([1.  , 0.  , 1.33, 1.33, 1.33])
    """
    observed = Observed.of_causes(np.asarray(event), time).weighted(weight)
    if censoring is not None:
        observed = evolve(
            observed, censoring=Censoring((), np.zeros(len(time), int), (censoring,), (censoring,))
        )
    return next(observed.at_each([horizon]))
