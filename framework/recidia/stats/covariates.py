"""Any column as numbers or level codes, for the small models behind the censoring weights."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array

_MOST_INDICATORS = 40
_MOST_VALUES_UNBINNED = 20


@frozen(eq=False)
class Covariate:
    """`values` holds numbers with NaN for blanks or, for a `nominal` column, codes in which blank is 0."""

    values: Array
    nominal: bool

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.cat.codes.to_numpy(dtype=np.intp)
            return (
                cls(np.where(codes < 0, np.nan, codes), False)
                if column.dtype.ordered
                else cls(codes + 1, True)
            )
        column = column.infer_objects()
        if column.dtype.kind in "mM":
            column = column.rank()
        if column.dtype.kind in "biuf":
            return cls(column.to_numpy(dtype=float, na_value=np.nan), False)
        return cls(pd.factorize(column)[0] + 1, True)

    def bins(self, rows: Array) -> Array:
        """Levels, or tenths in rising order from 1. Blank is 0."""
        values = self.values[rows]
        if self.nominal:
            return np.asarray(values)
        present = np.sort(values[~np.isnan(values)])
        edges = present[np.diff(present, prepend=-np.inf) > 0]
        if len(edges) > _MOST_VALUES_UNBINNED:
            edges = np.unique(present[np.arange(10) * len(present) // 10])
        return np.where(np.isnan(values), 0, np.searchsorted(edges, values, side="right"))

    def terms(self) -> Iterator[Array]:
        """Standardised columns for a regression."""
        if self.nominal:
            counts = np.bincount(self.values)
            commonest = np.argsort(-counts, kind="stable")[: min(_MOST_INDICATORS, np.count_nonzero(counts))]
            yield from (_standardised(self.values == code) for code in commonest[1:])
        elif not (blank := np.isnan(self.values)).all():
            # A wild value must not get a wild hazard.
            yield _standardised(np.where(blank, self.values[~blank].mean(), self.values)).clip(-6, 6)
            if blank.any():
                yield _standardised(blank)


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1.0))
