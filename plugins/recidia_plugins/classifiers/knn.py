"""Nearest neighbours."""

import numpy as np

from recidia.api import Array, Classifier, Training
from recidia_plugins.classifiers.distances import by_distances
from recidia_plugins.classifiers.limits import refuse_above
from recidia_plugins.classifiers.options import whole_or
from recidia_plugins.classifiers.scaling import centre_and_scale

MAX_ROWS = 100_000
PRIOR_ROWS = 2
_TIE = 1e-9


class Knn(Classifier):
    """The event rate among the nearest training rows, by distance over standardised columns.

    Rows that tie with the last neighbour all count, so the order of the training rows never matters.

    Parameters
    ----------
    n_neighbors
        By default, 2.5 times the square root of the number of rows.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("knn").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    holds_rows = True

    def __init__(self, n_neighbors: int | None = None) -> None:
        self.n_neighbors = n_neighbors

    def learn(self, data: Training) -> None:
        rows = len(data.event)
        refuse_above(rows, MAX_ROWS, "knn", "training rows", "`xgboost` or `logistic`")
        self.n_neighbors_ = min(rows, whole_or("n_neighbors", self.n_neighbors, default=2.5 * rows**0.5))
        self.centre_, self.scale_ = centre_and_scale(data.matrix, data.weight)
        self.rows_ = (data.matrix - self.centre_) / self.scale_
        weight = np.ones(rows) if data.weight is None else data.weight / data.weight.mean()
        self.votes_ = np.column_stack([weight * data.event, weight])

    def risk(self, matrix: Array) -> Array:
        last, prior = self.n_neighbors_ - 1, PRIOR_ROWS * self.votes_.mean(axis=0)

        def rate(distances: Array) -> Array:
            radius = np.partition(distances, last, axis=1)[:, last, None]
            events, rows = (
                np.less_equal(distances, radius + _TIE * (1 + radius), out=distances) @ self.votes_ + prior
            ).T
            return np.asarray(events / rows)

        return by_distances((matrix - self.centre_) / self.scale_, self.rows_, rate)
