"""Kaplan-Meier estimates, and the weights that turn a censored time into a yes/no outcome."""

import numpy as np
from attrs import frozen

from recidia.components.arrays import Array
from recidia.errors import RecidiaError


class NoFollowUpError(RecidiaError):
    """Nobody was observed for long enough to say anything about a horizon."""


@frozen
class StepCurve:
    """A right-continuous step function. `values[0]` holds before the first of `times`."""

    times: Array
    values: Array

    def at(self, times: Array | float) -> Array:
        return np.asarray(self.values[np.searchsorted(self.times, times, side="right")])

    def just_before(self, times: Array | float) -> Array:
        return np.asarray(self.values[np.searchsorted(self.times, times, side="left")])


def _product_limit(
    time: Array, event: Array, weight: Array | None, of_censoring: bool
) -> tuple[StepCurve, Array]:
    """The curve, and each row's position among its times."""
    times, position = np.unique(time, return_inverse=True)
    leaving = np.bincount(position, weight)
    events = np.bincount(position, event if weight is None else event * weight)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    # At a tie, events leave the risk set before censorings.
    steps, among = (leaving - events, at_risk - events) if of_censoring else (events, at_risk)
    hazard = np.divide(steps, among, out=np.zeros(len(times)), where=among > 0)
    return StepCurve(times, np.concatenate([[1.0], np.cumprod(1 - np.minimum(hazard, 1))])), position


def survival_curve(time: Array, event: Array, weight: Array | None = None) -> StepCurve:
    """Kaplan-Meier: the share still event-free. An observed rate is one minus this."""
    return _product_limit(time, event, weight, of_censoring=False)[0]


def censoring_curve(time: Array, event: Array, weight: Array | None = None) -> StepCurve:
    """`G`: the share still under observation."""
    return _product_limit(time, event, weight, of_censoring=True)[0]


def at_horizon(
    time: Array, event: Array, horizon: float, weight: Array | None = None, censoring: StepCurve | None = None
) -> tuple[Array, Array]:
    """Who had the event by `horizon`, and each row's weight.

    Events weigh `1/G(T−)`, people known to be event-free `1/G(h−)`, and people censored earlier 0.
    Pass `censoring` to share one `censoring_curve` between horizons.
    """
    if censoring is None:
        censoring, position = _product_limit(time, event, weight, of_censoring=True)
        observed = censoring.values[position]  # searching for unsorted times would cost more than the curve
    else:
        observed = censoring.just_before(np.minimum(time, horizon))
    if (at_end := censoring.just_before(horizon)) <= 0:
        raise NoFollowUpError(
            f"Nobody was followed to the horizon {horizon:g}: the longest follow-up is {time.max():g}. "
            "Choose an earlier horizon."
        )
    happened = (event > 0) & (time <= horizon)
    known = happened | (time >= horizon)
    weights = known / np.maximum(observed, at_end)
    return happened.astype(np.int8), weights if weight is None else weights * weight
