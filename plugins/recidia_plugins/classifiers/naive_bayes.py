"""Naive Bayes."""

import numpy as np
from attrs import evolve
from scipy.special import expit

from recidia.api import Additive, Array, Classifier, Training
from recidia_plugins.classifiers.calibration import cross_calibrated
from recidia_plugins.classifiers.limits import refuse_constant
from recidia_plugins.classifiers.options import positive_or
from recidia_plugins.classifiers.scaling import centre_and_scale

_TYPICAL_SLOPE = 1.0
# A calibrated sum of 30 is already a risk within 1e-13 of certainty; past 36 it would round to 1.
_MOST_LOG_ODDS = 30


class NaiveBayes(Classifier):
    """Gaussian naive Bayes by scikit-learn, with its log-odds calibrated on inner folds.

    Parameters
    ----------
    smoothing
        Each class's variance is blended with the variance over all rows, which counts as so many rows. By
        default that is 50 and a quarter of the training rows, and more for a column with long tails.
    random_state
        Seeds the folds for calibration. None is the same as 0.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("naive_bayes").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(self, smoothing: float | None = None, random_state: int | None = None) -> None:
        self.smoothing = smoothing
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        refuse_constant(data.matrix)
        rows = len(data.event) if data.weight is None else data.weight.sum()
        smoothing = positive_or("smoothing", self.smoothing, default=50 + rows / 4)
        self.centre_, self.scale_ = centre_and_scale(data.matrix, data.weight)
        data = evolve(data, matrix=(data.matrix - self.centre_) / self.scale_)
        # In a rare flag or a long tail, a few rows would set the variances, so the classes share one.
        squares = data.matrix**2
        second, fourth = (np.average(power, axis=0, weights=data.weight) for power in (squares, squares**2))
        self.prior_rows_ = smoothing * np.maximum(1, fourth / np.maximum(second**2, 1e-40) / 2) ** 3
        self.low_, self.high_ = data.matrix.min(axis=0), data.matrix.max(axis=0)
        self.intercept_, slope = cross_calibrated(
            lambda part, matrix: _terms(matrix, self._parabolas(part)).sum(axis=1),
            data,
            self.random_state,
            _TYPICAL_SLOPE,
        )
        self.parabolas_ = slope * self._parabolas(data)

    def risk(self, matrix: Array) -> Array:
        log_odds = self.intercept_ + self.terms(matrix).sum(axis=1)
        return np.asarray(expit(log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)))

    def terms(self, matrix: Array) -> Array:
        """Each column's log-odds. A parabola turns round, so values are held to the training range."""
        return _terms(((matrix - self.centre_) / self.scale_).clip(self.low_, self.high_), self.parabolas_)

    def exact_form(self) -> Additive:
        return Additive(self.terms, self.intercept_, "log-odds")

    def _parabolas(self, data: Training) -> Array:
        """The log density ratio of each column: its square, linear and constant coefficients."""
        from sklearn.naive_bayes import GaussianNB

        fitted = GaussianNB(var_smoothing=0).fit(data.matrix, data.event, data.weight)
        means, rows = fitted.theta_, fitted.class_count_[:, None]
        overall = fitted.class_prior_ @ (fitted.var_ + (means - fitted.class_prior_ @ means) ** 2)
        varies = overall > 1e-20
        variances = np.where(
            varies, (rows * fitted.var_ + self.prior_rows_ * overall) / (rows + self.prior_rows_), 1
        )
        by_class = np.stack(
            [-0.5 / variances, means / variances, -(means**2 / variances + np.log(variances)) / 2]
        )
        return np.asarray((by_class[:, 1] - by_class[:, 0]) * varies)


def _terms(standard: Array, parabolas: Array) -> Array:
    return np.asarray((parabolas[0] * standard + parabolas[1]) * standard + parabolas[2])
