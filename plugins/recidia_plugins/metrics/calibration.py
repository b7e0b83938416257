"""Whether risks can be taken at face value. `y` holds 0 and 1."""

import numpy as np

from recidia.api import Array
from recidia_plugins.metrics.shared import mean, probabilities, ratio

# Risks of exactly 0 or 1 have no log-odds.
_NEAREST_TO_CERTAIN = 1e-6
_MAX_STEPS = 100


def observed_expected(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """Observed events over predicted events. Above 1, the risks are too low. NaN if all are 0."""
    return ratio(mean(y, sample_weight), mean(probabilities(risk, "observed_expected"), sample_weight))


def calibration_slope(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The slope of a logistic regression of the outcome on the log-odds of the risk.

    NaN where no finite slope exists: with one class, a constant risk, or risks that separate the classes.
    """
    risk = np.clip(probabilities(risk, "calibration_slope"), _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    weight = np.ones(len(risk)) if sample_weight is None else sample_weight
    kept = np.flatnonzero(weight)
    had_event, risk, weight = y[kept] > 0, risk[kept], weight[kept] / weight.sum()
    log_odds = np.log(risk / (1 - risk))
    cases, others = log_odds.compress(had_event), log_odds.compress(~had_event)
    if not (len(cases) and len(others)):
        return float("nan")
    if min(others.max() - cases.min(), cases.max() - others.min()) < 1e-12:
        return float("nan")
    log_odds -= log_odds @ weight
    spread = np.sqrt(np.square(log_odds) @ weight)
    return float(_logistic_slope(log_odds / spread, had_event * weight, weight) / spread)


def _logistic_slope(x: Array, events: Array, weight: Array) -> float:
    """Newton's method for a standardised `x`, with weights that sum to 1."""
    powers = np.stack([weight, weight * x, weight * x * x])
    rate, moment = float(events.sum()), float(events @ x)
    intercept, slope = float(np.log(rate / (1 - rate))), 0.0
    intercept_step = slope_step = 0.0
    for _ in range(_MAX_STEPS):
        risk = 1 / (1 + np.exp(np.minimum(-intercept - slope * x, 700)))
        fitted_rate, fitted_moment = (powers[:2] @ risk).tolist()
        a, b, c = (powers @ (risk * (1 - risk))).tolist()
        rate_gap, moment_gap = rate - fitted_rate, moment - fitted_moment
        determinant = a * c - b * b
        # The likelihood is concave, so a steep fall along the last step means that it went too far.
        climb = rate_gap * intercept_step + moment_gap * slope_step
        curvature = a * intercept_step**2 + 2 * b * intercept_step * slope_step + c * slope_step**2
        if determinant <= 0 or climb < -curvature:
            intercept_step, slope_step = intercept_step / 2, slope_step / 2
            intercept, slope = intercept - intercept_step, slope - slope_step
            continue
        intercept_step = (c * rate_gap - b * moment_gap) / determinant
        slope_step = (a * moment_gap - b * rate_gap) / determinant
        intercept, slope = intercept + intercept_step, slope + slope_step
        if abs(intercept_step) + abs(slope_step) < 1e-5:
            return float(slope)
    return float("nan")
