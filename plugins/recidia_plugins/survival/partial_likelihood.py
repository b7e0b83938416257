"""The Cox solver, on plain arrays. Importing this module imports numba.

sets = RiskSets(time, event, weight)
fit = fit_cox(sets, matrix)
hazard = sets.baseline_hazard((matrix - fit.centre) @ fit.coefficients)  # at sets.times
"""

import numpy as np
from attrs import frozen
from scipy.linalg.lapack import dposv, dpotrf

from recidia.api import Array, RecidiaError
from recidia_plugins.compiled import compiled
from recidia_plugins.survival.risk_sets import RiskSets

__all__ = ["CoxFit", "RiskSets", "derivatives", "fit_cox", "standardised"]

_MAX_STEPS = 60
_CONVERGED = 1e-11
_ALIASED = 1e-9
# A column whose best coefficient is infinite gets a normal prior, with this sd for its whole range.
_RUNAWAY_PRIOR_SD = 2.5
_BLOCK_CELLS = 2**16


@frozen(eq=False)
class CoxFit:
    """Estimates in the units of the matrix.

    `covariance` is the inverse of the penalised information, and `log_likelihood` leaves the penalty out.
    `dropped` marks constant and redundant columns, whose coefficient and covariance are 0. `ridged` marks
    columns whose coefficient would have been infinite. `penalty` is each coefficient's prior precision.
    """

    coefficients: Array
    covariance: Array
    log_likelihood: float
    centre: Array
    dropped: Array
    ridged: Array
    penalty: Array


def fit_cox(sets: RiskSets, matrix: Array, ridge: float | Array = 0.0, start: Array | None = None) -> CoxFit:
    """Maximise Efron's partial likelihood by Newton's method.

    Parameters
    ----------
    sets
        The outcome.
    matrix
        (rows, columns), in the original row order. It may have no columns.
    ridge
        The precision of a normal prior on standardised coefficients: one number, or one for each column.
    start
        Coefficients to start from, such as those of a similar model.
    """
    rows, centre, scale, span = standardised(sets, matrix)
    width = len(centre)
    penalty = np.zeros(width) + ridge
    first = derivatives(sets, rows, np.zeros(width))
    dropped = _aliased(first[2] + np.diag(penalty), float(sets.event_weight.sum())) | (span == 0)
    kept = np.flatnonzero(~dropped)
    if len(kept) < width:
        rows, scale, span, penalty = rows.take(kept, axis=1), scale[kept], span[kept], penalty[kept]
        first = first[0], first[1][kept], first[2][np.ix_(kept, kept)]
    beta = np.zeros(len(kept))
    if start is not None:
        warm = derivatives(sets, rows, start[kept] * scale)
        if warm[0] > first[0]:
            beta, first = start[kept] * scale, warm
    ridged = np.zeros(width, dtype=bool)
    while True:
        estimate, step, information, log_likelihood, converged = _newton(sets, rows, penalty, beta, first)
        # The likelihood has stopped rising, so a coefficient that still moves is on its way to infinity.
        runaway = (np.abs(step) * span > 0.01) & ~ridged[kept]
        if not runaway.any():
            if converged:
                break
            runaway = ~ridged[kept]
            if not runaway.any():
                raise RecidiaError("The Cox model did not converge. Look for extreme values, or set `ridge`.")
        ridged[kept[runaway]] = True
        penalty = penalty + runaway * np.square(span / _RUNAWAY_PRIOR_SD) * sets.event_weight.mean()
    coefficients, precision, covariance = np.zeros(width), np.zeros(width), np.zeros((width, width))
    coefficients[kept], precision[kept] = estimate / scale, penalty * np.square(scale)
    covariance[kept[:, None], kept] = np.linalg.inv(information) / (scale[:, None] * scale)
    return CoxFit(coefficients, covariance, log_likelihood, centre, dropped, ridged, precision)


def standardised(sets: RiskSets, matrix: Array) -> tuple[Array, Array, Array, Array]:
    """Sorted rows with mean 0 and sd 1; the means; the sds (1 if constant); and the ranges, in sds."""
    rows = np.ascontiguousarray(np.asarray(matrix, dtype=float).take(sets.order, axis=0))
    centre, scale, span = np.zeros((3, rows.shape[1]))
    _standardise(rows, sets.weight, centre, scale, span)
    return rows, centre, scale, span


def derivatives(sets: RiskSets, rows: Array, beta: Array) -> tuple[float, Array, Array]:
    """The log-likelihood, its gradient and the information, for sorted rows."""
    hazard, steps, means, log_likelihood = sets.sweep(rows, rows @ beta)
    expected = hazard * sets.exposure(steps)
    information = _gram(rows, expected) - _gram(means, sets.tie_weight)
    return log_likelihood, sets.residuals(expected) @ rows, information


def _newton(
    sets: RiskSets, rows: Array, penalty: Array, beta: Array, current: tuple[float, Array, Array]
) -> tuple[Array, Array, Array, float, bool]:
    """The estimate, the last step, the information, the log-likelihood, and whether it stopped rising."""
    prior, step = np.diag(penalty), np.zeros(len(beta))
    if not len(beta):
        return beta, step, prior, current[0], True
    tolerance = _CONVERGED * sets.event_weight.sum() / len(sets.events)
    for _ in range(_MAX_STEPS):
        log_likelihood, gradient, information = current[0], current[1] - penalty * beta, current[2] + prior
        _, solution, singular = dposv(information, gradient)
        if singular:
            break
        step = solution
        if step @ gradient < tolerance:
            return beta + step, step, information, log_likelihood, True
        floor = log_likelihood - penalty @ np.square(beta) / 2 - 1e-11 * abs(log_likelihood)
        for halvings in range(30):
            trial = beta + step / 2**halvings
            current = derivatives(sets, rows, trial)
            if current[0] - penalty @ np.square(trial) / 2 >= floor:
                break
        else:
            break
        beta = trial
    return beta, step, information, log_likelihood, False


def _aliased(information: Array, events: float) -> Array:
    """Columns that add nothing to those before them, within the risk sets."""
    aliased = np.zeros(len(information), dtype=bool)
    if not len(aliased):
        return aliased
    factor, singular = dpotrf(information)
    if not singular and factor.diagonal().min() ** 2 > _ALIASED * events:
        return aliased
    factor = np.zeros_like(information)
    for column in range(len(aliased)):
        residual = information[column:, column] - factor[column:, :column] @ factor[column, :column]
        aliased[column] = residual[0] <= _ALIASED * events
        if not aliased[column]:
            factor[column:, column] = residual / np.sqrt(residual[0])
    return aliased


def _gram(rows: Array, weight: Array) -> Array:
    """`rows' · diag(weight) · rows`, in blocks that stay in the processor's cache."""
    width = rows.shape[1]
    size = max(_BLOCK_CELLS // max(width, 1), 512)
    total, block = np.zeros((width, width)), np.empty((min(size, len(rows)), width))
    for start in range(0, len(rows), size):
        scaled = block[: len(rows) - start]
        _scale_rows(rows[start : start + size], weight[start : start + size], scaled)
        total += scaled.T @ scaled
    return total


@compiled
def _scale_rows(rows: Array, weight: Array, scaled: Array) -> None:
    for row in range(len(rows)):
        root = np.sqrt(weight[row])
        for column in range(rows.shape[1]):
            scaled[row, column] = root * rows[row, column]


@compiled
def _standardise(rows: Array, weight: Array, centre: Array, scale: Array, span: Array) -> None:
    size, width = rows.shape
    low, high, total = rows[0].copy(), rows[0].copy(), 0.0
    for row in range(size):
        total += weight[row]
        for column in range(width):
            centre[column] += weight[row] * rows[row, column]
            low[column] = min(low[column], rows[row, column])
            high[column] = max(high[column], rows[row, column])
    for column in range(width):
        # A spread that is only rounding error counts as none.
        if high[column] - low[column] > 1e-13 * abs(high[column]):
            span[column] = high[column] - low[column]
        centre[column] /= total
    for row in range(size):
        for column in range(width):
            scale[column] += weight[row] * (rows[row, column] - centre[column]) ** 2
    inverse = np.zeros(width)
    for column in range(width):
        scale[column] = np.sqrt(scale[column] / total) if span[column] else 1.0
        inverse[column] = 1 / scale[column] if span[column] else 0.0
        span[column] *= inverse[column]
    for row in range(size):
        for column in range(width):
            rows[row, column] = (rows[row, column] - centre[column]) * inverse[column]
