"""Remembers how the training features were spread, and notices when new people differ."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.arrays import Array
from recidia.errors import listed
from recidia.estimators.design import column_kind
from recidia.estimators.inputs import as_numbers
from recidia.exhibits import Finding
from recidia.levels import MISSING, UNKNOWN, level_codes

Profile = dict[str, dict[str, Any]]
LARGE_SHIFT = 0.25
_SIGNIFICANCE = 0.001
_BACKGROUND_ROWS = 50


def profile_of(X: pd.DataFrame) -> Profile:
    """Counts by level, or by decile, for each column, with the missing last. It holds nobody's row."""
    profile: Profile = {}
    for name, values in X.items():
        kind, levels = column_kind(values)
        column: dict[str, Any] = {"kind": kind, "levels": levels}
        if kind == "numeric":
            present = values.dropna().to_numpy(dtype=float)
            deciles = np.quantile(present, np.linspace(0, 1, 11), method="nearest") if len(present) else [0.0]
            column["edges"] = np.unique(deciles)
        profile[name] = column | {"counts": _counts(_bins(values, column), column)}
    return profile


def cohort_hash(X: pd.DataFrame, event: Array) -> str:
    """The same for the same cases, in any order and from any kind of file."""
    rows = pd.util.hash_pandas_object(
        pd.concat([X.reset_index(drop=True), pd.Series(event)], axis=1), index=False
    )
    return f"{int(rows.to_numpy().sum()):016x}"


def _bins(values: pd.Series, column: dict[str, Any]) -> Array:
    if column["kind"] != "numeric":
        return level_codes(values, column["levels"])
    numbers, edges = as_numbers(values), column["edges"]
    return np.where(np.isnan(numbers), MISSING, np.searchsorted(edges[:-1], numbers))


def _counts(bins: Array, column: dict[str, Any]) -> Array:
    size = len(column["edges"] if column["kind"] == "numeric" else column["levels"])
    return np.bincount(np.where(bins == MISSING, size, bins)[bins != UNKNOWN], minlength=size + 1)


def typical_people(profile: Profile) -> pd.DataFrame:
    """Made-up rows with each feature's training spread, against which a person's reasons are measured."""
    random, columns = np.random.default_rng(0), {}
    steps = random.permuted(np.tile(np.arange(_BACKGROUND_ROWS) + 0.5, (len(profile), 1)), axis=1)
    for (name, column), step in zip(profile.items(), steps, strict=True):
        totals = np.cumsum(column["counts"])
        bins = np.searchsorted(totals, step * totals[-1] / _BACKGROUND_ROWS)
        if column["kind"] == "numeric":
            edges = column["edges"]
            columns[name] = np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, [np.nan]])[bins]
        else:
            codes = np.where(bins == len(column["levels"]), MISSING, bins)
            columns[name] = pd.Categorical.from_codes(
                codes, column["levels"], ordered=column["kind"] == "ordinal"
            )
    return pd.DataFrame(columns)


class Newcomers:
    """Tallies new rows, chunk by chunk, against a profile."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.rows = 0
        self.counts = {name: np.zeros_like(column["counts"]) for name, column in profile.items()}
        self.outside: Counter[str] = Counter()
        self.unseen: dict[str, Counter[str]] = {name: Counter() for name in profile}

    def add(self, X: pd.DataFrame) -> None:
        self.rows += len(X)
        for name, column in self.profile.items():
            bins = _bins(X[name], column)
            self.counts[name] += _counts(bins, column)
            if column["kind"] == "numeric":
                numbers = as_numbers(X[name])
                self.outside[name] += int(
                    ((numbers < column["edges"][0]) | (numbers > column["edges"][-1])).sum()
                )
            elif (unknown := bins == UNKNOWN).any():
                self.unseen[name].update(X[name][unknown].astype(str).value_counts().to_dict())

    def findings(self) -> list[Finding]:
        found = []
        for name, column in self.profile.items():
            if unseen := self.unseen[name]:
                text = (
                    f"{unseen.total():,} of {self.rows:,} rows have a level of {name!r} unseen in training "
                    f"({listed(level for level, _ in unseen.most_common(9))}). They count as average on it."
                )
                found.append(Finding("caution", "unseen_level", text))
            if outside := self.outside[name]:
                text = (
                    f"{outside:,} of {self.rows:,} rows have {name!r} outside the training range, "
                    f"{column['edges'][0]:g} to {column['edges'][-1]:g}. Check its units and missing codes."
                )
                found.append(Finding("caution", "outside_range", text))
            if (blank := self.counts[name][-1]) and not column["counts"][-1]:
                text = f"{blank:,} of {self.rows:,} rows lack {name!r}, which was never missing in training."
                found.append(Finding("caution", "newly_missing", f"{text} They count as average on it."))
        if shifted := [f"{name} ({index:.2f})" for name in self.profile if (index := self._shift(name))]:
            text = (
                f"This population has shifted from the training one. Stability index: {', '.join(shifted)}; "
                f"above {LARGE_SHIFT} is large. Check the model with `recidia validate` once outcomes are known."
            )
            found.append(Finding("serious", "shifted_population", text))
        return found

    def _shift(self, name: str) -> float:
        """The population stability index where it is both large and beyond chance, else 0."""
        table = np.array([self.profile[name]["counts"], self.counts[name]], dtype=float)
        table = np.column_stack([table, [0, self.unseen[name].total()]])
        table = table[:, table.sum(axis=0) > 0]
        if table.shape[1] < 2 or self.rows < 20:
            return 0.0
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        p_value = chdtrc(table.shape[1] - 1, ((table - expected) ** 2 / expected).sum())
        old, new = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
        index = float(((new - old) * np.log(new / old)).sum())
        return index if index > LARGE_SHIFT and p_value < _SIGNIFICANCE else 0.0
