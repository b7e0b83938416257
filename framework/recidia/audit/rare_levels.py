"""Finds the features' levels that few people hold, where tables and messages name them."""

import re
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from recidia.arrays import Array

_BLANK = "missing"


class RareLevels:
    """Levels are named as in a design matrix: `offence=Arson`, `age=missing` or `sex=F:race=Asian`."""

    def __init__(self, X: pd.DataFrame, person: Array | None, min_group: int) -> None:
        self._X, self._person, self._min_group = X, person, min_group
        self.of, self._is_nearly_constant = cache(self._of), cache(self._nearly_constant)
        self._names = cache(lambda column: frozenset(self._levels(column)[1]))

    def _of(self, column: str) -> frozenset[str]:
        """A feature's levels that fewer than `min_group` people hold."""
        codes, names = self._levels(column)
        if self._person is not None:
            codes = pd.unique(self._person.astype(np.int64) * len(names) + codes) % len(names)
        people = np.bincount(codes, minlength=len(names))
        rare = (people < self._min_group) & (people > 0)
        # A saved model may know a level that was rare in its own study, and that a later cohort lacks.
        rare[:-1] |= (people[:-1] == 0) & self._is_nominal(column)
        return frozenset(names[code] for code in np.flatnonzero(rare))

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

    def unnamed(self, text: str) -> str:
        """A message without the rare levels' names, which may themselves point to a person."""
        text = re.sub(r"'([^'=]+=[^']+)'", self._unnamed_stratum, self.unnamed_terms(text))
        for column in (column for column in self._X.columns if repr(column) in text):
            for level in self.of(column) - {_BLANK}:
                text = text.replace(repr(level), "a rare level")
        return text

    def unnamed_terms(self, text: str) -> str:
        for column in (column for column in self._X.columns if f"{column}=" in text):
            for term in (f"{column}={level}" for level in self.of(column) - {_BLANK} if level in text):
                text = text.replace(repr(term), f"a rare level of {column!r}")
                text = re.sub(
                    rf"(?<!\w)({re.escape(column)}=){re.escape(term[len(column) + 1 :])}(?=[':]|, |$)",
                    r"\1(rare)",
                    text,
                )
        return text

    def _unnamed_stratum(self, quoted: re.Match[str]) -> str:
        """Few may hold a numeric code, or a combination of common levels, such as 'court=7, sex=F'."""
        held = np.ones(len(self._X), bool)
        for column, _, level in (part.partition("=") for part in quoted[1].split(", ")):
            if column not in self._X:
                return quoted[0]
            values = self._X[column]
            held &= values.isna() if level == _BLANK else values.astype(str).isin([level, f"{level}.0"])
        return "'(rare)'" if self._few(held) else quoted[0]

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
        parts = term.split(":")  # a name may itself hold a colon, so every run of parts is tried
        factors = [":".join(parts[start:stop]) for start, stop in combinations(range(len(parts) + 1), 2)]
        levels = [
            (column, factor.removeprefix(f"{column}="))
            for factor in factors
            for column in self._X.columns
            if factor.startswith(f"{column}=") and factor.removeprefix(f"{column}=") in self._names(column)
        ]
        if any(factor in self._X and self._is_nearly_constant(factor) for factor in factors):
            return True
        if any(
            level in self.of(column) or (level != _BLANK and self._has_rare_reference(column))
            for column, level in levels
        ):
            return True
        return len(levels) > 1 and self._few(np.all([self._holders(*level) for level in levels], axis=0))

    def _has_rare_reference(self, column: str) -> bool:
        """Every other level is measured against the first."""
        return self._is_nominal(column) and str(self._X[column].cat.categories[0]) in self.of(column)

    def _holders(self, column: str, level: str) -> Array:
        codes, names = self._levels(column)
        return np.asarray(codes == names.index(level))

    def _nearly_constant(self, column: str) -> bool:
        codes = pd.factorize(self._X[column])[0]
        return self._few((codes >= 0) & (codes != np.bincount(codes[codes >= 0], minlength=1).argmax()))

    def _few(self, rows: Array) -> bool:
        people = np.count_nonzero(rows) if self._person is None else len(pd.unique(self._person[rows]))
        return bool(0 < people < self._min_group)
