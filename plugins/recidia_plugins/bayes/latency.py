"""Families for the time to the event, among those who ever have it.

Each is a standard distribution of `u`, which rises with `log t` and with `log μ`, so that a positive
coefficient always means sooner.
"""

from collections.abc import Callable
from math import log, pi, sqrt

import numpy as np
from attrs import frozen
from scipy.special import gammaincinv

from recidia.api import Array
from recidia_plugins.bayes.likelihood import Maths, finite_exp

_LEAST_CHANCE = 1e-100


@frozen(eq=False)
class Family:
    """`u = log μ + log t`, where the shape r may multiply either term.

    Parameters
    ----------
    log_density, survival
        From `xp`, `u` and r: the log density of `u`, and the chance of exceeding it.
    median
        Of `u`, given r.
    """

    log_density: Callable[[Maths, Array, Array], Array]
    survival: Callable[[Maths, Array, Array], Array]
    median: Callable[[Array], Array | float]
    shapes_rate: bool = False
    shapes_time: bool = False
    has_shape: bool = True

    def survival_to(self, xp: Maths, log_time: Array, log_rate: Array, shape: Array) -> Array:
        return self.survival(xp, self._variate(log_time, log_rate, shape), shape)

    def log_median(self, log_rate: Array, shape: Array) -> Array:
        start = self._variate(np.zeros(()), log_rate, shape)
        return np.asarray((self.median(shape) - start) / (shape if self.shapes_time else 1))

    # The cure model's log-likelihood for each kind of row. The log shape comes last among the predictors.

    def censored(self, xp: Maths, log_odds: Array, log_rate: Array, *rest: Array) -> Array:
        """Either never to have the event, or not yet."""
        shape, (log_time,) = self._shape(xp, rest)
        against = finite_exp(xp, -log_odds)
        return xp.log((against + self.survival_to(xp, log_time, log_rate, shape)) / (1 + against))

    def exact(self, xp: Maths, log_odds: Array, log_rate: Array, *rest: Array) -> Array:
        """The density of an event's log time."""
        shape, (log_time,) = self._shape(xp, rest)
        log_density = self.log_density(xp, self._variate(log_time, log_rate, shape), shape)
        return log_density + (rest[0] if self.shapes_time else 0) - xp.log(1 + xp.exp(-log_odds))

    def in_period(self, xp: Maths, log_odds: Array, log_rate: Array, *rest: Array) -> Array:
        """The chance of an event's period. The `first` starts at 0, whatever `log_start` says."""
        shape, (log_time, log_start, first) = self._shape(xp, rest)
        before = first + (1 - first) * self.survival_to(xp, log_start, log_rate, shape)
        chance = xp.maximum(before - self.survival_to(xp, log_time, log_rate, shape), _LEAST_CHANCE)
        return xp.log(chance / (1 + xp.exp(-log_odds)))

    def _shape(self, xp: Maths, rest: tuple[Array, ...]) -> tuple[Array, tuple[Array, ...]]:
        return (xp.exp(rest[0]), rest[1:]) if self.has_shape else (np.ones(()), rest)

    def _variate(self, log_time: Array, log_rate: Array, shape: Array) -> Array:
        scaled_rate = shape * log_rate if self.shapes_rate else log_rate
        variate: Array = scaled_rate + (shape * log_time if self.shapes_time else log_time)
        return variate


_EXTREME_VALUE = (
    lambda xp, u, r: u - xp.exp(u),
    lambda xp, u, r: xp.exp(-finite_exp(xp, u)),
    lambda r: log(log(2)),
)

FAMILIES = {
    "weibull": Family(*_EXTREME_VALUE, shapes_time=True),
    "exponential": Family(*_EXTREME_VALUE, has_shape=False),
    "lognormal": Family(
        lambda xp, u, r: -(u * u + log(2 * pi)) / 2,
        lambda xp, u, r: xp.erfc(u / sqrt(2)) / 2,
        lambda r: 0.0,
        shapes_rate=True,
        shapes_time=True,
    ),
    "loglogistic": Family(
        lambda xp, u, r: u - 2 * xp.log(1 + xp.exp(u)),
        lambda xp, u, r: 1 / (1 + finite_exp(xp, u)),
        lambda r: 0.0,
        shapes_rate=True,
        shapes_time=True,
    ),
    "gamma": Family(
        lambda xp, u, r: r * u - xp.exp(u) - xp.gammaln(r),
        lambda xp, u, r: xp.gammaincc(r, finite_exp(xp, u)),
        lambda r: np.log(gammaincinv(r, 0.5)),
    ),
}
