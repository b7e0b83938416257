"""Outcomes of either kind, checked once."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.components.arrays import Array
from recidia.components.censoring import at_horizon
from recidia.components.levels import level_codes
from recidia.errors import RecidiaError, listed


@frozen(eq=False)
class Observed:
    """`event` as 0 or 1, and for a survival outcome the `time` of the event or of censoring."""

    event: Array
    time: Array | None = None

    @classmethod
    def of(cls, y: Any) -> "Observed":
        """Read yes/no values, or a frame with the columns `time` and `event`."""
        if isinstance(y, Observed):
            return y
        if not is_survival(y):
            return cls(_flags(y))
        try:
            time = y["time"].to_numpy(dtype=float)
        except (TypeError, ValueError) as error:
            raise RecidiaError(f"`time` must hold numbers with none missing ({error}).") from error
        if y["time"].dtype.kind in "mM":
            raise RecidiaError("`time` must be a number, such as days. Convert it with `.dt.days`.")
        if len(time) and not (time.min() >= 0 and time.max() < np.inf):
            rows = y.index[~((time >= 0) & (time < np.inf))]
            raise RecidiaError(
                f"`time` is negative, missing or infinite in rows {listed(rows)}. Correct or leave out these rows."
            )
        return cls(_flags(y["event"]), time)

    def __len__(self) -> int:
        return len(self.event)

    @property
    def kind(self) -> str:
        return "binary" if self.time is None else "survival"

    def take(self, rows: Array) -> "Observed":
        return Observed(self.event[rows], None if self.time is None else self.time[rows])

    def as_y(self, index: pd.Index | None = None) -> Any:
        """The form that `fit` takes."""
        if self.time is None:
            return self.event
        return pd.DataFrame({"time": self.time, "event": self.event}, index=index)

    def at(self, horizon: float | None, weight: Array | None = None) -> tuple[Array, Array | None]:
        """Yes/no labels and their weights. A yes/no outcome ignores the horizon."""
        if self.time is None:
            return self.event, weight
        if horizon is None or np.isnan(horizon):
            raise RecidiaError("A time-to-event outcome needs a `horizon`: the time by which events count.")
        return at_horizon(self.time, self.event, horizon, weight)

    def rate(self, horizon: float | None) -> float:
        """The share with the event: one minus Kaplan-Meier under censoring."""
        labels, weights = self.at(horizon)
        return float(np.average(labels, weights=weights))


def is_survival(y: Any) -> bool:
    if isinstance(y, Observed):
        return y.time is not None
    return isinstance(y, pd.DataFrame) and "time" in y.columns and "event" in y.columns


def _flags(y: Any) -> Array:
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
