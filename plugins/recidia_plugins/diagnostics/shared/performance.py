"""The audit's figures for one sample. Risks and flags are (series, rows), and each figure is (series, 3)."""

import numpy as np
from scipy.special import expit, logit

from recidia.api import Array, Sample, divided

_NEAREST_TO_CERTAIN = 1e-6
_MAX_STEPS = 25
# By metric: its figures, and the people in its denominator.
Figures = dict[str, tuple[Array, Array]]


def of_flags(sample: Sample, flagged: Array) -> Figures:
    return {
        "false_positive_rate": (sample.share(flagged, sample.others), sample.people(sample.others)),
        "recall": (sample.share(flagged, sample.events), sample.people(sample.events)),
        "precision": (sample.share(sample.events, flagged), sample.people(flagged & sample.known)),
    }


def of_risks(sample: Sample, risk: Array) -> Figures:
    known, rarer, undefined = (
        sample.people(sample.known),
        rarer_outcome(sample),
        np.full((len(risk), 3), np.nan),
    )
    return {
        "auc": (auc(sample, risk), rarer),
        "brier": (sample.share(np.square(risk - sample.events)), known),
        "observed_expected": (_observed_expected(sample, risk) if known else undefined, known),
        "calibration_slope": (sample.symmetric(*_slope(sample, risk), rarer) if rarer else undefined, rarer),
    }


def rarer_outcome(sample: Sample) -> Array:
    """How many people had the event or, if they are fewer, did not."""
    return np.asarray(np.minimum(sample.people(sample.events), sample.people(sample.others)))


def auc(sample: Sample, risk: Array) -> Array:
    rarer = rarer_outcome(sample)
    return sample.bounded(*_auc(sample, risk), rarer) if rarer else np.full((len(risk), 3), np.nan)


def _auc(sample: Sample, risk: Array) -> tuple[Array, Array]:
    """A row's influence is the share of the other class that it is ranked correctly against, less the AUC."""
    events, others = (
        rows * sample.weights / (sample.weights @ rows) for rows in (sample.events, sample.others)
    )
    estimate, influence = np.empty(len(risk)), np.empty(risk.shape)
    for series, values in enumerate(risk):
        rank = np.unique(values, return_inverse=True)[1]
        tied_events, tied_others = np.bincount(rank, events), np.bincount(rank, others)
        below = np.cumsum(tied_others) - tied_others / 2
        above = 1 - np.cumsum(tied_events) + tied_events / 2
        auc = estimate[series] = tied_events @ below
        influence[series] = events * (below[rank] - auc) + others * (above[rank] - auc)
    return estimate, sample.variance(influence)


def _observed_expected(sample: Sample, risk: Array) -> Array:
    weights = sample.weights / sample.weights.sum()
    observed, expected = np.full(len(risk), weights @ sample.events), risk @ weights
    influence = weights * (sample.events - divided(observed, expected)[:, None] * risk)
    variance = sample.variance(influence) + sample.unseen(sample.weights.sum())
    rate = sample.bounded(observed, variance, sample.people(sample.known))
    return divided(rate, expected[:, None])


def _slope(sample: Sample, risk: Array) -> tuple[Array, Array]:
    """Newton's method for all series at once. NaN for a constant risk, and where it finds no finite slope."""
    weights = sample.weights / sample.weights.sum()
    x = logit(np.clip(risk, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))
    x -= (x @ weights)[:, None]
    spread = np.sqrt(np.square(x) @ weights)
    x = divided(x, np.where(spread > 1e-9, spread, 0)[:, None])
    intercept, slope = np.full(len(x), logit(weights @ sample.events)), np.zeros(len(x))
    for _ in range(_MAX_STEPS):
        fitted = expit(intercept[:, None] + slope[:, None] * x)
        residual, curvature = weights * (sample.events - fitted), weights * fitted * (1 - fitted)
        total = curvature.sum(axis=1)
        centre = divided(np.vecdot(curvature, x), total)
        centred = x - centre[:, None]
        information = np.vecdot(curvature * centred, centred)
        step = np.clip(divided(np.vecdot(residual, centred), information), -2, 2)
        shift = np.clip(divided(residual.sum(axis=1), total), -2, 2)
        intercept, slope = intercept + shift - centre * step, slope + step
        if not (moving := np.abs(step) + np.abs(shift) > 1e-4).any():
            break
    variance = sample.variance(divided(residual * centred, (information * spread)[:, None]))
    return np.where(moving, np.nan, divided(slope, spread)), variance
