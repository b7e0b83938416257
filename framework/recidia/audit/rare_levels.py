"""Finds the features' levels that few people hold, where tables and messages name them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from recidia.arrays import Array

_BLANK = "missing"


class RareLevels:
    """Levels are named as in a design matrix: `offence=Arson`, `age=missing` or `sex=F:race=Asian`."""

    def __init__(self, X: pd.DataFrame, person: Array | None, min_group: int) -> None:
        self._X, self._person, self._min_group = X, person, min_group
        self._rare: dict[str, list[str]] = {}

    def of(self, column: str) -> list[str]:
        """A feature's levels that fewer than `min_group` people hold."""
        if column not in self._rare:
            codes, names = self._levels(column)
            if self._person is not None:
                codes = pd.unique(self._person.astype(np.int64) * len(names) + codes) % len(names)
            people = np.bincount(codes, minlength=len(names))
            self._rare[column] = [
                names[code] for code in np.flatnonzero((people > 0) & (people < self._min_group))
            ]
        return self._rare[column]

    def rows_about(self, frame: pd.DataFrame) -> Array:
        """Which rows of a table are about a rare level."""
        rare = np.zeros(len(frame), bool)
        if "term" in frame:
            rare |= np.array([self._is_rare(str(term)) for term in frame["term"]], bool)
        for key in {"column", "feature"} & set(frame) if "level" in frame else ():
            pairs = zip(frame[key], frame["level"], strict=True)
            rare |= np.array(
                [self._is_nominal(name) and str(level) in self.of(name) for name, level in pairs], bool
            )
        for name in filter(self._is_nominal, frame.columns):
            rare |= frame[name].astype(str).isin(self.of(name)).to_numpy()
        return rare

    def unnamed(self, text: str, quoted_too: bool = True) -> str:
        """The text without the rare levels' names, which may themselves point to a person."""
        for column in (column for column in self._X if column in text):
            for level in (level for level in self.of(column) if level in text and level != _BLANK):
                stand_in = f"a rare level of {column!r}"
                text = text.replace(repr(f"{column}={level}"), stand_in)
                if quoted_too:
                    text = text.replace(repr(level), "a rare level")
                text = ", ".join(
                    stand_in if part == f"{column}={level}" else part for part in text.split(", ")
                )
        return text

    def _is_nominal(self, name: object) -> bool:
        kind = self._X[name].dtype if name in self._X else None
        return isinstance(kind, pd.CategoricalDtype) and not kind.ordered

    def _levels(self, column: str) -> tuple[Array, list[str]]:
        """Each row's level, and the levels' names. A number's only level is being blank."""
        values = self._X[column]
        if not isinstance(values.dtype, pd.CategoricalDtype):
            return values.isna().to_numpy(int), ["", _BLANK]
        names = [*map(str, values.cat.categories), _BLANK]
        return values.cat.codes.to_numpy(int) % len(names), names

    def _is_rare(self, term: str) -> bool:
        factors = list(self._factors(term))
        return any(map(self._few, [*factors, np.all(factors, axis=0)])) if factors else False

    def _factors(self, term: str) -> Iterator[Array]:
        """For each part of a term, the rows on which its coefficient rests."""
        parts = term.split(":")
        for factor in (":".join(parts[start:stop]) for start, stop in combinations(range(len(parts) + 1), 2)):
            if factor in self._X:
                codes = pd.factorize(self._X[factor])[0]
                usual = np.bincount(codes[codes >= 0], minlength=1).argmax()
                if self._few(unusual := (codes >= 0) & (codes != usual)):
                    yield unusual
            for column in (column for column in self._X if factor.startswith(f"{column}=")):
                (codes, names), level = self._levels(column), factor.removeprefix(f"{column}=")
                if level in names:
                    yield codes == names.index(level)
                # Every other level is measured against the first.
                if level != _BLANK and self._is_nominal(column) and names[codes.min()] in self.of(column):
                    yield codes == codes.min()

    def _few(self, rows: Array) -> bool:
        people = np.count_nonzero(rows) if self._person is None else len(pd.unique(self._person[rows]))
        return bool(0 < people < self._min_group)
