"""Whether risks can be taken at face value. `y` holds 0 and 1."""

import numpy as np
from scipy.special import expit, logit

from recidia.api import Array, Influence, Sample, fit_log_odds
from recidia_plugins.metrics.shared import mean, probabilities, ratio

# Risks of exactly 0 or 1 have no log-odds.
_NEAREST_TO_CERTAIN = 1e-6


def observed_expected(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """Observed events over predicted events. Above 1, the risks are too low. NaN if all are 0."""
    return ratio(mean(y, sample_weight), mean(probabilities(risk, "observed_expected"), sample_weight))


def calibration_slope(y: Array, risk: Array, *, sample_weight: Array | None = None) -> float:
    """The slope of a logistic regression of the outcome on the log-odds of the risk.

    NaN where no finite slope exists: with one class, a constant risk, or risks that separate the classes.
    """
    return _slope(y, risk, np.ones(len(risk)) if sample_weight is None else sample_weight)[0]


def observed_expected_influence(sample: Sample, risk: Array) -> Influence:
    weights = sample.weights / sample.weights.sum()
    per_expected = ratio(1, weights @ risk)
    value = weights @ sample.events * per_expected
    rows = weights * (sample.events - value * risk) * per_expected
    unseen = float(sample.unseen(sample.weights.sum())) * per_expected**2
    return Influence(value, rows, int(sample.people(sample.known)), unseen, scale=per_expected)


def calibration_slope_influence(sample: Sample, risk: Array) -> Influence:
    value, pull, leverage = _slope(sample.events, risk, sample.weights)
    total = sample.weights.sum()
    rows = sample.weights / total * pull
    # The line bends towards a row with a large censoring weight, which hides that row's residual.
    from_censoring = 1 - sample.observed.weights / np.where(sample.known, sample.weights, np.inf)
    rows_each = len(rows) / sample.people()  # a person's rows pull together
    hidden = (
        rows_each
        * np.square(rows)
        @ ((1 - np.minimum(rows_each * leverage * from_censoring, 0.99)) ** -2 - 1)
    )
    unseen = float(sample.unseen(total)) * (rows @ pull)
    return Influence(value, rows, sample.rarer, float(hidden + unseen), scale=None)


def _slope(y: Array, risk: Array, weight: Array) -> tuple[float, Array, Array]:
    """With each row's pull on it, per unit of the row's share of the weight, and each row's leverage."""
    log_odds = logit(
        np.clip(probabilities(risk, "calibration_slope"), _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    )
    cases, others = log_odds[(y > 0) & (weight > 0)], log_odds[(y == 0) & (weight > 0)]
    if (
        not (len(cases) and len(others))
        or min(others.max() - cases.min(), cases.max() - others.min()) < 1e-12
    ):
        return float("nan"), np.full(len(y), np.nan), np.zeros(len(y))
    weight = weight / weight.sum()
    centred = log_odds - log_odds @ weight
    spread = np.sqrt(np.square(centred) @ weight)
    columns = np.array([np.ones(len(y)), centred / spread]).T
    # Starting from the risks as they are, a fair model needs two or three steps.
    start = np.array([log_odds @ weight, spread]) if spread < 3 else None
    line, information = fit_log_odds(columns, weight * y, weight, np.zeros(2), start=start)
    fitted, moves = expit(columns @ line), columns @ np.linalg.inv(information)
    leverage = weight * fitted * (1 - fitted) * np.einsum("ij,ij->i", moves, columns)
    return float(line[1] / spread), (y - fitted) * moves[:, 1] / spread, leverage
