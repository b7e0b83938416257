"""Logistic regression with every pairwise interaction."""

import numpy as np
from scipy.special import expit, logit

from recidia.api import Array, Classifier, Training
from recidia_plugins.classifiers.limits import refuse_above
from recidia_plugins.classifiers.options import positive_or
from recidia_plugins.classifiers.scaling import centre_and_scale
from recidia_plugins.classifiers.shrinkage import likeliest_c
from recidia_plugins.regression.terms import MAX_COLUMNS

MOST_PAIRED_COLUMNS = 100
# In products, values are held to so many sds, or one outlier would set a risk to 0 or 1.
_REACH = 3.0
_BLOCK_ROWS = 2048


class PairwiseLogistic(Classifier):
    """Adds the squares and products of the standardised columns, under a prior that keeps them small.

    It finds the many weak, smooth interactions that trees are poor at, which makes it their partner in `stack`.

    Parameters
    ----------
    interactions, bends
        The prior sd, in log-odds, of all the products together, and of all the squares together.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("pairwise_logistic").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(self, interactions: float = 0.3, bends: float = 0.45) -> None:
        self.interactions = interactions
        self.bends = bends

    def learn(self, data: Training) -> None:
        from scipy.optimize import minimize

        columns = data.matrix.shape[1]
        refuse_above(columns, MAX_COLUMNS, "pairwise_logistic", "encoded columns", "a target encoder")
        weight = np.ones(len(data.event)) if data.weight is None else data.weight
        self.centre_, self.scale_ = centre_and_scale(data.matrix, data.weight)
        standard = np.divide(data.matrix - self.centre_, self.scale_, order="C")
        rate = np.average(data.event, weights=weight)
        strength = np.abs((weight * (data.event - rate)) @ standard)
        self.paired_ = np.sort(np.argsort(-strength, kind="stable")[:MOST_PAIRED_COLUMNS])
        paired = self._paired(standard)
        moments = (paired.T * weight) @ paired / weight.sum()
        variance = moments.trace() or 1.0
        product_variance = (positive_or("interactions", self.interactions, 0.3, most=10) / variance) ** 2
        square_variance = positive_or("bends", self.bends, 0.45, most=10) ** 2 / (2 * variance)
        prior = product_variance + square_variance * np.eye(len(moments))
        C = likeliest_c(standard, data.event, weight)
        precision = np.concatenate([[0], np.full(columns, 1 / C), 1 / prior.ravel()])
        # Steps in units of each coefficient's rough posterior sd, so that L-BFGS needs few of them.
        second = np.average(standard**2, axis=0, weights=weight)
        squares = np.concatenate([[1], second, np.outer(moments.diagonal(), moments.diagonal()).ravel()])
        unit = (precision + weight.sum() * rate * (1 - rate) * squares) ** -0.5

        def loss(steps: Array) -> tuple[float, Array]:
            at = steps * unit
            self.coefficients_, self.products_ = at[1 : 1 + columns], at[1 + columns :].reshape(moments.shape)
            self.intercept_ = float(logit(rate) + at[0] - (self.products_ * moments).sum())
            value, gradient = precision @ at**2 / 2, precision * at
            for start in range(0, len(weight), _BLOCK_ROWS):
                rows = slice(start, start + _BLOCK_ROWS)
                log_odds = self._log_odds(standard[rows], paired[rows])
                value += weight[rows] @ (np.logaddexp(0, log_odds) - data.event[rows] * log_odds)
                errors = weight[rows] * (expit(log_odds) - data.event[rows])
                by_product = (paired[rows].T * errors) @ paired[rows] - errors.sum() * moments
                gradient += np.concatenate([[errors.sum()], errors @ standard[rows], by_product.ravel()])
            return value, gradient * unit

        limits = {"maxiter": 100, "gtol": 0.02, "ftol": 1e-12}
        loss(minimize(loss, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=limits).x)

    def risk(self, matrix: Array) -> Array:
        standard = (matrix - self.centre_) / self.scale_
        return np.asarray(expit(self._log_odds(standard, self._paired(standard))))

    def _paired(self, standard: Array) -> Array:
        return standard.take(self.paired_, axis=1).clip(-_REACH, _REACH)

    def _log_odds(self, standard: Array, paired: Array) -> Array:
        products = np.einsum("ij,ij->i", paired @ self.products_, paired)
        return np.asarray(self.intercept_ + standard @ self.coefficients_ + products)
