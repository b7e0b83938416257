"""Logistic regression with a handful of coefficients, where a library's overhead would be all of the cost."""

import numpy as np
from scipy.special import expit

from recidia.arrays import Array


def fit_log_odds(
    columns: Array,
    events: Array,
    counts: Array,
    precision: Array,
    offset: Array | float = 0.0,
    start: Array | None = None,
) -> tuple[Array, Array]:
    """The likeliest coefficients and their information matrix, by Newton's method.

    Each row of `columns` stands for `counts` people, of whom `events` had the event. Each coefficient has a
    normal prior around 0 with the given `precision`.

    Examples
    --------
    >>> columns = np.array([[1.0, 0.0], [1.0, 1.0]])  # an intercept, and a flag
    >>> events, counts = np.array([10.0, 25.0]), np.array([50.0, 50.0])
    >>> coefficients, information = fit_log_odds(columns, events, counts, precision=np.zeros(2))
    >>> np.exp(coefficients).round(2)  # the odds without the flag, and its odds ratio
    array([0.25, 4.  ])
    """

    def loss(at: Array) -> float:
        log_odds = columns @ at + offset
        return float(
            counts @ (np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))))
            - events @ log_odds
            + precision @ at**2 / 2
        )

    at = np.zeros(len(precision)) if start is None else start
    lowest = loss(at)
    for _ in range(100):
        risk = expit(columns @ at + offset)
        information = (columns.T * (counts * (risk * (1 - risk) + 1e-14))) @ columns + np.diag(precision)
        step = np.linalg.solve(information, (events - counts * risk) @ columns - precision * at)
        while np.abs(step).max() > 1e-6 and (reached := loss(at + step)) > lowest:
            step /= 2
        at = at + step
        if np.abs(step).max() <= 1e-6:
            break
        lowest = reached
    return at, information
