"""Accelerated failure time models: `log T = intercept + x'β + σ · noise`."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import erfcx, expit, ndtr

from recidia.api import Additive, Array, Exhibit, RecidiaError, ReportContext, SurvivalModel, Training
from recidia_plugins.survival.coefficients import (
    needs_robust_errors,
    ratio_exhibit,
    sandwich,
    wald_table,
    warn_of_degenerate,
)
from recidia_plugins.survival.options import one_of


@frozen
class _Noise:
    """`fitter` is lifelines' class, which estimates σ as `sigma` or 1/σ as `shape`.

    `slope(z, event)` is how fast a row's log-likelihood falls with its standardised log-time `z`.
    """

    fitter: str
    parameter: str
    cdf: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]

    @property
    def sign(self) -> int:
        return 1 if self.parameter == "sigma" else -1


_NOISES = {
    "weibull": _Noise(
        "WeibullAFTFitter",
        "shape",
        lambda z: -np.expm1(-np.exp(np.minimum(z, 50))),
        lambda z, event: np.exp(z) - event,
    ),
    "lognormal": _Noise(
        "LogNormalAFTFitter",
        "sigma",
        ndtr,
        lambda z, event: np.where(event, z, np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))),
    ),
    "loglogistic": _Noise(
        "LogLogisticAFTFitter", "shape", expit, lambda z, event: (1 + event) * expit(z) - event
    ),
}


class AcceleratedFailureTime(SurvivalModel):
    """A parametric regression of the log of the time, fitted by lifelines.

    A positive coefficient means later, so the score is minus the log-time against the average person. A time
    of 0 counts as half the shortest other time.

    Parameters
    ----------
    distribution
        `"weibull"`, `"lognormal"` or `"loglogistic"`. Hyphens and underscores are ignored.
    """

    drops_reference = True
    extrapolates = True

    def __init__(self, distribution: str = "weibull") -> None:
        self.distribution = distribution

    def learn(self, data: Training) -> None:
        from recidia_plugins.survival.partial_likelihood import RiskSets, fit_cox

        spelled = str(self.distribution).lower().replace("-", "").replace("_", "")
        self.distribution_ = one_of("distribution", spelled, _NOISES)
        noise = _NOISES[self.distribution_]
        time = np.maximum(data.time, data.time.min(initial=np.inf, where=data.time > 0) / 2)
        if time[data.event > 0].min() == time.max():
            raise RecidiaError(
                "Every event falls at the last time, so no curve can be fitted. Use a classifier."
            )
        # The columns that break a Cox fit break this one too, and the Cox solver finds them in milliseconds.
        screen = fit_cox(RiskSets(time, data.event, data.weight), data.matrix)
        warn_of_degenerate(self.design_.terms_, screen.dropped, screen.ridged)
        kept = np.flatnonzero(~screen.dropped)
        scale, unit = data.matrix.std(axis=0, ddof=1)[kept], float(np.median(time))
        rows, penalty = (data.matrix[:, kept] - screen.centre[kept]) / scale, screen.penalty[kept] / scale**2
        weight = np.ones(len(time)) if data.weight is None else data.weight
        estimate, covariance = _fit(noise, rows, time / unit, data.event, weight, penalty)
        self.sigma_ = float(np.exp(noise.sign * estimate[-1]))
        if needs_robust_errors(data):
            z = (np.log(time / unit) - rows @ estimate[:-2] - estimate[-2]) / self.sigma_
            slope = noise.slope(z, data.event)
            location, spread = slope[:, None] / self.sigma_, noise.sign * (slope * z - data.event)
            scores = np.column_stack([rows * location, location, spread]) * weight[:, None]
            covariance = sandwich(covariance, scores, data.groups, np.append(penalty, [0, 0]))

        # From standardised columns to the user's: the terms, the intercept, then the log of shape or sigma.
        change = np.zeros((len(screen.centre) + 2, len(estimate)))
        change[kept, np.arange(len(kept))] = 1 / scale
        change[-2, :-2], change[-2, -2], change[-1, -1] = -screen.centre[kept] / scale, 1, 1
        self.estimate_, self.covariance_ = change @ estimate, change @ covariance @ change.T
        self.estimate_[-2] += np.log(unit)
        self.coef_, self.centre_ = self.estimate_[:-2], screen.centre
        self.location_ = float(estimate[-2] + np.log(unit))

    def risk_score(self, matrix: Array) -> Array:
        return np.asarray(self.centre_ @ self.coef_ - matrix @ self.coef_)

    def risk(self, matrix: Array, horizons: Array) -> Array:
        with np.errstate(divide="ignore"):
            z = (np.log(horizons) - self.location_ + self.risk_score(matrix)[:, None]) / self.sigma_
        return _NOISES[self.distribution_].cdf(z)

    def summary(self) -> pd.DataFrame:
        """Coefficients on the log-time with their time `ratio`; then `intercept`, and `shape` or `sigma`."""
        self.require_fitted()
        terms = [*self.design_.terms_, "intercept", _NOISES[self.distribution_].parameter]
        table = wald_table(terms, self.estimate_, self.covariance_)
        last = table.iloc[-1]
        table.iloc[-1] = [
            last.ratio,
            last.ratio * last.sd,
            np.exp(last.low),
            np.exp(last.high),
            np.nan,
            np.nan,
        ]
        return table

    def exact_form(self) -> Additive:
        self.require_fitted()
        return Additive(lambda matrix: (self.centre_ - matrix) * self.coef_, 0.0, "log-acceleration")

    def report_items(self, context: ReportContext) -> list[Exhibit]:
        return [
            ratio_exhibit(
                "time_ratios", "Time ratio", "Above 1, the event comes later.", self.summary().iloc[:-2]
            )
        ]


def _fit(
    noise: _Noise, rows: Array, time: Array, event: Array, weight: Array, penalty: Array
) -> tuple[Array, Array]:
    """The coefficients, intercept and log of the last parameter, and their covariance."""
    import lifelines

    # lifelines orders terms by name.
    frame = pd.DataFrame(rows, columns=[f"x{column:06}" for column in range(rows.shape[1])])
    # It penalises the mean log-likelihood, and spares the intercept only.
    penalizer = np.append(penalty, 0) / weight.sum() if penalty.any() else 0.0
    fitter = getattr(lifelines, noise.fitter)(penalizer=penalizer)
    # Its default for the log-logistic stops at three digits.
    options = {"gtol": 1e-6} if noise.parameter == "sigma" else {"ftol": 1e-12, "maxiter": 500}
    failed = "The parametric model did not converge. Try another `distribution`, fewer features, or `cox`."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they speak of lifelines' own options
            complete = frame.assign(time=time, event=event, weight=weight)
            fitter.fit(complete, "time", "event", weights_col="weight", fit_options=options)
    except lifelines.exceptions.ConvergenceError as error:
        raise RecidiaError(failed) from error
    covariance = fitter.variance_matrix_.to_numpy()
    if not (covariance.diagonal() > 0).all():
        raise RecidiaError(failed)
    return fitter.params_.to_numpy(), covariance
