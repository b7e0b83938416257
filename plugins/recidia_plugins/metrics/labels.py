"""Metrics of yes/no labels. `y` and `label` hold 0 and 1."""

import numpy as np

from recidia.api import Array, Influence, Sample
from recidia_plugins.metrics.shared import ratio


def _confusion(y: Array, label: Array, weight: Array | None) -> list[float]:
    """True negatives, false positives, false negatives and true positives."""
    cells = 2 * np.asarray(y, dtype=np.int8) + np.asarray(label, dtype=np.int8)
    counts: list[float] = np.bincount(cells, weight, minlength=4).tolist()
    return counts


def accuracy(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """The share of people labelled correctly."""
    tn, fp, fn, tp = _confusion(y, label, sample_weight)
    return ratio(tn + tp, tn + fp + fn + tp)


def balanced_accuracy(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """The mean of recall and specificity. NaN with one class."""
    tn, fp, fn, tp = _confusion(y, label, sample_weight)
    return (ratio(tp, tp + fn) + ratio(tn, tn + fp)) / 2


def precision(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """The share of the flagged who had the event. NaN if nobody is flagged."""
    _, fp, _, tp = _confusion(y, label, sample_weight)
    return ratio(tp, tp + fp)


def recall(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """The share of people with the event who were flagged. NaN if nobody had it."""
    _, _, fn, tp = _confusion(y, label, sample_weight)
    return ratio(tp, tp + fn)


def false_positive_rate(y: Array, label: Array, *, sample_weight: Array | None = None) -> float:
    """The share of people without the event who were flagged. NaN if everybody had it."""
    tn, fp, _, _ = _confusion(y, label, sample_weight)
    return ratio(fp, tn + fp)


def accuracy_influence(sample: Sample, label: Array) -> Influence:
    return sample.influence_of_mean(label == sample.events)


def balanced_accuracy_influence(sample: Sample, label: Array) -> Influence:
    caught, wronged = recall_influence(sample, label), false_positive_rate_influence(sample, label)
    value, rows = (caught.value + 1 - wronged.value) / 2, (caught.rows - wronged.rows) / 2
    return Influence(value, rows, sample.rarer, (caught.unseen + wronged.unseen) / 4)


def precision_influence(sample: Sample, label: Array) -> Influence:
    return sample.influence_of_mean(sample.events, label)


def recall_influence(sample: Sample, label: Array) -> Influence:
    return sample.influence_of_mean(label, sample.events)


def false_positive_rate_influence(sample: Sample, label: Array) -> Influence:
    return sample.influence_of_mean(label, sample.others)
