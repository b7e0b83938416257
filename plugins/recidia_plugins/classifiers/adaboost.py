"""AdaBoost on stumps."""

import numpy as np
from scipy.special import expit

from recidia.api import Additive, Array, Training
from recidia_plugins.classifiers.limits import refuse_above
from recidia_plugins.classifiers.options import positive_or, whole_or
from recidia_plugins.classifiers.trees import TreeClassifier, rarer_count, rounded_down
from recidia_plugins.rising import level

MAX_ROWS = 200_000


class AdaBoost(TreeClassifier):
    """scikit-learn's AdaBoost on stumps. The stumps' weighted votes are the log-odds, as its loss implies.

    Parameters
    ----------
    n_estimators, learning_rate
        The number of stumps, and the share of its vote that each keeps. Both grow with the rows by default.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("adaboost").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def grow(self, inputs: Array, data: Training) -> None:
        from sklearn.ensemble import AdaBoostClassifier

        refuse_above(len(inputs), MAX_ROWS, "adaboost", "training rows", "`xgboost` with `max_depth = 1`")
        size = rarer_count(data)
        booster = AdaBoostClassifier(
            n_estimators=whole_or("n_estimators", self.n_estimators, default=np.clip(3 * size**0.5, 20, 150)),
            learning_rate=positive_or(
                "learning_rate", self.learning_rate, default=np.clip(0.1 * size**0.25, 0.25, 0.6), most=2
            ),
            random_state=self.random_state or 0,
        )
        # Balanced classes, or the first stumps would be spent on learning the base rate.
        weight = np.ones(len(inputs)) if data.weight is None else data.weight
        try:
            booster.fit(
                np.asfortranarray(inputs), data.event, weight / np.bincount(data.event, weight)[data.event]
            )
        except ValueError:
            # With no stumps, the first was no better than chance, and all get the base rate.
            if booster.estimators_:
                raise
        trees = [stump.tree_ for stump in booster.estimators_]
        # scikit-learn gives a faultless stump the vote 1. It has earned odds of about the number of rows.
        errors, votes = booster.estimator_errors_[: len(trees)], booster.estimator_weights_[: len(trees)]
        votes = np.where(errors > 0, votes, np.log(len(inputs)))
        self.features_ = np.array([max(tree.feature[0], 0) for tree in trees], dtype=int)
        self.thresholds_ = rounded_down(np.array([tree.threshold[0] for tree in trees]))
        sides = np.array([tree.value[-2:, 0].argmax(axis=1)[[0, -1]] for tree in trees]).reshape(-1, 2)
        self.steps_ = 2 * votes * (sides[:, 1] - sides[:, 0])
        self.intercept_ = level(self.terms(data.matrix).sum(axis=1), data.event, data.weight)

    def terms(self, matrix: Array) -> Array:
        """Each column's log-odds."""
        inputs, terms = self.inputs(matrix), np.zeros(matrix.shape, order="F")
        for column in np.unique(self.features_):
            own = np.flatnonzero(self.features_ == column)
            own = own[np.argsort(self.thresholds_[own])]
            heights = np.append(0, np.cumsum(self.steps_[own]))
            terms[:, column] = heights[np.searchsorted(self.thresholds_[own], inputs[:, column])]
        return terms

    def risk(self, matrix: Array) -> Array:
        return np.asarray(expit(self.intercept_ + self.terms(matrix).sum(axis=1)))

    def exact_form(self) -> Additive:
        return Additive(self.terms, self.intercept_, "log-odds")
