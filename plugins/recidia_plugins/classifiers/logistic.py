"""Logistic regression."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from recidia.api import Additive, Array, Classifier, Exhibit, Finding, ReportContext, Training
from recidia_plugins.classifiers.options import positive, refuse_above
from recidia_plugins.classifiers.scaling import centre_and_scale
from recidia_plugins.classifiers.shrinkage import MAX_COLUMNS, likeliest_c
from recidia_plugins.survival.coefficients import needs_robust_errors, sandwich

AMPLE_EVENTS_PER_COLUMN = 10
# So weak that only a separated or repeated column feels it.
_LARGEST_C = 1e8


class Logistic(Classifier):
    """Ridge logistic regression on standardised columns, fitted by scikit-learn.

    Parameters
    ----------
    C
        The variance of the normal prior on each standardised coefficient: smaller shrinks more, and `inf` is
        maximum likelihood. By default it is 1 with ten or more events for each column. With fewer, the
        training rows choose it.
    """

    drops_reference = True

    def __init__(self, C: float | None = None) -> None:
        self.C = C

    def learn(self, data: Training) -> None:
        from sklearn.linear_model import LogisticRegression

        given = positive("C", self.C, default=0.0, infinite=True)
        refuse_above(data.matrix.shape[1], MAX_COLUMNS, "logistic", "encoded columns", "a target encoder")
        weight = np.ones(len(data.event)) if data.weight is None else data.weight
        centre, scale = centre_and_scale(data.matrix, data.weight)
        # The last column stays 0 while scikit-learn fits its own intercept, and is then that intercept's 1.
        standard = np.zeros((len(weight), len(centre) + 1), order="F")
        np.subtract(data.matrix, centre, out=standard[:, :-1])
        standard[:, :-1] /= scale
        self.C_ = min(given, _LARGEST_C) or _default_c(standard, data.event, weight)
        # Scaling the weights sets C in every version of scikit-learn; its own argument is deprecated.
        fitted = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        fitted.fit(standard, data.event, sample_weight=weight * self.C_)
        slopes, intercept = fitted.coef_[0, :-1], fitted.intercept_[0]
        standard[:, -1] = 1
        risk = expit(standard @ np.append(slopes, intercept))
        self.centre_, self.intercept_ = centre, float(intercept)
        self.coefficients_ = slopes / scale
        self.sd_ = np.where(scale < np.inf, _standard_errors(standard, risk, data, self.C_) / scale, np.nan)

    def risk(self, matrix: Array) -> Array:
        offset = self.intercept_ - self.centre_ @ self.coefficients_
        return np.asarray(expit(matrix @ self.coefficients_ + offset))

    def exact_form(self) -> Additive:
        return Additive(
            lambda matrix: (matrix - self.centre_) * self.coefficients_, self.intercept_, "log-odds"
        )

    def summary(self) -> pd.DataFrame:
        """By term: the log odds ratio for one unit, its `sd`, its 95% interval, and the odds `ratio`."""
        self.require_fitted()
        estimate, margin = self.coefficients_, ndtri(0.975) * self.sd_
        columns = {"estimate": estimate, "sd": self.sd_, "low": estimate - margin, "high": estimate + margin}
        with np.errstate(over="ignore"):
            columns["ratio"] = np.exp(estimate)
        return pd.DataFrame(columns, index=pd.Index(self.design_.terms_, name="term"))

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        with np.errstate(over="ignore"):
            ratios = np.exp(self.summary()[["estimate", "low", "high"]]).rename(
                columns={"estimate": "odds_ratio"}
            )
        # A flag's odds ratio gives away the rate among the few who have it, or lack it.
        ratios["people"] = [
            len(column) - pd.Series(column).value_counts().max() for column in self.matrix(context.X).T
        ]
        caption = (
            "The factor by which the odds of the event change with one more unit of a term, the others held equal, "
            "with 95% intervals. These are associations, not causes. A unit of an ordinal feature is one level; a "
            "target-encoded feature runs from a rate of 0 to a rate of 1. People counts those who differ from the "
            "term's commonest value."
        )
        if self.C_ < 1:
            caption += " The ratios are shrunk towards 1, which predicts better but understates strong links."
        rates = ("odds_ratio", "low", "high")
        return [
            Exhibit("odds_ratios", "Odds ratios", ratios.reset_index(), caption, people="people", rates=rates)
        ]


def _default_c(standard: Array, event: Array, weight: Array) -> float:
    ample = np.bincount(event, weight).min() >= AMPLE_EVENTS_PER_COLUMN * standard.any(axis=0).sum()
    return 1.0 if ample else likeliest_c(standard, event, weight)


def _standard_errors(standard: Array, risk: Array, data: Training, C: float) -> Array:
    """Of the slopes. Whole weights count as repeated rows; other weights, and people who repeat, need a sandwich."""
    weight = 1.0 if data.weight is None else data.weight
    penalty = np.append(np.full(standard.shape[1] - 1, 1 / C), 0)
    covariance = np.linalg.inv((standard.T * (weight * risk * (1 - risk))) @ standard + np.diag(penalty))
    if needs_robust_errors(data):
        scores = standard * (weight * (data.event - risk))[:, None]
        covariance = sandwich(covariance, scores, data.groups, penalty)
    return np.asarray(np.sqrt(np.diag(covariance)[:-1]))
