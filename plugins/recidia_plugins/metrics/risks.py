"""Metrics of the risk of a yes/no event. `y` holds 0 and 1."""

import numpy as np
from attrs import evolve

from recidia.api import Array, Influence, Sample
from recidia_plugins.metrics.shared import mean, probabilities, ratio

_SMALLEST_CHANCE = float(np.finfo(float).eps)


def auc(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The area under the ROC curve, with ties counting half. Takes any score. NaN with one class."""
    weight = 1.0 if sample_weight is None else sample_weight
    return _placements(risk, y * weight, (1 - y) * weight)[0] if len(risk) else float("nan")


def auc_influence(sample: Sample, risk: Array) -> Influence:
    """As DeLong's: the share of the other class that a row is ranked correctly against, less the AUC."""
    events, others = sample.events * sample.weights, sample.others * sample.weights
    area, order, starts, tied_events, tied_others = _placements(risk, events, others)
    if np.isnan(area):
        return Influence(area, np.full(len(risk), np.nan), 0)
    rank = np.empty(len(risk), dtype=np.intp)
    rank[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(risk)))
    below, above = _share_below(tied_others), 1 - _share_below(tied_events)
    rows = events / events.sum() * (below[rank] - area) + others / others.sum() * (above[rank] - area)
    return Influence(area, rows, sample.rarer)


def _placements(risk: Array, events: Array, others: Array) -> tuple[float, Array, Array, Array, Array]:
    """The area, the rows in order of risk, where each run of ties starts, and each class's weight in those runs."""
    order = np.argsort(risk)
    ordered, events, others = risk[order], events[order], others[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(starts) < len(risk):
        events, others = (np.add.reduceat(part, starts, dtype=float) for part in (events, others))
    area = ratio(events @ _share_below(others), events.sum()) if others.any() else float("nan")
    return min(area, 1.0), order, starts, events, others


def _share_below(tied: Array) -> Array:
    up_to = np.cumsum(tied)
    return np.asarray((up_to - tied / 2) / up_to[-1])


def brier(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The mean squared difference between risk and outcome."""
    return mean(np.square(probabilities(risk, "brier") - y), sample_weight)


def log_loss(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The mean negative log of the chance given to what happened. A certain miss costs 36, not infinity."""
    return mean(_surprise(y, risk), sample_weight)


def brier_influence(sample: Sample, risk: Array) -> Influence:
    return sample.influence_of_mean(np.square(risk - sample.events))


def log_loss_influence(sample: Sample, risk: Array) -> Influence:
    return evolve(sample.influence_of_mean(_surprise(sample.events, risk)), scale=None)


def _surprise(y: Array, risk: Array) -> Array:
    chance = np.abs(1 - np.asarray(y, dtype=float) - probabilities(risk, "log_loss"))
    return np.asarray(-np.log(np.clip(chance, _SMALLEST_CHANCE, 1)))
