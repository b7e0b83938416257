"""The outcome, as it passes from the cohort to every model, metric and diagnostic."""

import warnings
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen
from numpy.typing import ArrayLike

from recidia.arrays import Array
from recidia.errors import RecidiaError, RecidiaWarning, listed
from recidia.levels import level_codes
from recidia.stats.risk_sets import RiskTable, StepCurve, at_horizon

Y: TypeAlias = "Observed | pd.DataFrame | ArrayLike"
MOST_CAUSES = 20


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
    """

    event: Array
    time: Array | None = None
    entry: Array | None = field(default=None, kw_only=True)
    cause: Array | None = field(default=None, kw_only=True)
    weight: Array | None = field(default=None, kw_only=True)
    sampled: bool = field(default=False, kw_only=True)
    person: Array | None = field(default=None, kw_only=True)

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
        parts = {
            name: getattr(self, name) for name in ("event", "time", "entry", "cause", "weight", "person")
        }
        return evolve(self, **{name: part[rows] for name, part in parts.items() if part is not None})

    def weighted(self, weight: Array | None) -> "Observed":
        """With each row's weight multiplied."""
        if weight is None:
            return self
        return evolve(self, weight=weight if self.weight is None else self.weight * weight)

    def of_cause(self, cause: int) -> "Observed":
        """That cause as the event and the others as censoring, for a cause-specific hazard."""
        return evolve(self, event=(self.status == cause).astype(np.int8), cause=None)

    def until(self, limit: Array | float) -> "Observed":
        """As it would stand had observation ended at `limit`."""
        seen = self.times <= limit
        cause = None if self.cause is None else self.cause * seen
        return evolve(self, event=self.event * seen, time=np.minimum(self.times, limit), cause=cause)

    def as_y(self, index: "pd.Index | None" = None) -> Array | pd.DataFrame:
        """The form that any estimator's `fit` takes. Weights and people go beside it."""
        if self.time is None:
            return self.event
        late = {} if self.entry is None else {"entry": self.entry}
        return pd.DataFrame({"time": self.time, "event": self.status} | late, index=index)

    def risk_table(self) -> RiskTable:
        """Who is at risk and who leaves at each time, with the curves that follow."""
        return RiskTable.of(self.times, self.status, self.weight, self.entry)

    def incidence(self, cause: int = 1) -> StepCurve:
        """The share who have had a cause by each time."""
        return self.risk_table().incidence(cause)

    def within(self, rows: Array) -> "Observed":
        """A group of the rows, with censoring weights of its own."""
        return self.take(rows)

    def at(self, horizon: float | None, weight: Array | None = None) -> tuple[Array, Array | None]:
        """Yes/no labels, and weights that include the censoring weights. A yes/no outcome ignores the horizon."""
        weight = self.weighted(weight).weight
        if self.time is None:
            return self.event, weight
        if horizon is None or np.isnan(horizon):
            raise RecidiaError("A time-to-event outcome needs a `horizon`: the time by which events count.")
        self.require_only(["competing"], "A method that works at a horizon")
        return at_horizon(self.time, self.status, horizon, weight)

    def rate(self, horizon: float | None) -> float:
        """The share with the event by the horizon."""
        labels, weights = self.at(horizon)
        return float(np.average(labels, weights=weights))


def is_survival(y: object) -> bool:
    """Whether `y` says when, and not only whether."""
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
