"""Who is at risk when, and the curves that follow: Kaplan-Meier, Aalen-Johansen and Breslow."""

from typing import Self

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.errors import RecidiaError


class NoFollowUpError(RecidiaError):
    """Nobody was observed for long enough to say anything about a horizon.

    Examples
    --------
    >>> y = pd.DataFrame({"time": [5, 10], "event": [1, 0]})
    >>> try:
    ...     Observed.of(y).at(52)
    ... except NoFollowUpError:
    ...     print("Choose an earlier horizon.")
    Choose an earlier horizon.
    """

    @classmethod
    def at(cls, horizon: float, time: Array) -> Self:
        return cls(
            f"Nobody was followed to the horizon {horizon:g}: the longest follow-up is {time.max(initial=0):g}. "
            "Choose an earlier horizon."
        )


@frozen
class StepCurve:
    """A right-continuous step function. `values[0]` holds before the first of `times`.

    Examples
    --------
    >>> curve = StepCurve(times=np.array([5, 20]), values=np.array([1.0, 0.8, 0.5]))
    >>> float(curve.at(20)), float(curve.just_before(20))
    (0.5, 0.8)
    """

    times: Array
    values: Array

    def at(self, times: Array | float) -> Array:
        return np.asarray(self.values[np.searchsorted(self.times, times, side="right")])

    def just_before(self, times: Array | float) -> Array:
        return np.asarray(self.values[np.searchsorted(self.times, times, side="left")])

    def steps_only(self) -> "StepCurve":
        """The same function, without the times at which it stays level."""
        steps = np.flatnonzero(np.diff(self.values))
        return StepCurve(self.times[steps], np.append(self.values[0], self.values[steps + 1]))


@frozen(eq=False)
class RiskTable:
    """A life table with a row for each distinct time. A person is at risk at `t` if `entry < t ≤ time`.

    `position` is each person's row in it, and `entered` the first row at which they are at risk.

    Examples
    --------
    >>> table = RiskTable.of(np.array([5, 10, 20, 30]), cause=np.array([1, 0, 2, 1]))
    >>> table.at_risk().tolist()
    [4, 3, 2, 1]
    >>> table.incidence(cause=1).at(np.array([5, 30]))
    array([0.25 , 0.625])
    """

    times: Array
    position: Array
    entered: Array | None
    cause: Array
    weight: Array | None

    @classmethod
    def of(cls, time: Array, cause: Array, weight: Array | None = None, entry: Array | None = None) -> Self:
        """`cause` is 0 for censored, 1 for the event, and 2 or more for competing events."""
        times, position = np.unique(time, return_inverse=True)
        entered = None if entry is None else np.searchsorted(times, entry, side="right")
        return cls(times, position, entered, np.asarray(cause), weight)

    def at_risk(self, factor: Array | None = None) -> Array:
        """The weight at risk at each time, with each person's multiplied by `factor`."""
        weight = self._weighted(factor)
        staying = np.bincount(self.position, weight, len(self.times))
        if self.entered is not None:
            staying = staying - np.bincount(self.entered, weight, len(self.times) + 1)[1:]
        return np.cumsum(staying[::-1])[::-1]

    def leaving(self, cause: int | None = None, among: Array | bool = True) -> Array:
        """The weight that leaves by a cause at each time: 0 is censoring, and None is any event."""
        left = self.cause > 0 if cause is None else self.cause == cause
        return np.bincount(self.position, self._weighted(left & among), len(self.times))

    def survival(self) -> StepCurve:
        """Kaplan-Meier: the share still free of every kind of event."""
        return self._product_limit(self.leaving(), self.at_risk())

    def censoring(self) -> StepCurve:
        """`G`: the share still under observation. At a tie, events leave before censorings."""
        everyone, events = np.bincount(self.position, self.weight), self.leaving()
        # Both are differences from the same sums, so that the last hazard is exactly 1 where it should be.
        return self._product_limit(everyone - events, self.at_risk() - events)

    def incidence(self, cause: int = 1) -> StepCurve:
        """Aalen-Johansen: the share who have had a cause. With no other cause, it is one minus Kaplan-Meier."""
        return self.incidence_from(self.at_risk(), self.leaving(), self.leaving(cause))

    def incidence_from(self, at_risk: Array, any_event: Array, event: Array) -> StepCurve:
        """Aalen-Johansen from sums by time."""
        steps = self._product_limit(any_event, at_risk).values[:-1] * _hazard(event, at_risk)
        return StepCurve(self.times, np.minimum(np.append(0.0, np.cumsum(steps)), 1))

    def cumulative_hazard(self, cause: int = 1, relative_hazard: Array | None = None) -> StepCurve:
        """Nelson-Aalen or, given each person's relative hazard, Breslow's baseline."""
        steps = _hazard(self.leaving(cause), self.at_risk(relative_hazard))
        return StepCurve(self.times, np.append(0.0, np.cumsum(steps)))

    def _weighted(self, factor: Array | None) -> Array | None:
        return factor if self.weight is None else self.weight if factor is None else self.weight * factor

    def _product_limit(self, leaving: Array, among: Array) -> StepCurve:
        return StepCurve(self.times, np.append(1.0, np.cumprod(1 - np.minimum(_hazard(leaving, among), 1))))


def _hazard(leaving: Array, among: Array) -> Array:
    return np.asarray(np.divide(leaving, among, out=np.zeros(len(among)), where=among > 0))


def survival_curve(time: Array, event: Array, weight: Array | None = None) -> StepCurve:
    """Kaplan-Meier: the share still event-free.

    Examples
    --------
    >>> survival_curve(np.array([5, 10, 20, 30, 30]), np.array([1, 0, 1, 0, 0])).at(np.array([5, 26])).round(3)
    array([0.8  , 0.533])
    """
    return RiskTable.of(time, event, weight).survival()


def censoring_curve(time: Array, event: Array, weight: Array | None = None) -> StepCurve:
    """`G`: the share still under observation.

    Examples
    --------
    >>> censoring_curve(np.array([5, 10, 20, 30, 30]), np.array([1, 0, 1, 0, 0])).at(np.array([5, 26]))
    array([1.  , 0.75])
    """
    return RiskTable.of(time, event, weight).censoring()
