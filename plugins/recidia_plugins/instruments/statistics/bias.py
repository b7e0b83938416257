"""Regressions of the outcome on a score: its ratio per point, and the tests of intercept and slope bias."""

import numpy as np
import pandas as pd
from scipy.special import expit

from recidia.api import Array, Observed, fit_log_odds
from recidia_plugins.instruments.statistics.effect_sizes import UNDEFINED, with_limits
from recidia_plugins.regression.inference import sandwich
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.residuals import robust_covariance
from recidia_plugins.regression.splines import bends, default_knots
from recidia_plugins.regression.subdistribution import SubdistributionSets

_KNOTS = 5
# A prior this weak only keeps the coefficients of separated or repeated columns finite.
_FAINT = 1e-9


class ScoreRegression:
    """Logistic regression or, with times, Cox's, which under competing events is Fine and Gray's.

    `group` holds codes from 0, which is the reference. Each result is (groups but the reference, 2): the difference
    from the reference, and its variance. The tests are those of Skeem and Lowenkamp (2016).

    Examples
    --------
    >>> scores, group = np.tile([1, 2, 3, 4], 20), np.repeat([0, 1], 40)
    >>> event = np.array([0, 0, 1, 1, 0, 1, 0, 1] * 10)
    >>> bool(abs(ScoreRegression(scores, Observed(event), group).intercepts()[0, 0]) < 1e-6)
    True
    """

    def __init__(self, scores: Array, observed: Observed, group: Array | None = None) -> None:
        group = np.zeros(len(scores), dtype=int) if group is None else group
        self._observed, self._scores, groups = observed, scores, group.max() + 1
        self._sets = None if observed.time is None else SubdistributionSets(observed)
        # People with the same score and group share a cell, which is one row of a logistic regression.
        position, distinct = pd.factorize(scores)
        self._cell, cells = pd.factorize(position * groups + group)
        self._score, self._members = (
            distinct[cells // groups],
            (cells % groups)[:, None] == np.arange(1, groups),
        )
        self._line = self._score - scores.mean()

    def ratio_per_point(self) -> Array:
        """The odds ratio or hazard ratio for one point more, with its 95% limits."""
        slope, variance = self._last(self._line[:, None])[0]
        # Where the score separates the classes, the ratio has no finite estimate.
        return np.exp(with_limits(slope, variance)) if 0 < variance * self._scores.var() < 100 else UNDEFINED

    def intercepts(self, curved: bool = False) -> Array:
        """With the score and the group. `curved` enters the score as a restricted cubic spline."""
        return self._last(self._members, self._line, *self._bends(curved))

    def slopes(self, curved: bool = False) -> Array:
        """With their product too."""
        return self._last(
            self._members * self._line[:, None], self._members, self._line, *self._bends(curved)
        )

    def _bends(self, curved: bool) -> list[Array]:
        if not curved:
            return []
        inner = np.unique(self._score)[1:-1]
        if len(inner) <= _KNOTS:  # so few scores can each have a rate of their own
            return [self._score == score for score in inner]
        return bends(self._score, default_knots(self._scores, _KNOTS).tolist())

    def _last(self, tested: Array, *others: Array) -> Array:
        """The coefficients of the `tested` columns, with their variances."""
        columns = np.column_stack([*others, tested]).astype(float)
        scale = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
        fit = self._logistic if self._sets is None else self._cox
        coefficients, covariance = fit((columns - columns.mean(axis=0)) / scale)
        return np.column_stack([coefficients / scale, covariance.diagonal() / scale**2])[-tested.shape[1] :]

    def _logistic(self, columns: Array) -> tuple[Array, Array]:
        observed, columns = self._observed, np.column_stack([np.ones(len(columns)), columns])
        weight, precision = observed.weights, np.full(columns.shape[1], _FAINT)
        events, people = np.bincount(self._cell, weight * observed.event), np.bincount(self._cell, weight)
        coefficients, information = fit_log_odds(columns, events, people, precision)
        covariance = np.linalg.inv(information)
        if observed.needs_robust_errors:
            residual = weight * (observed.event - expit(columns @ coefficients)[self._cell])
            covariance = sandwich(
                covariance, columns[self._cell] * residual[:, None], observed.person, precision
            )
        return coefficients[1:], covariance[1:, 1:]

    def _cox(self, columns: Array) -> tuple[Array, Array]:
        assert self._sets is not None
        matrix = columns[self._cell]
        fit = fit_cox(self._sets, matrix)
        robust = self._observed.needs_robust_errors or len(self._observed.causes) > 1
        return fit.coefficients, robust_covariance(self._sets, matrix, fit) if robust else fit.covariance
