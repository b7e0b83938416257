"""Sorts a column's values into a few labelled bands, for tables and figures that must not show single people."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.estimators.design import column_kind, scale_codes
from recidia.estimators.inputs import as_numbers
from recidia.levels import MISSING, UNKNOWN, level_codes


@frozen(eq=False)
class Bands:
    """`labels` names the bands, in the user's own words. `attrs.asdict` gives a state that can be saved.

    Numbers and ordinal levels are cut above each of `edges`. Each of a nominal column's `levels` is a band, and
    "other levels" follows them. The last band is "missing". Only these two can hold fewer people than asked for.

    Examples
    --------
    >>> bands = Bands.of(pd.Series(range(20, 60), name="age"), most=2)
    >>> bands.labels
    ['≤ 39', '≥ 40', 'missing']
    >>> bands.codes(pd.Series([25, 55, None])).tolist()
    [0, 1, 2]
    """

    kind: str
    levels: list[Any]
    edges: list[float]
    labels: list[str]

    @classmethod
    def of(cls, values: pd.Series, most: int = 10, least: int = 1) -> Self:
        """At most `most` bands of about equal size, each with `least` people or more."""
        kind, levels = column_kind(values)
        if kind == "nominal":
            codes = level_codes(values, levels)
            counts = np.bincount(codes[codes >= 0], minlength=len(levels))
            largest = np.sort(np.argsort(-counts, kind="stable")[:most])
            kept = [levels[code] for code in largest if counts[code] >= least]
            return cls(kind, kept, [], [*map(str, kept), "other levels", "missing"])
        numbers = ordered_numbers(values, levels)
        distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        size = least if len(distinct) <= most else max(least, counts.sum() / most)
        ends = _ends(np.cumsum(counts), size, least)
        labels = [_label(distinct, start, end, levels) for start, end in pairwise([0, *ends])]
        return cls(kind, levels, [float(distinct[end - 1]) for end in ends[:-1]], [*labels, "missing"])

    def codes(self, values: pd.Series) -> Array:
        """Each value's position in `labels`."""
        missing = len(self.labels) - 1
        if self.kind == "nominal":
            codes = level_codes(values, self.levels)
            return np.select([codes == MISSING, codes == UNKNOWN], [missing, missing - 1], codes)
        numbers = ordered_numbers(values, self.levels)
        return np.where(np.isnan(numbers), missing, np.searchsorted(self.edges, numbers))


def ordered_numbers(values: pd.Series, scale: list[Any]) -> Array:
    """Ranks on `scale`, or with no scale the numbers themselves. Missing is NaN.

    Examples
    --------
    >>> ordered_numbers(pd.Series(["Often", None, "Never"]), ["Never", "Sometimes", "Often"])
    array([ 2., nan,  0.])
    """
    if not scale:
        return as_numbers(values)
    codes = scale_codes(values, scale)
    return np.where(codes == MISSING, np.nan, codes)


def _ends(totals: Array, size: float, least: int) -> list[int]:
    """How many distinct values lie in or below each band."""
    ends, below = [], 0
    while (last := int(np.searchsorted(totals, below + size))) < len(totals):
        below = totals[last]
        if totals[-1] - below < least:
            break
        ends.append(last + 1)
    return [*ends, len(totals)]


def _label(distinct: Array, start: int, end: int, scale: list[Any]) -> str:
    """The outer bands are open, so that no label gives away the oldest or the youngest person."""

    def shown(index: int) -> str:
        return str(scale[int(distinct[index])]) if scale else f"{distinct[index]:.6g}"

    if end - start == 1:
        return shown(start)
    if end - start == len(distinct):
        return "any"
    if scale or 0 < start < end < len(distinct):
        return f"{shown(start)} to {shown(end - 1)}"
    return f"≥ {shown(start)}" if start else f"≤ {shown(end - 1)}"
