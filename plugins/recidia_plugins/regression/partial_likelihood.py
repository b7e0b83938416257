"""The Cox solver, on plain arrays."""

from typing import Literal

import numpy as np
from attrs import frozen
from scipy.linalg.lapack import dposv

from recidia.api import Array, RecidiaError
from recidia_plugins.regression.inference import aliasing, gram
from recidia_plugins.regression.risk_sets import Means, RiskSets
from recidia_plugins.regression.shrinkage import likeliest_variance

_MAX_STEPS = 60
_CONVERGED = 1e-11
_MANY_EVENTS = 5000
# A column whose best coefficient is infinite gets a normal prior, with this sd for its whole range.
_RUNAWAY_PRIOR_SD = 2.5

Derivatives = tuple[float, Array, Array]


@frozen(eq=False)
class CoxFit:
    """Estimates in the units of the matrix.

    `covariance` is the inverse of the penalised information, and `log_likelihood` leaves the penalty out.
    `dropped` marks constant and redundant columns, whose coefficient and covariance are 0. `entangled` marks all
    columns that cannot be told apart, and `ridged` those whose coefficient would have been infinite. `penalty`
    is each coefficient's prior precision, and `ridge` the one that was asked for or chosen.
    """

    coefficients: Array
    covariance: Array
    log_likelihood: float
    centre: Array
    dropped: Array
    entangled: Array
    ridged: Array
    penalty: Array
    ridge: float | Array


def fit_cox(
    sets: RiskSets, matrix: Array, ridge: float | Array | Literal["auto"] = 0.0, start: Array | None = None
) -> CoxFit:
    """Maximise Efron's partial likelihood by Newton's method.

    Parameters
    ----------
    sets
        The outcome.
    matrix
        (rows, columns). It may have no columns.
    ridge
        The precision of a normal prior on standardised coefficients: one number, one for each column, or
        `"auto"` to let the data choose.
    start
        Coefficients to start from, such as those of a similar model.
    """
    rows, centre, scale, span = standardised(matrix, sets.weight)
    width, events = len(centre), float(sets.event_weight.sum())
    first = derivatives(sets, rows, np.zeros(width))
    if isinstance(ridge, str):
        ridge, start = _likeliest_ridge(sets, rows, first)
        start /= scale
    penalty = np.zeros(width) + ridge
    redundant, entangled = aliasing(first[2], events)
    # A ridge shares an effect between columns that cannot be told apart, so it needs none of them dropped.
    dropped = redundant & ~(entangled & (penalty > 0))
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
        estimate, step, information, log_likelihood, converged = _newton(
            sets, rows, span, penalty, beta, first
        )
        # The likelihood has stopped rising, so a coefficient that still moves is on its way to infinity.
        runaway = (np.abs(step) * span > 0.01) & ~ridged[kept]
        if not runaway.any():
            if converged:
                break
            runaway = ~ridged[kept]
            if not runaway.any():
                raise RecidiaError("The Cox model did not converge. Look for extreme values, or set `ridge`.")
        # A wild step moves every coefficient, so only those that went furthest are held back at first.
        reach = np.abs(step) * span * runaway
        runaway &= ~(reach < reach.max() / 2)
        ridged[kept[runaway]] = True
        penalty = penalty + runaway * np.square(span / _RUNAWAY_PRIOR_SD) * sets.event_weight.mean()
    coefficients, precision, covariance = np.zeros(width), np.zeros(width), np.zeros((width, width))
    coefficients[kept], precision[kept] = estimate / scale, penalty * np.square(scale)
    covariance[kept[:, None], kept] = np.linalg.inv(information) / (scale[:, None] * scale)
    return CoxFit(
        coefficients, covariance, log_likelihood, centre, dropped, entangled, ridged, precision, ridge
    )


def standardised(matrix: Array, weight: Array) -> tuple[Array, Array, Array, Array]:
    """Rows with mean 0 and sd 1; the means; the sds (1 if constant); and the ranges, in sds."""
    share = weight / weight.sum()
    centre = share @ matrix
    # Column by column while measuring, and row by row for the sums over risk sets.
    columns = np.subtract(matrix, centre, order="F")
    span = np.ptp(columns, axis=0)
    span[span <= 1e-13 * np.abs(centre)] = 0  # a spread that is only rounding error counts as none
    scale = np.where(span > 0, np.sqrt(np.einsum("ij,ij,i->j", columns, columns, share)), 1.0)
    columns *= (span > 0) / scale
    return np.ascontiguousarray(columns), centre, scale, span / scale


def derivatives(sets: RiskSets, rows: Array, beta: Array) -> Derivatives:
    """The log-likelihood, its gradient and the information."""
    sweep = sets.sweep(rows @ beta)
    curvature = information(rows, sweep.expected, sweep.means(rows), sets.tie_weight)
    return sweep.log_likelihood, sweep.residuals @ rows, curvature


def information(rows: Array, expected: Array, means: Means, by_event: Array) -> Array:
    """The sum of the covariances within the events' risk sets.

    `by_event` weighs the events, alike within a tie and never below 0. `expected` is each row's expected share.
    """
    sets = means.sets
    spread = sets.by_slot(by_event * np.square(means.along))[sets.tied]
    between = gram(means.centre, sets.by_slot(by_event)) + gram(means.drift, spread)
    return np.asarray(gram(rows, expected) - between)


def _likeliest_ridge(sets: RiskSets, rows: Array, current: Derivatives) -> tuple[float, Array]:
    """The ridge, and a start. It is chosen again after each of two steps, as effects look weaker from 0."""
    beta: Array = np.zeros(rows.shape[1])
    for step in range(3):
        if step:
            current = derivatives(sets, rows, beta)
        pull = current[1] + current[2] @ beta
        ridge = 1 / likeliest_variance(pull, current[2])
        beta = np.linalg.solve(current[2] + ridge * np.eye(len(beta)), pull)
    return ridge, beta


def _newton(
    sets: RiskSets, rows: Array, span: Array, penalty: Array, beta: Array, current: Derivatives
) -> tuple[Array, Array, Array, float, bool]:
    """The estimate, the last step, the information, the log-likelihood, and whether it stopped rising."""
    prior, step = np.diag(penalty), np.zeros(len(beta))
    if not len(beta):
        return beta, step, prior, current[0], True
    tolerance = _CONVERGED * sets.event_weight.mean()
    # With many events a last pass is dear, and would move the standard errors only in their fifth digit.
    negligible = 1e-3 if len(sets.events) > _MANY_EVENTS else 0.0
    for _ in range(_MAX_STEPS):
        log_likelihood, gradient, curvature = current[0], current[1] - penalty * beta, current[2] + prior
        _, solution, singular = dposv(curvature, gradient)
        if singular:
            break
        step = solution
        if step @ gradient < tolerance or (np.abs(step) * span).max() < negligible:
            return (
                beta + step,
                step,
                curvature,
                log_likelihood + step @ (current[1] - current[2] @ step / 2),
                True,
            )
        floor = log_likelihood - penalty @ np.square(beta) / 2 - 1e-11 * abs(log_likelihood)
        for halvings in range(30):
            trial = beta + step / 2**halvings
            current = derivatives(sets, rows, trial)
            if current[0] - penalty @ np.square(trial) / 2 >= floor:
                break
        else:
            break
        beta = trial
    return beta, step, curvature, log_likelihood, False
