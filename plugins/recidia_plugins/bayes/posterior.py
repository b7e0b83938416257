"""A posterior distribution, in the forms that the samplers need: a density, its peak, and a PyMC model."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import count
from typing import TYPE_CHECKING, cast

import numpy as np
from attrs import field, frozen
from scipy.optimize import minimize

from recidia.api import Array, RecidiaError
from recidia_plugins.bayes.likelihood import NUMPY, Maths, Rows

if TYPE_CHECKING:
    from pymc import Model

_ROWS_AT_ONCE = 8192
# Rounding in single precision then moves the log density by about 0.001 or less.
_SINGLE_PRECISION_WEIGHT = 3000


@frozen(eq=False, slots=False)
class Posterior:
    """The sum of some rows' log-likelihoods, with independent normal priors on standardised parameters.

    Parameters
    ----------
    prior
        (2, parameters): the means and the standard deviations.
    names, terms
        Of the standardised parameters, and of the coefficients that `report` makes from them.
    report
        Turns points into coefficients in the user's units.
    place
        Where each training row stands among the merged rows of all the `parts`.
    constants
        Further data for `log_likelihood`.
    """

    parts: list[Rows]
    prior: Array
    names: list[str]
    terms: list[str]
    report: Callable[[Maths, Array], Array]
    place: Array
    constants: tuple[Array, ...] = field(default=(), kw_only=True)

    @staticmethod
    def log_likelihood(xp: Maths, points: Array, total: Array, *constants: Array) -> Array:
        """From the total over the parts."""
        return total

    def derivatives(self, point: Array) -> tuple[Array, Array]:
        """The log-likelihood's gradient and information matrix."""
        gradient, information = np.zeros(len(point)), np.zeros((len(point), len(point)))
        for block in (block for part in self.parts for block in part.blocks(_ROWS_AT_ONCE)):
            scores, bend = block.derivatives(point)
            gradient += scores @ block.weight
            information += bend
        return gradient, information

    def scores(self, point: Array) -> Array:
        """The gradient of each training row's unweighted log-likelihood: (rows, parameters)."""
        return np.asarray(np.hstack([part.derivatives(point)[0] for part in self.parts]).T[self.place])

    def log_density(self, points: Array, precise: bool = False) -> Array:
        """Up to a constant. A point at which the arithmetic overflows has no density."""
        with np.errstate(all="ignore"):
            total = np.sum([part.total(points) for part in (self.parts if precise else self._quick)], axis=0)
            found = self.log_likelihood(NUMPY, points, total, *self.constants)
        found = found - np.square((points - self.prior[0]) / self.prior[1]).sum(axis=1) / 2
        return np.where(np.isfinite(found), found, -np.inf)

    def laplace(self) -> tuple[Array, Array]:
        """The mode, and the covariance of the normal curve that fits there."""
        precision = self.prior[1] ** -2

        @lru_cache(maxsize=2)
        def at(*point: float) -> tuple[Array, Array]:
            with np.errstate(all="ignore"):
                gradient, information = map(np.nan_to_num, self.derivatives(np.array(point)))
            return precision * (point - self.prior[0]) - gradient, information + np.diag(precision)

        peak = minimize(
            lambda point: -self.log_density(point[None], precise=True)[0],
            np.zeros(len(precision)),
            method="trust-exact",
            jac=lambda point: at(*point)[0],
            hess=lambda point: at(*point)[1],
            options={"gtol": 1e-3, "maxiter": 100},
        )
        if not np.isfinite(peak.fun):
            raise RecidiaError(
                "The likelihood has no finite peak. Look for extreme values among features and times."
            )
        return peak.x, matrix_power(at(*peak.x)[1], -1, least=precision.min())

    def to_pymc(self, reported: bool = True) -> "Model":
        """The rows are `pm.Data`, so that one compiled model serves any rows with as many terms."""
        import pymc as pm
        import pytensor.tensor as pt

        xp, numbers = cast(Maths, pt), count()

        def data(array: Array) -> Array:
            return cast(Array, pm.Data(f"data_{next(numbers)}", array.astype(float)))

        with pm.Model(coords={"parameter": self.names, "term": self.terms}) as model:
            point = pm.Normal("standardised", *map(data, self.prior), dims="parameter")
            parts = [part.converted(data) for part in self.parts]
            total = cast(Array, sum(part.weight @ part.values(xp, point) for part in parts))
            pm.Potential("likelihood", self.log_likelihood(xp, point, total, *map(data, self.constants)))
            if reported:
                pm.Deterministic("coefficient", self.report(xp, point), dims="term")
        return model

    @cached_property
    def _quick(self) -> list[Rows]:
        """The parts in single precision where that suffices, since NumPy's `exp` and `log` are then far faster."""
        return [
            part
            if part.delicate or np.linalg.norm(part.weight) > _SINGLE_PRECISION_WEIGHT
            else part.converted(lambda array: array.astype(np.float32))
            for part in self.parts
        ]


def matrix_power(symmetric: Array, power: float, least: float = 0.0) -> Array:
    """A power of a symmetric matrix, whose eigenvalues count as at least `least`."""
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray(vectors * np.maximum(values, least) ** power @ vectors.T)
