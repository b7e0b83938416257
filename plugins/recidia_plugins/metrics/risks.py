"""Metrics of the risk of a yes/no event. `y` holds 0 and 1."""

import numpy as np

from recidia.api import Array
from recidia_plugins.metrics.shared import mean, probabilities, ratio

_SMALLEST_CHANCE = float(np.finfo(float).eps)


def auc(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The area under the ROC curve, with ties counting half. Takes any score. NaN with one class."""
    if not len(risk):
        return float("nan")
    order = np.argsort(risk)
    ordered = risk[order]
    weight = 1.0 if sample_weight is None else sample_weight[order]
    positives = y[order] * weight
    negatives = weight - positives
    rises = ordered[1:] != ordered[:-1]
    if not rises.all():
        starts = np.concatenate([[0], np.flatnonzero(rises) + 1])
        positives, negatives = np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts)
    up_to = np.cumsum(negatives)
    return min(ratio(positives @ (up_to - negatives / 2), positives.sum() * up_to[-1]), 1.0)


def brier(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The mean squared difference between risk and outcome."""
    return mean(np.square(probabilities(risk, "brier") - y), sample_weight)


def log_loss(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The mean negative log of the chance given to what happened. A certain miss costs 36, not infinity."""
    chance = np.abs(1 - np.asarray(y, dtype=float) - probabilities(risk, "log_loss"))
    return -mean(np.log(np.clip(chance, _SMALLEST_CHANCE, 1)), sample_weight)
