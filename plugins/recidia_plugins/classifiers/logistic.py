"""Logistic regression."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from recidia.api import (
    Additive,
    Array,
    Classifier,
    Exhibit,
    Finding,
    RecidiaError,
    RecidiaWarning,
    ReportContext,
    Training,
    number_option,
)
from recidia_plugins.classifiers.limits import refuse_above
from recidia_plugins.classifiers.scaling import centre_and_scale
from recidia_plugins.classifiers.shrinkage import likeliest_c
from recidia_plugins.regression.inference import ENTANGLED, aliasing, gram, naming, sandwich, score_variance
from recidia_plugins.regression.model import Regression
from recidia_plugins.regression.ratios import Ratio
from recidia_plugins.regression.terms import MAX_COLUMNS, Interactions, Splines, changed

AMPLE_EVENTS_PER_COLUMN = 10
# So weak that only a separated or repeated column feels it.
_LARGEST_C = 1e8


class Logistic(Regression, Classifier):
    """Ridge logistic regression on standardised columns, fitted by scikit-learn.

    Parameters
    ----------
    C
        The variance of the normal prior on each standardised coefficient: smaller shrinks more, and `inf` is
        maximum likelihood. By default it is 1 with ten or more events for each column. With fewer, the
        training rows choose it.
    interactions
        Lists of columns whose terms are multiplied, such as `[["race", "score"]]`.
    splines
        Numeric columns that get a restricted cubic spline with five knots. A mapping gives each column its own
        number of knots, or the knots themselves.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> import recidia as rc
    >>> rossi = load_rossi()
    >>> model = rc.model("logistic", splines=["age"]).fit(rossi[["fin", "age"]], rossi["arrest"])
    >>> model.joint_tests()["df"].to_dict()
    {'fin': 1, 'age': 4, 'age (non-linear)': 3}
    """

    ratio = Ratio("odds_ratios", "Odds ratio", "Above 1, the event is likelier.", column="odds_ratio")
    state_version = 2

    def __init__(
        self, C: float | None = None, interactions: Interactions = None, splines: Splines = None
    ) -> None:
        self.C = C
        self.interactions = interactions
        self.splines = splines

    def learn(self, data: Training) -> None:
        from sklearn.linear_model import LogisticRegression

        given = None if self.C is None else min(number_option("C", self.C, closed="right"), _LARGEST_C)
        refuse_above(data.matrix.shape[1], MAX_COLUMNS, "logistic", "encoded columns", "a target encoder")
        observed, terms = data.observed, self._terms()
        change = terms.decorrelation(data.matrix)
        matrix, weight = data.matrix if change is None else data.matrix @ change, observed.weights
        centre, scale = centre_and_scale(matrix, observed.weight)
        # The first column stays 0 while scikit-learn fits its own intercept, and is then that intercept's 1.
        standard = np.zeros((len(weight), len(centre) + 1), order="F")
        np.subtract(matrix, centre, out=standard[:, 1:])
        standard[:, 1:] /= scale
        self.C_ = given or _default_c(standard, data.event, weight)
        # Scaling the weights sets C in every version of scikit-learn; its own argument is deprecated.
        fitted = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        # With more columns than rows, the slopes lie in the few directions that the rows span.
        axes = np.linalg.qr(standard.T)[0] if standard.shape[1] > len(standard) else None
        fitted.fit(standard if axes is None else standard @ axes, data.event, sample_weight=weight * self.C_)
        slopes = (fitted.coef_[0] if axes is None else axes @ fitted.coef_[0])[1:]
        self.intercept_ = float(fitted.intercept_[0])
        standard[:, 0] = 1
        risk = expit(standard @ np.append(self.intercept_, slopes))
        information = gram(standard, weight * risk * (1 - risk))
        entangled = aliasing(information, information[0, 0])[1][1:]
        penalty = np.append(0, np.full(len(scale), 1 / self.C_))
        covariances = [np.linalg.inv(information + np.diag(penalty))]
        if observed.needs_robust_errors:
            scores = standard * (weight * (data.event - risk))[:, None]
            if observed.imputed:  # Louis (1982): imputed outcomes tell only as much as their scores vary
                covariances.append(np.linalg.inv(score_variance(scores, observed.person) + np.diag(penalty)))
            covariances.append(sandwich(covariances[0], scores, observed.person, penalty))
        covariances = [changed(one[1:, 1:] / np.outer(scale, scale), change) for one in covariances]
        self.covariance_ = _widest(covariances) if observed.imputed else covariances[-1]
        self._keep(slopes / scale, centre, entangled, change)

    def risk(self, matrix: Array) -> Array:
        return np.asarray(expit(matrix @ self.coef_ + (self.intercept_ - self.centre_ @ self.coef_)))

    def exact_form(self) -> Additive | None:
        """None where a term depends on several features."""
        if self._terms().products.any():
            return None
        return Additive(lambda matrix: (matrix - self.centre_) * self.coef_, self.intercept_, "log-odds")

    def summary(self) -> pd.DataFrame:
        """By term: the log odds ratio for one unit, its `sd`, its 95% interval, the odds `ratio`, and Wald's `p`."""
        for text in self._doubts():
            warnings.warn(text, RecidiaWarning, stacklevel=2)
        return super().summary()

    def joint_tests(self) -> pd.DataFrame:
        """Wald tests for each feature, spline and interaction: `chi_squared`, `df` and `p`."""
        self.require_fitted()
        if np.isnan(self.covariance_).any():
            raise RecidiaError("This model was saved without its covariances. Fit it again for joint tests.")
        return super().joint_tests()

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        ratio = self.ratio.shrunk() if self.C_ < 1 else self.ratio
        X, observed = context.X, context.observed
        if observed.time is not None and context.horizons:  # those censored early say little about a ratio
            known = np.flatnonzero((observed.status > 0) | (observed.time >= context.horizons[-1]))
            X, observed = X.iloc[known], observed.take(known)
        items: list[Exhibit | Finding] = [
            self.ratio_exhibit(X, observed, ratio),
            *self._shape_exhibits(X, ratio),
        ]
        return items + [Finding("caution", "indistinguishable_terms", text) for text in self._doubts()]

    def migrate_state(self, state: dict[str, object], version: int) -> dict[str, object]:
        """Version 1 kept each term's standard error, and no covariances."""
        if not state:  # the unfitted template of a model with horizons
            return state
        state = dict(state)
        state["coef_"], variances = (
            state.pop("coefficients_"),
            np.nan_to_num(np.asarray(state.pop("sd_"))) ** 2,
        )
        return state | {"covariance_": np.where(np.eye(len(variances)), variances, np.nan)}

    def _doubts(self) -> list[str]:
        entangled = np.asarray(self.entangled_)
        return [naming(ENTANGLED, self._terms().features, entangled)] if entangled.any() else []


def _default_c(standard: Array, event: Array, weight: Array) -> float:
    ample = np.bincount(event, weight).min() >= AMPLE_EVENTS_PER_COLUMN * standard.any(axis=0).sum()
    return 1.0 if ample else likeliest_c(standard, event, weight)


def _widest(covariances: list[Array]) -> Array:
    """The last one's correlations, with each term's largest variance."""
    variances = np.array([one.diagonal() for one in covariances])
    factor = np.sqrt(variances.max(axis=0) / np.where(variances[-1] > 0, variances[-1], 1))
    return np.asarray(covariances[-1] * np.outer(factor, factor))
