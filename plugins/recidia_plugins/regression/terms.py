"""The terms of a regression: the design's columns, their splines and their products."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, product
from math import prod
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import Array, Design, RecidiaError, as_numbers, listed, whole_option
from recidia_plugins.regression.splines import bends, default_knots

Interactions: TypeAlias = Sequence[Sequence[str]] | None
Splines: TypeAlias = Sequence[str] | Mapping[str, int | Sequence[float]] | None

MAX_COLUMNS = 4000
_KNOTS = 5


def column_names(option: str, value: object) -> list[str]:
    """An option that lists columns."""
    if value is None:
        return []
    if (
        isinstance(value, str)
        or not isinstance(value, Collection)
        or not all(isinstance(v, str) for v in value)
    ):
        raise RecidiaError(f'`{option}` must be a list of columns, such as ["age"], not {value!r}.')
    return list(dict.fromkeys(value))


def crossed(interactions: object) -> list[list[str]]:
    """Each listed interaction, after those of lower order that it implies."""
    if interactions is None:
        return []
    if not isinstance(interactions, list | tuple) or not all(
        isinstance(group, list | tuple) and 2 <= len(column_names("interactions", group)) == len(group) <= 4
        for group in interactions
    ):
        raise RecidiaError(
            "`interactions` must be a list of lists, each of two to four different columns, such as "
            f'[["race", "score"]], not {interactions!r}.'
        )
    found: dict[frozenset[str], list[str]] = {}
    for size, group in product((2, 3, 4), interactions):
        for part in combinations(group, size):
            found.setdefault(frozenset(part), list(part))
    return list(found.values())


@frozen
class Terms:
    """Each term is a product of *factors*, which are the design's columns and then the splines' bends.

    Attributes
    ----------
    names, made_of, factors
        By term: its name, the user's columns behind it, and the numbers of its factors.
    knots
        For each of the design's columns that has a spline.
    width
        The number of the design's columns.
    """

    names: list[str]
    made_of: list[list[str]]
    factors: list[list[int]]
    knots: dict[int, list[float]]
    width: int

    @classmethod
    def plain(cls, design: Design) -> Self:
        """The design's columns as they are."""
        width = len(design.terms_)
        return cls(
            design.terms_, [[name] for name in design.sources_], [[j] for j in range(width)], {}, width
        )

    @classmethod
    def of(
        cls,
        design: Design,
        frame: pd.DataFrame,
        splines: Splines,
        interactions: Interactions,
        strata: list[str],
    ) -> Self:
        """For a design that was fitted on `frame`. A stratum's own terms are left out."""
        names, sources, width = list(design.terms_), list(design.sources_), len(design.terms_)
        plans, knots = dict(zip(design.columns_, design.plans_, strict=True)), {}
        for name in column_names("splines", splines):
            if plans[name]["kind"] != "numeric":
                raise RecidiaError(f"`splines` names {name!r}, which holds levels. A spline needs numbers.")
            setting = splines[name] if isinstance(splines, Mapping) else _KNOTS
            knots[sources.index(name)] = chosen = _knots(name, as_numbers(frame[name]), setting)
            names += [name + "'" * order for order in range(1, len(chosen) - 1)]
            sources += [name] * (len(chosen) - 2)
        own: dict[str, list[int]] = {}
        for factor, source in enumerate(sources):
            own.setdefault(source, []).append(factor)
        factors = [[factor] for source in own if source not in strata for factor in own[source]]
        for group in crossed(interactions):
            parts = [[f for f in own.get(name, []) if names[f] != f"{name}=missing"] for name in group]
            if len(factors) + prod(map(len, parts)) > MAX_COLUMNS:
                raise RecidiaError(
                    f"The interaction of {listed(group)} takes the model past {MAX_COLUMNS:,} terms. Merge levels "
                    "with `recode`."
                )
            factors += map(list, product(*parts))
        joined = [":".join(names[factor] for factor in term) for term in factors]
        return cls(joined, [[sources[factor] for factor in term] for term in factors], factors, knots, width)

    @property
    def features(self) -> list[str]:
        """By term, its feature or its interaction, such as `race:score`."""
        return [":".join(columns) for columns in self.made_of]

    @property
    def curved(self) -> Array:
        """Marks the terms that hold a spline's bend."""
        return np.array([max(factors) >= self.width for factors in self.factors], dtype=bool)

    @property
    def products(self) -> Array:
        """Marks the terms of interactions."""
        return np.array([len(factors) > 1 for factors in self.factors], dtype=bool)

    def factor_columns(self, matrix: Array) -> list[Array]:
        """From the design's matrix."""
        return [*matrix.T, *(bend for j, knots in self.knots.items() for bend in bends(matrix[:, j], knots))]

    def expand(self, matrix: Array) -> Array:
        """From the design's matrix, a column for each term."""
        columns, expanded = self.factor_columns(matrix), np.ones((len(matrix), len(self.names)), order="F")
        for term, factors in zip(expanded.T, self.factors, strict=True):
            for factor in factors:
                term *= columns[factor]
        return expanded

    def decorrelation(self, matrix: Array) -> Array | None:
        """`matrix @` this leaves each bend and product only what it adds to the simpler terms that it is made of.

        Such terms are nearly collinear, so a penalty on them as they stand would flatten every curve, and would
        depend on where a column's zero lies. None if there are none.
        """
        derived = np.flatnonzero(self.curved | self.products)
        if not len(derived):
            return None
        covariance, change = np.atleast_2d(np.cov(matrix, rowvar=False)), np.eye(len(self.names))
        sd = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
        correlation = covariance / np.outer(sd, sd)
        for term in derived:
            own = set(self.made_of[term])
            simpler = [j for j in range(term) if set(self.made_of[j]) < own or self.made_of[j] == [*own]]
            slopes = np.linalg.lstsq(correlation[np.ix_(simpler, simpler)], correlation[simpler, term])[0]
            # A term that adds nothing stays as it is, so that the fit finds it redundant.
            if correlation[term, term] - slopes @ correlation[simpler, term] > 1e-10:
                change[simpler, term] = -slopes * sd[term] / sd[simpler]
        return change


def changed(covariance: Array, change: Array | None) -> Array:
    """The terms' covariance, from that of a fit on `matrix @ change`."""
    return covariance if change is None else change @ covariance @ change.T


def _knots(name: str, values: Array, setting: int | Sequence[float]) -> list[float]:
    if isinstance(setting, list | tuple):
        if not all(isinstance(knot, int | float) and np.isfinite(knot) for knot in setting) or (
            len(set(setting)) < 3
        ):
            raise RecidiaError(
                f"The knots of {name!r} must be three or more different numbers, not {setting!r}."
            )
        return sorted(map(float, set(setting)))
    knots = default_knots(values[~np.isnan(values)], whole_option(f"splines.{name}", setting, 3, 10))
    if len(knots) < 3:
        raise RecidiaError(
            f"{name!r} has under five different values, too few for a spline. Take it out of `splines`."
        )
    return [float(knot) for knot in knots]
