"""How far a score sets those who had the event apart from the rest. Each gives an estimate and its 95% limits."""

import numpy as np

from recidia.api import Array, Sample, Z
from recidia_plugins.metrics.concordance import concordance_influence
from recidia_plugins.metrics.risks import auc_influence

_FEWEST_EACH = 2
UNDEFINED = np.full(3, np.nan)


def with_limits(estimate: float, variance: float) -> Array:
    return np.asarray(estimate + Z * np.sqrt(variance) * np.array([0, -1, 1]))


def delong(scores: Array, sample: Sample) -> Array:
    """The AUC, with the interval of DeLong, DeLong and Clarke-Pearson (1988), extended to weights and censoring."""
    events, others = sample.events.sum(), sample.others.sum()
    if min(events, others) < _FEWEST_EACH:
        return UNDEFINED
    found, own_class = auc_influence(sample, scores), np.where(sample.events, events, others)
    variance = sample.variance((found.rows * np.sqrt(own_class / (own_class - 1)))[None])
    return with_limits(found.value, variance[0]).clip(0, 1)


def concordance(scores: Array, sample: Sample) -> Array:
    """Harrell's C, over the whole follow-up."""
    if sample.observed.event.sum() < _FEWEST_EACH:
        return UNDEFINED
    found = concordance_influence(sample, scores)
    (by_person,) = sample.by_person(found.rows[None], weighted=False)
    return with_limits(found.value, by_person @ by_person).clip(0, 1)


def cohens_d(scores: Array, sample: Sample) -> Array:
    """The difference between the classes' mean scores, in pooled standard deviations.

    The interval comes from each person's influence, as scores are seldom normal.
    """
    if min(sample.events.sum(), sample.others.sum()) < _FEWEST_EACH:
        return UNDEFINED
    events, others = (
        rows * sample.weights / (sample.weights @ rows) for rows in (sample.events, sample.others)
    )
    residual = scores - np.where(sample.events, events @ scores, others @ scores)
    shares, people = sample.weights / sample.weights.sum(), np.count_nonzero(sample.known)
    within = shares @ residual**2
    if within <= 1e-24 * (shares @ scores**2):
        return UNDEFINED
    sd = np.sqrt(within * people / (people - 2))
    d = (events - others) @ scores / sd
    influence = (events - others) * residual / sd - d / 2 * shares * (residual**2 / within - 1)
    return with_limits(d, sample.variance(influence[None])[0])
