"""Prepares training rows: equal ones merged, and columns on a scale that does not depend on their units."""

import numpy as np
from attrs import frozen

from recidia.api import Array, Design, Observed, effective_weights
from recidia_plugins.regression.inference import aliasing, warn_of_degenerate


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The distinct rows, in an order that does not depend on the given one, and which of them each row is."""
    if not matrix.shape[1]:
        return matrix[:1], np.zeros(len(matrix), dtype=np.intp)
    cells = np.ascontiguousarray(matrix, dtype=float)
    rows, which = np.unique(cells.view(f"V{8 * cells.shape[1]}").ravel(), return_inverse=True)
    return rows.view(float).reshape(-1, cells.shape[1]), which


def row_counts(observed: Observed) -> Array:
    """Counts of rows stay as they are. Other weights are relative, and are scaled to the information they carry."""
    weight = observed.weights
    relative = observed.sampled or (not observed.imputed and (weight % 1).any())
    return effective_weights(observed.event, weight) if relative else weight


@frozen(eq=False)
class Standardiser:
    """Centres the `kept` columns among `terms`, and divides them by `spread`.

    `features` names the user's column behind each term, and `entangled` marks terms that cannot be told apart.
    """

    terms: list[str]
    features: list[str]
    kept: Array
    entangled: Array
    centre: Array
    spread: Array

    @classmethod
    def of(
        cls, design: Design, columns: Array, rows: Array, weight: Array, prefix: str = ""
    ) -> "Standardiser":
        """For `rows` that hold some of the design's `columns`. Constant and redundant ones are left out.

        The spread is two standard deviations, or the mean step between values if that is more. A rare flag thus
        gets the same prior as a common one.
        """
        ordered = np.sort(rows.T)
        span, steps = ordered[:, -1] - ordered[:, 0], (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        varying = np.flatnonzero(span > 1e-13 * np.abs(ordered[:, -1]))
        centre = weight @ rows / weight.sum()
        centred = (rows - centre)[:, varying] / span[varying]
        covariance = (centred.T * weight) @ centred / weight.sum()
        sd = np.sqrt(covariance.diagonal())
        correlation, entangled = covariance / np.outer(sd, sd), np.zeros(len(columns), dtype=bool)
        if weight.sum() > len(varying):
            redundant, entangled[varying] = aliasing(correlation, 1.0)
        else:
            # The last columns would all count as combinations. Only copies go, and the prior settles the rest.
            redundant = np.triu(np.abs(correlation) > 1 - 1e-12, 1).any(axis=0)
        kept = varying[~redundant]
        spread = span[kept] * np.maximum(2 * sd[~redundant], 1 / steps[kept])
        terms, features = [prefix + design.terms_[j] for j in columns], [design.sources_[j] for j in columns]
        return cls(terms, features, kept, entangled, centre[kept], spread)

    @property
    def names(self) -> list[str]:
        return [self.terms[column] for column in self.kept]

    @property
    def slopes(self) -> Array:
        """The matrix that turns coefficients into those for one of the user's units. A column left out gets 0."""
        return np.asarray(np.eye(len(self.terms))[self.kept] / self.spread[:, None])

    @property
    def line(self) -> Array:
        """The same for coefficients that start with an intercept."""
        return np.block(
            [[1, np.zeros(len(self.terms))], [-(self.centre / self.spread)[:, None], self.slopes]]
        )

    def design(self, rows: Array) -> Array:
        """(kept terms, rows)."""
        return np.asarray(((rows[:, self.kept] - self.centre) / self.spread).T)

    def warn(self, with_event: Array, others: Array) -> None:
        """Name the columns that were left out, and those on which the events lie wholly to one side."""
        kept = np.isin(np.arange(len(self.terms)), self.kept)
        apart = with_event.max(axis=0) <= others.min(axis=0, initial=np.inf)
        apart |= with_event.min(axis=0) >= others.max(axis=0, initial=-np.inf)
        warn_of_degenerate(self.features, ~kept, kept & apart & bool(len(others)), self.entangled)


def with_intercept(design: Array) -> Array:
    return np.vstack([np.ones(design.shape[1]), design])
