"""What every model with a posterior offers: predictions that average over draws, with credible intervals."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from recidia.api import Additive, Array, Columns, RecidiaError, SurvivalModel, number_option
from recidia_plugins.bayes.likelihood import NUMPY, finite_exp
from recidia_plugins.bayes.rows import distinct_rows

PREDICTION_DRAWS = 1000
_CURVE_POINTS = 51
_MERGED_ROWS = 2**14
_CACHED_ROWS = 64

# From some rows, one (rows, draws) array for each horizon.
Quantities = Callable[[Array], Iterable[Array]]


def thinned(draws: Array) -> Array:
    """The evenly spaced draws that predictions use: (draws, parameters)."""
    points = draws.reshape(draws.shape[0] * draws.shape[1], draws.shape[2])
    count = min(len(points), PREDICTION_DRAWS)
    return points[np.arange(count) * len(points) // count]


def mean_of(matrix: Array, quantities: Quantities) -> Array:
    """Posterior means: (rows, quantities)."""
    return by_person(matrix, quantities, lambda values: values.mean(axis=1))


def interval_of(matrix: Array, quantities: Quantities, level: float) -> tuple[Array, Array]:
    """Credible bounds, each (rows, quantities)."""
    found = by_person(matrix, quantities, partial(with_bounds, level=level))
    return found[:, 1], found[:, 2]


def with_bounds(values: Array, level: float, estimate: Callable[..., Array] = np.mean) -> Array:
    """The estimate and an equal-tailed interval for each row of draws: (rows, 3).

    Where a few draws pull the mean outside that interval, it is stretched to hold the mean.
    """
    tail = int((1 - number_option("level", level, 0, 1, "neither")) / 2 * (values.shape[1] - 1))
    middle, ordered = estimate(values, axis=1), np.sort(values, axis=1)
    return np.column_stack(
        [middle, np.minimum(ordered[:, tail], middle), np.maximum(ordered[:, -1 - tail], middle)]
    )


def by_person(matrix: Array, quantities: Quantities, reduce: Callable[[Array], Array]) -> Array:
    """Reduce the draws a few rows at a time, in bounded memory. Quantities run along the last axis."""
    results = []
    for block in _blocks(matrix, _MERGED_ROWS):
        rows, which = distinct_rows(block)
        parts = [np.stack([*map(reduce, quantities(few))], axis=-1) for few in _blocks(rows, _CACHED_ROWS)]
        results.append(np.concatenate(parts)[which])
    return np.concatenate(results)


def _blocks(matrix: Array, size: int) -> Iterator[Array]:
    return (matrix[start : start + size] for start in range(0, max(len(matrix), 1), size))


class PosteriorCurves(SurvivalModel):
    """A time-to-event model with a risk curve for each draw. Write `risk_draws`."""

    drops_reference = True

    def risk_draws(self, horizons: Array) -> Quantities:
        raise NotImplementedError

    def risk(self, matrix: Array, horizons: Array) -> Array:
        return mean_of(matrix, self.risk_draws(horizons))

    def predict_interval(self, X: Columns, horizons: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        """Credible bounds on each person's risk, each (rows, horizons)."""
        return interval_of(self.matrix(X), self.risk_draws(self.checked_horizons(horizons)), level)

    def risk_curve(self, X: Columns, times: ArrayLike | None = None, level: float = 0.95) -> pd.DataFrame:
        """The risk of one person, or the mean risk of a group, with a credible band.

        Parameters
        ----------
        X
            One row, or the group's rows.
        times
            By default, evenly spaced over the follow-up.

        Returns
        -------
        A frame with the columns `time`, `risk`, `low` and `high`.
        """
        rows, which = distinct_rows(self.matrix(X))
        if not len(which):
            raise RecidiaError("The group has no rows, so it has no risk curve.")
        times = self.checked_horizons(
            np.linspace(0, self.follow_up_, _CURVE_POINTS) if times is None else times
        )
        risks, counts = self.risk_draws(times), np.bincount(which)
        blocks = zip(_blocks(rows, _CACHED_ROWS), _blocks(counts, _CACHED_ROWS), strict=True)
        total = sum(np.array([count @ risk for risk in risks(few)]) for few, count in blocks)
        curve = with_bounds(np.minimum(total / len(which), 1), level)
        return pd.DataFrame(np.column_stack([times, curve]), columns=["time", "risk", "low", "high"])


class PosteriorHazards(PosteriorCurves):
    """Proportional hazards. The score is the posterior mean log-hazard against the average person.

    `learn` sets `centre_`, `coef_`, `knots_`, and for each draw the `slopes_` and the cumulative `hazard_` at
    the knots.
    """

    centre_: Array
    coef_: Array
    knots_: Array
    slopes_: Array
    hazard_: Array

    def risk_score(self, matrix: Array) -> Array:
        return np.asarray(matrix @ self.coef_ - self.centre_ @ self.coef_)

    def risk_draws(self, horizons: Array) -> Quantities:
        shares = np.column_stack(
            [np.interp(horizons, self.knots_, unit) for unit in np.eye(len(self.knots_))]
        )
        baselines = shares @ self.hazard_.T

        def risks(rows: Array) -> Iterator[Array]:
            ratios = finite_exp(NUMPY, (rows - self.centre_) @ self.slopes_.T)
            return (-np.expm1(ratios * -baseline) for baseline in baselines)

        return risks

    def exact_form(self) -> Additive:
        self.require_fitted()
        return Additive(lambda matrix: (matrix - self.centre_) * self.coef_, 0.0, "log-hazard")
