"""Families for the time to the event, among those who ever have it.

Each is a standard distribution of `u`, which rises with `log t` and with `log μ`, so that a positive
coefficient always means sooner.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen
from scipy.special import gammainc, gammaincinv, ndtr

from recidia.api import Array
from recidia_plugins.bayes.baseline import hazard_ratios


@frozen
class Family:
    """`u = rate_power · log μ + time_power · log t`, where each power is the shape r or else 1.

    Parameters
    ----------
    in_pymc
        From `u` and r: the log density of `u`, and the chance of exceeding it.
    risk, median
        On arrays: the chance of not exceeding `u` given r, and the median of `u` given r.
    """

    in_pymc: Callable[[Any, Any], tuple[Any, Any]]
    risk: Callable[[Array, Array], Array]
    median: Callable[[Array], Array | float]
    shapes_rate: bool = False
    shapes_time: bool = False
    has_shape: bool = True

    def powers(self, shape: Any) -> tuple[Any, Any]:
        return shape if self.shapes_rate else 1.0, shape if self.shapes_time else 1.0

    def variate(self, log_rate: Any, log_time: Any, shape: Any) -> Any:
        rate_power, time_power = self.powers(shape)
        return rate_power * log_rate + time_power * log_time

    def log_median(self, log_rate: Array, shape: Array) -> Array:
        rate_power, time_power = self.powers(shape)
        return np.asarray((self.median(shape) - rate_power * log_rate) / time_power)


def _extreme_value(u: Any, shape: Any) -> tuple[Any, Any]:
    import pymc as pm

    return pm.logp(pm.Gumbel.dist(0, 1), -u), pm.math.exp(-pm.math.exp(u))


def _normal(u: Any, shape: Any) -> tuple[Any, Any]:
    import pymc as pm

    return pm.logp(pm.Normal.dist(0, 1), u), pm.math.erfc(u / np.sqrt(2)) / 2


def _logistic(u: Any, shape: Any) -> tuple[Any, Any]:
    import pymc as pm

    # The density is symmetric, and PyMC's form of it cannot overflow on this side.
    return pm.logp(pm.Logistic.dist(0, 1), pm.math.where(u > 0, u, -u)), 1 / (1 + pm.math.exp(u))


def _log_gamma(u: Any, shape: Any) -> tuple[Any, Any]:
    import pytensor.tensor as pt
    from pytensor.gradient import disconnected_grad

    # The tail's derivative in the shape has no closed form, so a difference quotient stands in for it.
    x, held = pt.exp(u), disconnected_grad(shape)
    tail = pt.gammaincc(held, x)
    slope = disconnected_grad((pt.gammaincc(held * (1 + 1e-6), x) - tail) / (held * 1e-6))
    return shape * u - x - pt.gammaln(shape), tail + (shape - held) * slope


def _extreme_value_risk(u: Array, shape: Array) -> Array:
    return np.asarray(-np.expm1(-hazard_ratios(u)))


_EXTREME_VALUE = _extreme_value, _extreme_value_risk, lambda shape: np.log(np.log(2))

FAMILIES = {
    "weibull": Family(*_EXTREME_VALUE, shapes_time=True),
    "exponential": Family(*_EXTREME_VALUE, has_shape=False),
    "lognormal": Family(
        _normal, lambda u, shape: ndtr(u), lambda shape: 0.0, shapes_rate=True, shapes_time=True
    ),
    "loglogistic": Family(
        _logistic,
        lambda u, shape: 1 / (1 + hazard_ratios(-u)),
        lambda shape: 0.0,
        shapes_rate=True,
        shapes_time=True,
    ),
    "gamma": Family(
        _log_gamma,
        lambda u, shape: gammainc(shape, hazard_ratios(u)),
        lambda shape: np.log(gammaincinv(shape, 0.5)),
    ),
}
