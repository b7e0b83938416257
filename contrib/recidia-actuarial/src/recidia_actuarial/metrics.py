"""Plain yes/no metrics. Recidia applies the horizon and the censoring weights."""

import numpy as np

from recidia.api import Array, RecidiaError


def rioc(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """Hits above chance, as a share of the most that the base rate and the flagged share allow.

    NaN where nobody or everybody is flagged, or had the event.
    """
    # Summed by cell, so that an empty row or column of the table is exactly 0.
    tn, fp, fn, tp = np.bincount(2 * y + label, sample_weight, minlength=4).astype(float)
    room = min(tp + fp, tp + fn) * min(tn + fp, tn + fn)
    return float((tp * tn - fp * fn) / room) if room else np.nan


def net_benefit(y: Array, risk: Array, *, sample_weight: Array | None = None, threshold: float) -> float:
    """Of flagging those whose risk is `threshold` or more. Flagging nobody gives 0. NaN at a threshold of 1."""
    if not 0 <= threshold <= 1:
        raise RecidiaError(f"The `threshold` of net_benefit is a risk from 0 to 1, not {threshold!r}.")
    if threshold == 1:
        return np.nan
    worth = np.where(y == 1, 1, -threshold / (1 - threshold))
    return float(np.average(worth * (risk >= threshold), weights=sample_weight))
