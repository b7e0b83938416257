"""Calibration that keeps a score's direction."""

import numpy as np
from scipy.special import erfcx

from recidia.api import Array, fit_log_odds


def kept_positive(estimate: float, sd: float) -> float:
    """The mean of a normal estimate, given that the truth is above 0."""
    return float(estimate + sd * np.sqrt(2 / np.pi) / erfcx(-estimate / sd / np.sqrt(2)))


def rising_line(
    scores: Array, event: Array, weight: Array | None, typical_slope: float
) -> tuple[float, float, float]:
    """Log-odds as a rising line in `scores`: the intercept, the slope, and the z of the unconstrained slope.

    The slope has a half-normal prior with the sd `typical_slope`. The labels are softened as in Platt's
    method, so that scores which separate the classes still give risks short of 0 and 1.
    """
    weight = np.ones(len(event)) if weight is None else weight
    events, others = weight @ event, weight @ (1 - event)
    soft = np.where(event, (events + 1) / (events + 2), 1 / (others + 2))
    centre = np.average(scores, weights=weight)
    columns = np.column_stack([np.ones(len(scores)), (scores - centre) * typical_slope])
    line, information = fit_log_odds(columns, weight * soft, weight, np.array([0.0, 1.0]))
    sd = np.sqrt(np.linalg.inv(information)[1, 1])
    slope = kept_positive(line[1], sd) * typical_slope
    return level(slope * scores, event, weight), slope, float(line[1] / sd)


def level(log_odds: Array, event: Array, weight: Array | None) -> float:
    """What to add to `log_odds` so that the mean risk is the event rate."""
    weight = np.ones(len(event)) if weight is None else weight
    centre = np.average(log_odds, weights=weight)
    shift, _ = fit_log_odds(np.ones((len(event), 1)), weight * event, weight, np.zeros(1), log_odds - centre)
    return float(shift[0] - centre)
