"""A temporal split's calendar: which rows come before the cut-off, and what was known of them by then."""

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError, listed
from recidia.io.dates import read_date
from recidia.observed import Observed

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_SHORTEST_IN_DAYS = 180  # a follow-up with smaller numbers may well be in another unit


@frozen
class Timeline:
    """The dates or years in `column`, cut at `cutoff`."""

    data: Dataset
    column: str
    cutoff: float | str
    time_unit: str | None

    def since_cutoff(self) -> Array:
        """For each row, in days or years: negative for the training sample."""
        column = self.data.column(self.column)
        if column.is_dates():
            if np.isnan(day := self._cutoff_day(column.day_first)):
                raise RecidiaError(
                    f"`cutoff` must be a date such as 2020-12-31, or a year, not {self.cutoff!r}."
                )
            return column.dates() - day
        if isinstance(self.cutoff, str) and not self.cutoff.isdecimal():
            raise RecidiaError(
                f"`cutoff` is {self.cutoff!r}, but {self.column!r} holds no dates. For years, give a number."
            )
        return column.numbers("A temporal split needs dates or years.") - float(self.cutoff)

    def known_at_cutoff(self) -> Observed | None:
        """Each row's outcome as it stood at the cut-off, if that can be told."""
        data, column = self.data, self.data.column(self.column)
        if data.observed.time is None:
            return None
        if data.start_days is not None:
            day = self._cutoff_day(column.day_first if column.is_dates() else None)
            return None if np.isnan(day) else data.observed_on(day)
        by_period = len(data.outcome.flags) > 1
        if not self.time_unit and (by_period or not column.is_dates()):
            return None
        # Of a release year, only its end is certain.
        days = -self.since_cutoff() if column.is_dates() else -(self.since_cutoff() + 1) * DAYS_IN["years"]
        span = days / DAYS_IN[self.unit()] - (0 if data.landmarks is None else data.landmarks)
        span = np.maximum(np.floor(span + 0.01) if by_period else span, 0)
        return data.observed.until(data.time_at_risk(span))

    def unit(self) -> str:
        """Months taken for days would let outcomes from after the cut-off into training."""
        if self.time_unit:
            return self.time_unit
        name = str(self.data.outcome.time)
        named = [unit for unit in DAYS_IN if unit.removesuffix("s") in name.lower()]
        if len(named) == 1:
            return named[0]
        if self.data.observed.times.max() < _SHORTEST_IN_DAYS:
            raise RecidiaError(
                f"A temporal split must know the unit of {name!r}, to leave out outcomes from after the cut-off. "
                f"Set `time_unit` to one of {listed(DAYS_IN)}."
            )
        return "days"

    def _cutoff_day(self, day_first: bool | None) -> float:
        text = str(self.cutoff)
        return read_date(
            f"{text}-01-01" if text.isdecimal() and len(text) == 4 else text, day_first, "`cutoff`"
        )
