"""The one exit. Every table and sentence passes here, and leaves describing no fewer than `min_group` people."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.arrays import Array
from recidia.audit.rare_levels import RareLevels
from recidia.cohort.dataset import Dataset
from recidia.evaluation.candidates import Candidate
from recidia.exhibits import Exhibit, Item

# The columns that usually tell one breakdown of the cohort from another.
_USUAL_KEYS = ("candidate", "column", "feature", "horizon", "metric", "panel")


class Exit:
    def __init__(self, data: Dataset, min_group: int, candidates: Iterable[Candidate] = ()) -> None:
        self._data, self._min_group, self._candidates = data, min_group, candidates

    @cached_property
    def _rare(self) -> RareLevels:
        """Among the features, and any other column that a candidate asks for, such as its strata."""
        X = self._data.X
        for candidate in self._candidates:
            with suppress(Exception, SystemExit):  # a candidate may have failed on these very columns
                if others := [name for name in candidate.columns() if name not in X]:
                    X = X.join(self._data.columns(others))
        return RareLevels(X, self._data.persons, self._min_group)

    def __call__(self, item: Item) -> Item:
        return self.exhibit(item) if isinstance(item, Exhibit) else evolve(item, text=self.text(item.text))

    def text(self, text: str) -> str:
        return self._rare.unnamed(text) if self._min_group > 1 else text

    def exhibit(self, exhibit: Exhibit) -> Exhibit:
        frame = pd.DataFrame(exhibit.frame)
        frame = frame.reset_index(drop=all(name is None or name in frame for name in frame.index.names))
        kept = np.ones(len(frame), bool)
        if exhibit.people is not None:
            counts = frame[exhibit.people] if isinstance(exhibit.people, str) else exhibit.people
            people = pd.Series(counts).to_numpy(float, na_value=0)
            if exhibit.steps is not None:
                kept = self._joined_steps(frame, exhibit.within or (), people, np.asarray(exhibit.steps))
            shown = self._shown(frame, exhibit, people)
            for rate in exhibit.rates:
                frame[rate] = frame[rate].where(shown)
        if self._min_group == 1:
            return evolve(exhibit, frame=frame, people=None, steps=None)
        rare, caption = self._rare.rows_about(frame), self.text(exhibit.caption)
        if rare.any():
            caption += f" Rows that rest on a value held by fewer than {self._min_group} people are left out."
        frame = self._unnamed(frame[kept & ~rare].reset_index(drop=True))
        return evolve(
            exhibit, frame=frame, caption=caption, alt=self.text(exhibit.alt), people=None, steps=None
        )

    def _shown(self, frame: pd.DataFrame, exhibit: Exhibit, people: Array) -> Array:
        """A blank part would follow from its total, so the blank parts together must hold enough people."""
        shown, declared = people >= self._min_group, exhibit.within is not None
        if shown.all() or exhibit.steps is not None or not (declared or isinstance(exhibit.people, str)):
            return shown
        keys = [key for key in _USUAL_KEYS if key in frame] if exhibit.within is None else exhibit.within
        for rows in _agreeing(frame, keys):
            hidden = people[rows][~shown[rows]].sum()
            if 0 < hidden < self._min_group and (declared or people[rows].sum() in self._totals):
                shown[rows[np.where(shown[rows], people[rows], np.inf).argmin()]] = False
        return shown

    @cached_property
    def _totals(self) -> set[int]:
        """The cohort's size, in each way in which a table may count it."""
        observed, persons = self._data.observed, self._data.persons
        known = [np.count_nonzero((observed.status > 0) | (observed.times >= h)) for h in self._data.horizons]
        return {len(observed), len(observed if persons is None else pd.unique(persons)), *map(int, known)}

    def _joined_steps(self, frame: pd.DataFrame, keys: Sequence[str], people: Array, steps: Array) -> Array:
        def apart(change: Array) -> bool:
            return bool(((change == 0) | (np.abs(change) >= self._min_group)).all())

        kept, counts = people >= self._min_group, np.column_stack([steps, people])
        for curve in _agreeing(frame, keys):
            rows, last = curve[kept[curve]], np.array([0, people[curve[0]]])
            for row in rows:
                # The last step takes in what is left, and a level stretch would date the event that ends it.
                level = self._min_group > 1 and steps[row] == last[0] and rows[0] < row < rows[-1]
                kept[row] = not level and apart(counts[row] - last) and apart(counts[rows[-1]] - counts[row])
                last = counts[row] if kept[row] else last
        return kept

    def _unnamed(self, frame: pd.DataFrame) -> pd.DataFrame:
        def cell(value: object) -> object:
            return self._rare.unnamed_terms(value) if isinstance(value, str) and "=" in value else value

        for position, (_, values) in enumerate(frame.items()):
            if values.dtype.kind == "O" and any(cell(text) != text for text in set(map(str, values))):
                frame.isetitem(position, values.map(cell).array)
        return frame


def _agreeing(frame: pd.DataFrame, keys: Sequence[str]) -> Iterator[Array]:
    """The positions of the rows that agree in `keys`."""
    codes = frame.groupby(list(keys), dropna=False, observed=True).ngroup() if keys else np.zeros(len(frame))
    return (np.flatnonzero(codes == code) for code in np.unique(codes))
