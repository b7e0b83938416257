"""How the training features were spread, in figures that describe no one person."""

from math import floor, log10
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recidia.arrays import Array, Level
from recidia.estimators.design import column_kind
from recidia.estimators.inputs import as_numbers
from recidia.levels import MISSING, UNKNOWN, level_codes

TYPICAL_ROWS = 50


@frozen(eq=False)
class Spread:
    """One column. `counts` has a cell for each level, or for each bin that ends at one of `edges`, then missing.

    `typical` holds the numbers, or the codes of the levels, of some invented people.
    """

    kind: str
    levels: list[Level]
    counts: Array
    edges: Array = field(factory=lambda: np.empty(0))
    typical: Array = field(factory=lambda: np.empty(0))

    @classmethod
    def of(cls, values: pd.Series, min_group: int, random: np.random.Generator) -> "Spread":
        kind, levels = column_kind(values)
        spread = cls(kind, levels, np.empty(0))
        if kind == "numeric":
            spread = evolve(spread, edges=_rounded_deciles(values.dropna().to_numpy(float), min_group))
        counts = spread.tally(spread.bins(values))
        return evolve(spread, counts=blurred(counts, min_group)).with_typical(random)

    @property
    def is_numeric(self) -> bool:
        return self.kind == "numeric"

    def bins(self, values: pd.Series) -> Array:
        if not self.is_numeric:
            return level_codes(values, self.levels)
        numbers = as_numbers(values)
        return np.where(np.isnan(numbers), MISSING, np.searchsorted(self.edges[:-1], numbers))

    def tally(self, bins: Array) -> Array:
        size = len(self.edges if self.is_numeric else self.levels)
        return np.bincount(np.where(bins == MISSING, size, bins)[bins != UNKNOWN], minlength=size + 1)

    def with_typical(self, random: np.random.Generator) -> "Spread":
        """Evenly spaced quantiles, shuffled for each column apart so that no row is a real person's."""
        totals = np.cumsum(self.counts)
        bins = np.searchsorted(totals, (random.permutation(TYPICAL_ROWS) + 0.5) * totals[-1] / TYPICAL_ROWS)
        if not self.is_numeric:
            return evolve(self, typical=np.where(bins == len(self.levels), MISSING, bins))
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        if not (self.edges % 1).any():
            middles = np.ceil(middles)
        # An outer bin runs to a rounded extreme, and most of its people are near its inner edge.
        if len(middles) > 4:
            middles[0], middles[-1] = self.edges[1], min(middles[-1], 2 * self.edges[-2] - self.edges[-3])
        return evolve(self, typical=np.concatenate([self.edges[:1], middles, [np.nan]])[bins])

    def typical_values(self) -> "Array | pd.Categorical":
        if self.is_numeric:
            return self.typical
        return pd.Categorical.from_codes(
            self.typical.tolist(), pd.Index(self.levels), ordered=self.kind == "ordinal"
        )


Profile: TypeAlias = dict[str, Spread]


def profile_of(X: pd.DataFrame, min_group: int) -> Profile:
    random = np.random.default_rng(0)
    return {str(name): Spread.of(values, min_group, random) for name, values in X.items()}


def typical_people(profile: Profile) -> pd.DataFrame:
    """Invented people with each feature's training spread."""
    columns = {name: spread.typical_values() for name, spread in profile.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(TYPICAL_ROWS))


def blurred(counts: Array, min_group: int) -> Array:
    """Counts under `min_group` share one value, which the others and the total do not give away."""
    small = (counts > 0) & (counts < min_group)
    shown = counts.astype(float)
    if counts[small].sum() >= min_group:
        shown[small] = counts[small].mean()
    elif small.any():
        shown[small] = min_group / 2 / small.sum()
        if not small[largest := counts.argmax()]:
            shown[largest] += counts.sum() - shown.sum()
    return shown


def _rounded_deciles(numbers: Array, min_group: int) -> Array:
    if not len(numbers):
        return np.zeros(1)
    ordered = np.sort(numbers)
    deciles = ordered[np.linspace(0, len(ordered) - 1, 11).round().astype(int)]
    holders = np.searchsorted(ordered, deciles, "right") - np.searchsorted(ordered, deciles)
    return rounded_edges(deciles, holders >= min_group, bool((ordered == ordered.round()).all()))


def rounded_edges(edges: Array, shared: Array, whole: bool) -> Array:
    """Round each edge that is not `shared` by many people, and move the two extremes outwards."""
    span = (edges[-1] - edges[0]) or abs(edges[0]) or 1.0
    coarse = max(_round_step(span / 4), whole)
    fine = max(_round_step((np.ptp(edges[1:-1]) if len(edges) > 3 else 0) / 20 or span / 40), whole)
    rounded = np.round(edges / fine) * fine
    rounded[0] = (np.ceil(edges[0] / coarse) - 1) * coarse
    rounded[-1] = (np.floor(edges[-1] / coarse) + 1) * coarse
    if edges[0] >= 0:
        rounded[0] = max(rounded[0], 0)
    rounded = np.where(shared, edges, [float(f"{edge:.12g}") for edge in rounded])
    return np.unique(np.clip(rounded, rounded[0], rounded[-1]))


def _round_step(most: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is at most `most`."""
    power = 10.0 ** floor(log10(most))
    return max((step * power for step in (2, 5) if step * power <= most), default=power)
