"""How recorded times are read."""

import numpy as np

from recidia.api import Array, RecidiaError


def positive_times(time: Array) -> Array:
    """A time of 0 counts as half the shortest other time."""
    if not time.any():
        raise RecidiaError("Every time is 0, so there is no timing to learn. Use a yes/no outcome.")
    return np.where(time > 0, time, time[time > 0].min() / 2)


def period_starts(time: Array, event_times: Array) -> Array:
    """For each time, the last of the sorted `event_times` before it, or 0."""
    return np.concatenate([[0.0], event_times])[np.searchsorted(event_times, time)]
