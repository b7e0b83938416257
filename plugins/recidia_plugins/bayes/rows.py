"""Prepares training rows: equal ones merged, and columns on a scale that does not depend on their units."""

import numpy as np
from attrs import frozen

from recidia.api import Array, Training, effective_weights
from recidia_plugins.survival.coefficients import warn_of_degenerate


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The distinct rows, in an order that does not depend on the given one, and which of them each row is."""
    if not matrix.shape[1]:
        return matrix[:1], np.zeros(len(matrix), dtype=np.intp)
    cells = np.ascontiguousarray(matrix, dtype=float)
    rows, which = np.unique(cells.view(f"V{8 * cells.shape[1]}").ravel(), return_inverse=True)
    return rows.view(float).reshape(-1, cells.shape[1]), which


def row_counts(data: Training) -> Array:
    """Whole weights are counts. Others are relative, and are scaled to the information that they carry."""
    if data.weight is None:
        return np.ones(len(data.event))
    return effective_weights(data.event, data.weight) if (data.weight % 1).any() else data.weight


@frozen(eq=False)
class Scale:
    """Centres the `kept` columns among `terms`, and divides them by `spread`."""

    terms: list[str]
    kept: Array
    centre: Array
    spread: Array

    @classmethod
    def of(cls, terms: list[str], rows: Array, weight: Array) -> "Scale":
        """The spread is two standard deviations, or the mean step between values if that is more.

        A rare flag thus gets the same prior as a common one. Constant and redundant columns are left out.
        """
        ordered = np.sort(rows, axis=0)
        span, steps = ordered[-1] - ordered[0], (np.diff(ordered, axis=0) > 0).sum(axis=0)
        varying = np.flatnonzero(span > 1e-13 * np.abs(ordered[-1]))
        centre = np.average(rows, axis=0, weights=weight)
        centred = (rows - centre)[:, varying] / span[varying]
        covariance = (centred.T * weight) @ centred / weight.sum()
        sd = np.sqrt(covariance.diagonal())
        own = _adds_something(covariance / np.outer(sd, sd), weight.sum())
        kept = varying[own]
        return cls(terms, kept, centre[kept], span[kept] * np.maximum(2 * sd[own], 1 / steps[kept]))

    @property
    def names(self) -> list[str]:
        return [self.terms[column] for column in self.kept]

    def design(self, rows: Array) -> Array:
        """(kept terms, rows)."""
        return np.asarray(((rows[:, self.kept] - self.centre) / self.spread).T)

    def slopes(self, draws: Array) -> Array:
        """Coefficients for one of the user's units. A column that was left out has 0."""
        slopes = np.zeros((*draws.shape[:-1], len(self.terms)))
        slopes[..., self.kept] = draws / self.spread
        return slopes

    def line(self, draws: Array) -> Array:
        """The same for draws that start with an intercept."""
        intercept = draws[..., 0] - draws[..., 1:] @ (self.centre / self.spread)
        return np.concatenate([intercept[..., None], self.slopes(draws[..., 1:])], axis=-1)

    def warn(self, with_event: Array, others: Array) -> None:
        """Name the columns that were left out, and those on which the events lie wholly to one side."""
        kept = np.isin(np.arange(len(self.terms)), self.kept)
        apart = with_event.max(axis=0) <= others.min(axis=0, initial=np.inf)
        apart |= with_event.min(axis=0) >= others.max(axis=0, initial=-np.inf)
        warn_of_degenerate(self.terms, ~kept, kept & apart & bool(len(others)))


def _adds_something(correlation: Array, people: float) -> Array:
    """Whether each column is more than a combination of those before it."""
    if people <= len(correlation):
        # The last columns would all count as combinations. Only copies go, and the prior settles the rest.
        return np.asarray(~np.triu(np.abs(correlation) > 1 - 1e-12, 1).any(axis=0))
    unexplained = np.linalg.cholesky(correlation + 1e-11 * np.eye(len(correlation))).diagonal() ** 2
    return np.asarray(unexplained > 1e-8)


def with_intercept(design: Array) -> Array:
    return np.vstack([np.ones(design.shape[1]), design])
