"""How a study reads its columns: what a saved model needs to read a later file in the same way."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import asdict, evolve, field, frozen

from recidia.arrays import Array
from recidia.cohort.conditions import Name, columns_named, comparisons, parse
from recidia.cohort.settings import Features, Options, Outcome
from recidia.errors import RecidiaError, cause_of
from recidia.io.column import TRUTH, Column
from recidia.io.reading import read_parts
from recidia.io.table import Table
from recidia.levels import UNKNOWN, level_key

if TYPE_CHECKING:
    from recidia.cohort.dataset import Dataset

CHUNK_ROWS = 100_000


@frozen(eq=False)
class Schema:
    """A study's settings, and what its data taught: `levels` of categorical columns, and value `labels`."""

    outcome: Outcome
    features: Features
    options: Options
    levels: Mapping[str, list[Any]] = field(factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(factory=dict)

    @property
    def id(self) -> str | None:
        return None if self.options.id is None else str(self.options.id)

    def names_id(self, condition: str) -> bool:
        return self.id in columns_named(parse(condition))

    def to_state(self) -> dict[str, Any]:
        """JSON-able. A condition that names the id is left out, since it may list people."""
        where = [text for text in self.options.where if not self.names_id(text)]
        return asdict(evolve(self, options=evolve(self.options, where=where)))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Schema":
        try:
            settings = Outcome(**state["outcome"]), Features(**state["features"]), Options(**state["options"])
            return cls(*settings, dict(state["levels"]), dict(state["labels"]))
        except (KeyError, TypeError, ValueError) as error:
            raise RecidiaError(
                f"The saved description of the data is damaged ({cause_of(error)})."
            ) from error

    def read_chunks(self, path: str | PathLike[str], names: Iterable[str]) -> Iterator[pd.DataFrame]:
        """Raw frames in file order, with these columns and, if the file has it, the id as text."""
        names = list(names)
        for table in read_parts(path, [*names, *filter(None, [self.id])], self.options, CHUNK_ROWS):
            yield table.part(names, self.id)

    def prepare(self, frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
        """These columns, typed as in training. No row is dropped, and unseen nominal levels come last."""
        table = Table.of(frame, self.options.decimal)
        columns = {name: self.typed(self.cleaned(table, name)[0]) for name in names}
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def dataset(self, source: pd.DataFrame | str | PathLike[str]) -> "Dataset":
        """The same cohort and outcome, in a later file."""
        from recidia.cohort.dataset import Dataset

        return Dataset.from_schema(self, source)

    def cleaned(self, table: Table, name: str) -> tuple[Column, dict[str, Array]]:
        """A column after `missing` and `recode`, and the rows that each of them changed."""
        column = table.column(name, self._spared.get(name, ()), self.labels.get(name), self.options.day_first)
        changed = {}
        if (codes := self.missing_codes(name)) and (rows := self.find(column, codes) & ~column.blank).any():
            column, changed["missing"] = column.replace([(rows, "")]), rows
        if recode := self.options.recode.get(name):
            changes = [(self.find(column, [old]), new) for old, new in recode.items()]
            gone = set(map(column.key, recode))
            labels = {code: label for code, label in column.labels.items() if level_key(label) not in gone}
            column = evolve(column.replace(changes), labels=labels)
            changed["recode"] = np.any([rows for rows, _ in changes], axis=0)
        return column, changed

    def find(self, column: Column, values: Sequence[Any]) -> Array:
        """The rows that `missing` or `recode` means. Among levels, `$5` is not 5."""
        is_amount = column.name in (*self.features.numeric, self.outcome.time, self.outcome.follow_up)
        return column.equals(values) if is_amount else column.holds(values)

    def missing_codes(self, name: str) -> tuple[Any, ...]:
        missing = self.options.missing
        if isinstance(missing, dict):
            return tuple(missing.get(name, ()))
        return () if name in (self.id, *self.outcome.columns, *self.only_compared) else tuple(missing)

    def typed(self, column: Column) -> Any:
        """Floats, or a Categorical that begins with the known levels."""
        name = column.name
        if name in self.features.numeric:
            return column.numbers("If they are levels, list the column under `ordinal` or `nominal`.")
        if name in self.scales:
            codes = column.positions(self.scales[name])
            column.refuse(
                codes == UNKNOWN,
                "has values that are not on its scale:",
                f"Its levels are {list(self.scales[name])}. Add these to them, or list them in `missing` or `recode`.",
            )
            return pd.Categorical.from_codes(codes, self.scales[name], ordered=True)
        if name not in self.levels and name not in self.features.nominal and not _is_worded(column):
            return column.numbers()
        known = self.levels.get(name, [])
        keys = set(map(column.key, known))
        levels = [*known, *(level for level in column.levels() if level_key(level) not in keys)]
        return pd.Categorical.from_codes(column.positions(levels), levels)

    @cached_property
    def scales(self) -> dict[str, list[Any]]:
        """The levels of each ordinal feature."""
        return {
            name: list(levels or self.levels.get(name, ())) for name, levels in self.features.ordered.items()
        }

    @cached_property
    def only_compared(self) -> set[str]:
        """Columns that only a comparison in `where` uses. In them, a code that features use may be a value."""
        tests = [test for text in self.options.where for test in comparisons(parse(text))]
        compared = {name for test in tests for name in columns_named(test)}
        tested_for_missing = {test.column for test in tests if test.operator == "missing"}
        return compared - tested_for_missing - {*self.features.names, *self.options.group_columns}

    @cached_property
    def _spared(self) -> dict[str, set[str]]:
        """By column, the values that the study names. Such an `NA` is a level."""
        outcome, options = self.outcome, self.options
        named = [
            *self.scales.items(),
            *self.levels.items(),
            *((name, [level]) for name, level in options.reference.items()),
            *options.recode.items(),
            *((name, outcome.positive + outcome.negative + outcome.competing) for name in outcome.flags),
        ]
        for text in options.where:
            for test in comparisons(parse(text)):
                if not isinstance(test.value, Name):
                    named.append((test.column, test.value if test.operator == "in" else [test.value]))
        spared: dict[str, set[str]] = {}
        for name, values in named:
            spared.setdefault(name, set()).update(map(level_key, values))
        return spared


def _is_worded(column: Column) -> bool:
    """Whether a column of no declared type holds words, or only codes that stand for words."""
    if not column.is_numeric():
        return True
    if not column.labels or column.labels == TRUTH:
        return False
    only_codes = (column.holds(column.labels) | column.blank).all()
    return bool(only_codes) and any(code != level_key(label) for code, label in column.labels.items())
