"""Metrics of whole risk curves."""

import numpy as np
import pandas as pd

from recidia.api import Array, Influence, Observed, Sample, Y, takes_observed
from recidia_plugins.metrics.shared import probabilities


@takes_observed
def integrated_brier(y: Y, risks: pd.DataFrame, *, sample_weight: Array | None = None) -> float:
    """The censoring-weighted Brier score, integrated over the times of `risks` and divided by their span.

    The columns of `risks` are the times. With one time, this is the Brier score there.
    """
    return float(_losses(Observed.of(y).weighted(sample_weight), risks).sum())


def integrated_brier_influence(sample: Sample, risks: pd.DataFrame) -> Influence:
    """With the censoring weights taken as known, which widens the interval a little."""
    losses, weights = _losses(sample.observed, risks), sample.observed.weights
    value = float(losses.sum())
    rows = losses - value * weights / weights.sum()
    return Influence(value, rows, int(sample.people(sample.known)), weighted_at_horizon=False)


def _losses(observed: Observed, risks: pd.DataFrame) -> Array:
    """Each row's share of the score."""
    horizons, columns = np.unique(risks.columns.to_numpy(dtype=float), return_index=True)
    spans = np.diff(horizons, prepend=horizons[0]) + np.diff(horizons, append=horizons[-1])
    shares = spans / spans.sum() if len(spans) > 1 else np.ones(1)
    values, losses = np.asfortranarray(risks), np.zeros(len(observed))
    for (labels, weights), column, share in zip(observed.at_each(horizons), columns, shares, strict=True):
        errors = probabilities(values[:, column], "integrated_brier") - labels
        losses += weights * np.square(errors) * (share / weights.sum())
    return losses
