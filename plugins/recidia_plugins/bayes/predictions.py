"""What every model with a posterior offers: predictions that average over draws, with credible intervals."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from recidia.api import (
    Additive,
    Array,
    Columns,
    RecidiaError,
    SurvivalModel,
    as_horizons,
    joined_causes,
    number_option,
)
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


def group_mean(rows: Array, weight: Array, quantities: Quantities) -> Array:
    """Each draw's weighted mean of some chances over the rows: (quantities, draws)."""
    blocks = zip(_blocks(rows, _CACHED_ROWS), _blocks(weight, _CACHED_ROWS), strict=True)
    total = sum(np.array([counts @ values for values in quantities(few)]) for few, counts in blocks)
    return np.asarray(np.minimum(total / weight.sum(), 1))


def with_after(matrix: Array, after: ArrayLike) -> Array:
    """With the time that each row has spent event-free as a last column."""
    passed = np.asarray(after)
    if passed.dtype.kind not in "iuf" or passed.shape not in [(), (len(matrix),)] or not (passed >= 0).all():
        raise RecidiaError("`after` must be one time of 0 or more, or one for each row, with none missing.")
    return np.column_stack([matrix, np.broadcast_to(passed, len(matrix))])


def _blocks(matrix: Array, size: int) -> Iterator[Array]:
    return (matrix[start : start + size] for start in range(0, max(len(matrix), 1), size))


class PosteriorCurves(SurvivalModel):
    """A time-to-event model with a risk curve for each draw. Write `risk_draws` and `own_summary`."""

    drops_reference = True
    own_summary: Callable[[], pd.DataFrame]

    def risk_draws(self, horizons: Array) -> Quantities:
        """With any competing events treated as censoring."""
        raise NotImplementedError

    def risk(self, matrix: Array, horizons: Array) -> Array:
        return mean_of(matrix, self.risk_draws(horizons))

    def summary(self, cause: int = 1) -> pd.DataFrame:
        """The posterior of each term's coefficient. With competing events, these are specific to one `cause`."""
        return self.of_cause(cause).own_summary()

    def predict_interval(
        self, X: Columns, horizons: ArrayLike, level: float = 0.95, after: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Credible bounds on what `predict_risk` gives, each (rows, horizons)."""
        matrix = self.matrix(X)
        if after is None:
            return interval_of(matrix, self._incidence_draws(self.checked_horizons(horizons)), level)
        rows, times = with_after(matrix, after), as_horizons(horizons)
        self.checked_horizons(rows[:, -1].max(initial=0) + times, "With `after`, the horizon")
        return interval_of(rows, partial(self._draws_after, times), level)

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
            np.linspace(0, self.follow_up_ or 0, _CURVE_POINTS) if times is None else times
        )
        curve = with_bounds(group_mean(rows, np.bincount(which), self._incidence_draws(times)), level)
        return pd.DataFrame(np.column_stack([times, curve]), columns=["time", "risk", "low", "high"])

    def _incidence_draws(self, horizons: Array) -> Quantities:
        if not self.rivals_:
            return self.risk_draws(horizons)
        return lambda rows: self._every_cause_draws(rows, horizons)[0]

    def _every_cause_draws(self, rows: Array, horizons: Array) -> Array:
        """Cumulative incidences: (causes, horizons, rows, draws)."""
        if not self.rivals_:
            return np.array([list(self.risk_draws(horizons)(rows))])

        def alone(times: Array) -> Array:
            # Copies with one seed make their draws from the same random numbers, so each cause's are shuffled.
            random, risks = np.random.default_rng(0), []
            for model in (m for m in [self, *self.rivals_] if isinstance(m, PosteriorCurves)):
                own = np.stack(list(model.risk_draws(times)(rows)), axis=-1)
                risks.append(
                    own[:, random.permutation(PREDICTION_DRAWS) % own.shape[1]].reshape(-1, len(times))
                )
            return np.array(risks)

        joined = joined_causes(alone, self.cause_knots_, self.cause_single_, horizons)
        return joined.transpose(0, 2, 1).reshape(len(joined), len(horizons), len(rows), PREDICTION_DRAWS)

    def _draws_after(self, horizons: Array, rows: Array) -> Array:
        """(horizons, rows, draws), for rows whose last column is the time spent event-free."""
        if not len(rows):
            return np.empty((len(horizons), 0, 1))
        order, found = np.argsort(rows[:, -1], kind="stable"), []
        for same in np.split(rows[order], np.flatnonzero(np.diff(rows[order, -1])) + 1):
            curves = self._every_cause_draws(same[:, :-1], same[0, -1] + np.append(0, horizons))
            rise, free = curves[0, 1:] - curves[0, 0], 1 - curves[:, 0].sum(axis=0)
            found.append(np.divide(rise, free, out=np.ones_like(rise), where=free > 0).clip(0, 1))
        return np.concatenate(found, axis=1)[:, np.argsort(order)]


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

    def exact_form(self) -> Additive | None:
        """None where the score rests on several causes."""
        self.require_fitted()
        if self.rivals_:
            return None
        return Additive(lambda matrix: (matrix - self.centre_) * self.coef_, 0.0, "log-hazard")
