"""How a study reads its columns: what a saved model needs to read a later file in the same way."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from attrs import asdict, evolve, field, frozen

from recidia.arrays import Array, Level
from recidia.cohort.conditions import Name, columns_named, comparisons, parse
from recidia.cohort.definitions import Definitions
from recidia.cohort.selection import Selector
from recidia.cohort.settings import Features, Options, Outcome
from recidia.errors import RecidiaError, RecidiaWarning, cause_of
from recidia.io.column import TRUTH, Column, Span, as_number, is_within
from recidia.io.layout import FOOTER
from recidia.io.reading import FileOptions, read_parts
from recidia.io.table import Table, codes_are_arbitrary
from recidia.levels import UNKNOWN, level_key

CHUNK_ROWS = 100_000


@frozen(eq=False)
class Schema:
    """A study's settings, and what its data taught about each column."""

    outcome: Outcome
    features: Features
    options: Options
    levels: Mapping[str, list[Level]] = field(factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(factory=dict)  # value labels, by code
    declared_missing: Mapping[str, Sequence[Span]] = field(factory=dict)
    magnitudes: Mapping[str, int] = field(factory=dict)  # the usual power of ten, which settles 1,250
    definitions: Definitions = field(factory=Definitions)
    later_file: FileOptions = field(factory=FileOptions)  # never saved

    @property
    def id(self) -> str | None:
        return None if self.options.id is None else str(self.options.id)

    def names_id(self, condition: str) -> bool:
        return self.id in columns_named(parse(condition))

    def to_state(self) -> dict[str, Any]:
        """JSON-able. A condition that names the id is left out, since it may list people."""
        where = [text for text in self.options.where if not self.names_id(text)]
        state = asdict(evolve(self, options=evolve(self.options, where=where)))
        del state["later_file"]
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Schema":
        try:
            settings = Outcome(**state["outcome"]), Features(**state["features"]), Options(**state["options"])
            return cls(
                *settings,
                levels=dict(state["levels"]),
                labels=dict(state["labels"]),
                declared_missing=dict(state.get("declared_missing", {})),
                magnitudes=dict(state.get("magnitudes", {})),
                definitions=Definitions(**state.get("definitions", {})),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise RecidiaError(
                f"The saved description of the data is damaged ({cause_of(error)})."
            ) from error

    def for_file(
        self, sheet: str | None = None, table: str | None = None, encoding: str | None = None
    ) -> "Schema":
        """The schema for a later file that does not show these for itself."""
        return evolve(self, later_file=FileOptions(sheet=sheet, table=table, encoding=encoding))

    def file_options(self, is_later: bool) -> FileOptions:
        """The study's sheet, table and encoding describe its own file, and are not forced on a later one."""
        options = self.options
        own = FileOptions(
            encoding=options.encoding, sheet=options.sheet, table=options.table, decimal=options.decimal
        )
        return evolve(self.later_file, decimal=own.decimal, earlier=own) if is_later else own

    def read_chunks(
        self, path: str | PathLike[str], names: Iterable[str], optional: Iterable[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """A later file's records in order, with these columns and, if it has them, the id and the `optional` ones."""
        names, optional, skipped = list(names), list(optional), 0
        wanted = [*names, *optional, *filter(None, [self.id])]
        for table in read_parts(path, wanted, self.file_options(is_later=True), CHUNK_ROWS):
            skipped += table.codebook.skipped.get(FOOTER, 0)
            yield table.part([*names, *(name for name in optional if name in table)], self.id)
        if skipped:
            text = f"Skipped {skipped:,} of the rows in {Path(path).name} as {FOOTER}."
            warnings.warn(text, RecidiaWarning, stacklevel=2)

    def prepare(self, frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
        """These columns, typed as in training. No row is dropped, and unseen nominal levels come last."""
        table = Table.of(frame, self.options.decimal)
        columns = {name: self.typed(self.cleaned(table, name)[0]) for name in names}
        return pd.DataFrame(columns, index=frame.index, copy=False)

    @property
    def where_columns(self) -> list[str]:
        return list(dict.fromkeys(name for text in self.options.where for name in columns_named(parse(text))))

    def unmet(self, frame: pd.DataFrame) -> dict[str, Array]:
        """The rows that fail each condition of `where`, of those that the frame's columns can answer."""
        table, failing = Table.of(frame, self.options.decimal), {}
        selector = Selector(lambda name: self.cleaned(table, name)[0], self.scales, strict=False)
        rows = np.arange(len(table))  # as in training, a row that fails one condition is not read by the next
        for text in self.options.where:
            with suppress(RecidiaError):
                meets = selector.select(text, rows)
                failing[text] = np.isin(np.arange(len(table)), rows[~meets])
                rows = rows[meets]
        return failing

    def cleaned(self, table: Table, name: str) -> tuple[Column, dict[str, Array]]:
        """A column after `missing` and `recode`, and the rows that each of them changed."""
        column, changed = self._as_declared(table, name), {}
        is_flag = name in self.outcome.flags
        if (codes := self.missing_codes(name)) and (rows := self.find(column, codes) & ~column.blank).any():
            # Among times and dates a code stands for "never", as a blank does. In a flag it means unknown.
            is_unknown = is_flag and name != self.outcome.time and not column.is_dates()
            column = column.with_unknown(rows) if is_unknown else column.replace([(rows, "")])
            changed["missing"] = rows
        column = column if is_flag else evolve(column, unknown=None)
        if recode := self.options.recode.get(name):
            changes = [(self.find(column, [old]), new) for old, new in recode.items()]
            gone = set(map(column.key, recode))
            labels = {
                c: label for c, label in column.labels.items() if gone.isdisjoint([c, level_key(label)])
            }
            column = evolve(column.replace(changes), labels=labels)
            changed["recode"] = np.any([rows for rows, _ in changes], axis=0)
        return column, changed

    def _as_declared(self, table: Table, name: str) -> Column:
        """A column with the labels and missing codes of its file, and else those of the study's file."""
        own, saved, spared = table.labels(name), self.labels.get(name, {}), self._spared.get(name, set())
        spans = list(table.declared_missing(name))
        earlier = self.declared_missing.get(name, ())
        if not any(is_within(as_number(code), earlier) and not is_within(own[code], earlier) for code in own):
            spans += earlier  # unless this file gives those codes another meaning
        if name in self.outcome.flags:  # the outcome may say what such a code means
            spans = [span for span in spans if not spared.issuperset(map(level_key, span))]
        # Codes that meant nothing in the study's file mean nothing in another.
        labels = {} if codes_are_arbitrary(saved) else saved
        column = table.column(name, spared, labels, self.options.day_first, spans)
        return evolve(column, magnitude=self.magnitudes.get(name))

    def find(self, column: Column, values: Sequence[Level]) -> Array:
        """The rows that `missing` or `recode` means. Among levels, `$5` is not 5."""
        is_amount = column.name in (*self.features.numeric, self.outcome.time, self.outcome.follow_up)
        return column.equals(values) if is_amount else column.holds(values)

    def missing_codes(self, name: str) -> tuple[Level, ...]:
        missing = self.options.missing
        if isinstance(missing, dict):
            return tuple(missing.get(name, ()))
        untouched = (self.id, *self.outcome.columns, *self.only_compared, *self.definitions.computed)
        return () if name in untouched else tuple(missing)

    def typed(self, column: Column) -> Array | pd.Categorical:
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
            return _categorical(codes, self.scales[name], ordered=True)
        if name not in self.levels and name not in self.features.nominal and not _is_worded(column):
            return column.numbers()
        known = self.levels.get(name, [])
        keys = set(map(column.key, known))
        levels = [*known, *(level for level in column.levels() if level_key(level) not in keys)]
        return _categorical(column.positions(levels), levels, ordered=False)

    @cached_property
    def scales(self) -> dict[str, list[Level]]:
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
            *(
                (name, outcome.positive + outcome.negative + outcome.competing_values)
                for name in outcome.flags
            ),
        ]
        for text in options.where:
            for test in comparisons(parse(text)):
                if not isinstance(test.value, Name):
                    named.append((test.column, test.value if isinstance(test.value, tuple) else [test.value]))
        spared: dict[str, set[str]] = {}
        for name, values in named:
            spared.setdefault(name, set()).update(map(level_key, values))
        return spared


def _categorical(codes: Array, levels: list[Level], ordered: bool) -> pd.Categorical:
    return pd.Categorical.from_codes(cast(Sequence[int], codes), pd.Index(levels), ordered)


def _is_worded(column: Column) -> bool:
    """Whether a column of no declared type holds words, or only codes that stand for words."""
    if not column.is_numeric():
        return True
    if not column.labels or column.labels == TRUTH:
        return False
    only_codes = (column.holds(column.labels) | column.blank).all()
    return bool(only_codes) and any(code != level_key(label) for code, label in column.labels.items())
