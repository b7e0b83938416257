"""Metrics of whole risk curves."""

import numpy as np
import pandas as pd

from recidia.api import Array, at_horizon, censoring_curve
from recidia_plugins.metrics.risks import brier


def integrated_brier(y: pd.DataFrame, risks: pd.DataFrame, *, sample_weight: Array | None = None) -> float:
    """The censoring-weighted Brier score, integrated over the times of `risks` and divided by their span.

    The columns of `risks` are the times. With one time, this is the Brier score there.
    """
    # In order of time, the look-ups in the censoring curve stay in the processor's cache.
    order = np.argsort(y["time"].to_numpy())
    time, event = y["time"].to_numpy()[order], y["event"].to_numpy()[order]
    weight = None if sample_weight is None else sample_weight[order]
    censoring = censoring_curve(time, event, weight)
    horizons, columns = np.unique(risks.columns.to_numpy(dtype=float), return_index=True)
    values, scores = risks.to_numpy(), []
    for horizon, column in zip(horizons, columns, strict=True):
        labels, weights = at_horizon(time, event, horizon, weight, censoring)
        scores.append(brier(labels, values[:, column][order], sample_weight=weights))
    return scores[0] if len(scores) == 1 else float(np.trapezoid(scores, horizons) / np.ptp(horizons))
