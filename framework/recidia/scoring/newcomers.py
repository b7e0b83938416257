"""Notices how new people differ from those that a model was fitted on: one by one, and as a population."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.arrays import Array
from recidia.errors import listed
from recidia.estimators.inputs import as_numbers
from recidia.exhibits import Finding
from recidia.levels import MISSING, UNKNOWN
from recidia.saving.population import Spread
from recidia.saving.stored_model import StoredModel

LARGE_SHIFT = 0.25
_SIGNIFICANCE = 0.001
# How many widths of the training range a number may lie outside it, before it is named, and before it is absurd.
_FAR, _ABSURD = 1, 5


class Problems:
    """What is wrong with each row, in words, and which rows get no risk."""

    def __init__(self, rows: int) -> None:
        self.text = np.full(rows, "", dtype=object)
        self.withheld = np.zeros(rows, dtype=bool)

    def add(self, rows: Array, text: str, withhold: bool = False) -> None:
        earlier = self.text[rows]
        self.text[rows] = np.where(earlier == "", text, earlier + f"; {text}")
        self.withheld[rows] |= withhold


class Newcomers:
    """Tallies new rows, part by part. Its findings name no level, and give no count, of under `min_group` rows."""

    def __init__(self, model: StoredModel, min_group: int = 1) -> None:
        self.profile, self.min_group = model.profile, min_group
        self.rare = model.validation["min_group"]
        self.rows = 0
        self.counts = {name: np.zeros(len(spread.counts), int) for name, spread in self.profile.items()}
        self.outside: Counter[str] = Counter()
        self.unseen: dict[str, Counter[str]] = {name: Counter() for name in self.profile}

    def add(self, X: pd.DataFrame, problems: Problems) -> None:
        """Rows that are withheld already are passed over."""
        self.rows += int((usable := ~problems.withheld).sum())
        for name, spread in self.profile.items():
            bins = spread.bins(X[name])
            self.counts[name] += spread.tally(bins[usable])
            if not spread.counts[-1]:
                problems.add(usable & (bins == MISSING), f"{name} is blank, as it never was in training")
            if spread.is_numeric:
                self._check_range(name, spread, np.where(usable, as_numbers(X[name]), np.nan), problems)
            elif (unknown := usable & (bins == UNKNOWN)).any():
                self.unseen[name].update(X[name][unknown].astype(str).tolist())
                problems.add(unknown, f"{name} has a level unseen in training")

    def _check_range(self, name: str, spread: Spread, numbers: Array, problems: Problems) -> None:
        low, high = spread.edges[[0, -1]]
        beyond = np.maximum(low - numbers, numbers - high)
        self.outside[name] += int((beyond > 0).sum())
        absurd = (beyond > _ABSURD * (high - low)) & (high > low)
        where = f"outside the training range, {_range(spread)}"
        problems.add((beyond > _FAR * (high - low)) & ~absurd, f"{name} is far {where}")
        problems.add(absurd, f"{name} is too far {where}, for a risk", withhold=True)

    def findings(self, in_validation: bool = False) -> list[Finding]:
        found = []
        for name, spread in self.profile.items():
            if unseen := self.unseen[name]:
                named = listed(level for level, count in unseen.most_common(9) if count >= self.min_group)
                text = (
                    f"{self._some(unseen.total())} have a level of {name!r} unseen in training"
                    f"{f' ({named})' if named else ''}. They count as average on it."
                )
                found.append(Finding("caution", "unseen_level", text))
            if outside := self.outside[name]:
                text = (
                    f"{self._some(outside)} have {name!r} outside the training range, {_range(spread)}. "
                    "Check its units and missing codes."
                )
                found.append(Finding("caution", "outside_range", text))
            if (blank := self.counts[name][-1]) and not spread.counts[-1]:
                text = f"{self._some(blank)} lack {name!r}, which was never missing in training."
                found.append(
                    Finding("caution", "newly_missing", f"{text} The model had no blanks to learn from.")
                )
        if shifted := [f"{name} ({index:.2f})" for name in self.profile if (index := self._shift(name))]:
            text = (
                f"This population has shifted from the training one. Stability index: {', '.join(shifted)}; "
                f"above {LARGE_SHIFT} is large."
            )
            advice = "Check the model with `recidia validate` once outcomes are known."
            found.append(
                Finding(
                    "caution",
                    "shifted_population",
                    f"{text} The figures here show what that did to the model.",
                )
                if in_validation
                else Finding("serious", "shifted_population", f"{text} {advice}")
            )
        return found

    def _some(self, rows: int) -> str:
        count = f"{rows:,}" if rows >= self.min_group else f"Fewer than {self.min_group}"
        return f"{count} of {self.rows:,} rows"

    def _shift(self, name: str) -> float:
        """The population stability index where it is both large and beyond chance, else 0."""
        table = np.array([self.profile[name].counts, self.counts[name]], dtype=float)
        # Rare cells have no exact counts, so they are pooled, and unseen levels with them.
        rare = table[0] < self.rare
        pooled = table[:, rare].sum(axis=1) + np.array([0, self.unseen[name].total()])
        table = np.column_stack([table[:, ~rare], pooled])
        table = table[:, table.sum(axis=0) > 0]
        if table.shape[1] < 2 or self.rows < 20:
            return 0.0
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        p_value = chdtrc(table.shape[1] - 1, ((table - expected) ** 2 / expected).sum())
        old, new = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
        index = float(((new - old) * np.log(new / old)).sum())
        return index if index > LARGE_SHIFT and p_value < _SIGNIFICANCE else 0.0


def _range(spread: Spread) -> str:
    return f"{spread.edges[0]:.10g} to {spread.edges[-1]:.10g}"
