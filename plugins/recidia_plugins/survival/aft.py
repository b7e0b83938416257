"""Accelerated failure time models: `log T = intercept + x'β + σ · noise`."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import erfcx, expit, ndtr

from recidia.api import (
    Additive,
    Array,
    Exhibit,
    Finding,
    RecidiaError,
    ReportContext,
    Training,
    choice_option,
)
from recidia_plugins.regression.inference import sandwich, wald_table, warn_of_degenerate
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.ratios import Ratio
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.survival.by_cause import RegressionByCause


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


class AcceleratedFailureTime(RegressionByCause):
    """A parametric regression of the log of the time, fitted by lifelines.

    A positive coefficient means later, so the score is minus the log-time against the average person. A time
    of 0 counts as half the shortest other time.

    Parameters
    ----------
    distribution
        `"weibull"`, `"lognormal"` or `"loglogistic"`. Hyphens and underscores are ignored.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> import recidia as rc
    >>> rossi = load_rossi().rename(columns={"week": "time", "arrest": "event"})
    >>> model = rc.model("aft").fit(rossi[["fin", "prio"]], rossi[["time", "event"]])
    >>> model.summary().index.tolist()
    ['fin', 'prio', 'intercept', 'shape']
    """

    ratio = Ratio("time_ratios", "Time ratio", "Above 1, the event comes later.")
    extrapolates = True

    def __init__(self, distribution: str = "weibull") -> None:
        self.distribution = distribution

    def learn(self, data: Training) -> None:
        spelled = str(self.distribution).lower().replace("-", "").replace("_", "")
        self.distribution_ = choice_option("distribution", spelled, _NOISES)
        noise = _NOISES[self.distribution_]
        time = np.maximum(data.time, data.time.min(initial=np.inf, where=data.time > 0) / 2)
        if time[data.event > 0].min() == time.max():
            raise RecidiaError(
                "Every event falls at the last time, so no curve can be fitted. Use a classifier."
            )
        # The columns that break a Cox fit break this one too, and the Cox solver finds them in milliseconds.
        screen, weight = fit_cox(RiskSets(data.observed), data.matrix), data.observed.weights
        warn_of_degenerate(self.design_.sources_, screen.dropped, screen.ridged, screen.entangled)
        kept = np.flatnonzero(~screen.dropped)
        scale, unit = data.matrix.std(axis=0, ddof=1)[kept], float(np.median(time))
        rows, penalty = (data.matrix[:, kept] - screen.centre[kept]) / scale, screen.penalty[kept] / scale**2
        estimate, covariance = _fit(noise, rows, time / unit, data.event, weight, penalty)
        self.sigma_ = float(np.exp(noise.sign * estimate[-1]))
        if data.observed.needs_robust_errors:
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
        self.coef_, self.centre_, self.entangled_ = self.estimate_[:-2], screen.centre, screen.entangled
        self.location_ = float(estimate[-2] + np.log(unit))

    def risk_score(self, matrix: Array) -> Array:
        return np.asarray(self.centre_ @ self.coef_ - matrix @ self.coef_)

    def risk(self, matrix: Array, horizons: Array) -> Array:
        with np.errstate(divide="ignore"):
            z = (np.log(horizons) - self.location_ + self.risk_score(matrix)[:, None]) / self.sigma_
        return _NOISES[self.distribution_].cdf(z)

    def summary(self, cause: int = 1) -> pd.DataFrame:
        """Coefficients on the log-time with their time `ratio`; then `intercept`, and `shape` or `sigma`.

        With competing events these are specific to `cause`, where 1 is the event.
        """
        terms, model = super().summary(cause), self.of_cause(cause)
        names = ["intercept", _NOISES[model.distribution_].parameter]
        table = wald_table(names, model.estimate_[-2:], model.covariance_.diagonal()[-2:])
        _, sd, low, high, spread, _ = table.iloc[-1]
        table.iloc[-1] = [spread, spread * sd, np.exp(low), np.exp(high), np.nan, np.nan]
        return pd.concat([terms, table])

    def exact_form(self) -> Additive | None:
        self.require_fitted()
        if self.rivals_:
            return None
        return Additive(lambda matrix: (self.centre_ - matrix) * self.coef_, 0.0, "log-acceleration")

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        return [*self.ratio_exhibits(context.X, context.observed, causes=context.causes)]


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
