"""The support vector machine."""

import numpy as np
from attrs import evolve
from scipy.special import expit

from recidia.api import Array, Classifier, RbfKernel, Training, stratified_holdout
from recidia_plugins.classifiers.calibration import cross_calibrated
from recidia_plugins.classifiers.distances import by_distances
from recidia_plugins.classifiers.limits import refuse_above, refuse_constant
from recidia_plugins.classifiers.options import positive_or
from recidia_plugins.classifiers.scaling import centre_and_scale
from recidia_plugins.rising import level, rising_line

MAX_ROWS = 30_000
# With more rows than this, and enough events, one held-out part calibrates as well as five folds.
HOLDOUT_ROWS = 3000
HOLDOUT_SHARE = 0.15
HOLDOUT_EVENTS = 300
_TYPICAL_SLOPE = 3.0


class Svm(Classifier):
    """A radial-kernel SVM on standardised columns, fitted by scikit-learn's `SVC` with balanced classes.

    Its scores become risks through a rising line in log-odds, fitted on held-out training rows.

    Parameters
    ----------
    C
        The cost of a row on the wrong side of the margin: 0.5 by default.
    gamma
        The kernel's inverse squared width. By default, half of one over the columns' total variance.
    random_state
        Seeds the split for calibration. None is the same as 0.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("svm").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    holds_rows = True

    def __init__(
        self, C: float | None = None, gamma: float | None = None, random_state: int | None = None
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        rows = len(data.event)
        refuse_above(rows, MAX_ROWS, "svm", "training rows", "`xgboost` or `logistic`")
        refuse_constant(data.matrix)
        self.centre_, self.scale_ = centre_and_scale(data.matrix, data.weight)
        data = evolve(data, matrix=(data.matrix - self.centre_) / self.scale_)
        variance = np.average(data.matrix**2, axis=0, weights=data.weight).sum()
        self.gamma_ = positive_or("gamma", self.gamma, default=0.5 / (variance or 1))
        self.C_ = positive_or("C", self.C, default=0.5)
        if rows > HOLDOUT_ROWS and np.bincount(data.event).min() >= HOLDOUT_EVENTS:
            train, held = stratified_holdout(data.event, data.groups, HOLDOUT_SHARE, self.random_state or 0)
            machine, rest = self._machine(data.take(train)), data.take(held)
            scores = self._scores(data.matrix, *machine)
            slope = rising_line(scores[held], rest.event, rest.weight, _TYPICAL_SLOPE)[1]
            # The held-out rows alone would leave every risk a point or two off.
            intercept = level(slope * scores, data.event, data.weight)
        else:
            machine = self._machine(data)
            intercept, slope = cross_calibrated(
                lambda part, matrix: self._scores(matrix, *self._machine(part)),
                data,
                self.random_state,
                _TYPICAL_SLOPE,
            )
        self.vectors_, self.coefficients_, self.intercept_ = (
            machine[0],
            slope * machine[1],
            intercept + slope * machine[2],
        )

    def risk(self, matrix: Array) -> Array:
        standard = (matrix - self.centre_) / self.scale_
        return np.asarray(expit(self._scores(standard, self.vectors_, self.coefficients_, self.intercept_)))

    def exact_form(self) -> RbfKernel:
        return RbfKernel(
            self.vectors_,
            self.coefficients_,
            self.gamma_,
            self.centre_,
            self.scale_,
            self.intercept_,
            "log-odds",
        )

    def _machine(self, data: Training) -> tuple[Array, Array, float]:
        """Support vectors, their coefficients, and the intercept."""
        from sklearn.svm import SVC

        # Unbalanced, the best margin for a rare outcome calls nobody positive, and its scores rank nobody.
        weight = np.ones(len(data.event)) if data.weight is None else data.weight
        balanced = weight * (weight.sum() / 2 / np.bincount(data.event, weight))[data.event]
        fitted = SVC(C=self.C_, gamma=self.gamma_, random_state=0).fit(data.matrix, data.event, balanced)
        return fitted.support_vectors_, fitted.dual_coef_[0], float(fitted.intercept_[0])

    def _scores(self, standard: Array, vectors: Array, coefficients: Array, intercept: float) -> Array:
        def kernel_sum(distances: Array) -> Array:
            distances *= -self.gamma_
            return np.asarray(np.exp(distances, out=distances) @ coefficients)

        return by_distances(standard, vectors, kernel_sum) + intercept
