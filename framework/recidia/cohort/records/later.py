"""Derives a saved model's columns for the people whom it is to score."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recidia.arrays import Array
from recidia.cohort.definitions import Records, Rows, named_in
from recidia.cohort.records.case_records import CaseRecords, with_derived
from recidia.cohort.records.reading import read_records
from recidia.cohort.schema import Schema
from recidia.cohort.source import Log, Source
from recidia.exhibits import Finding
from recidia.io.table import Table


@frozen(eq=False)
class Histories:
    """The `derived` columns that a model needs, the `tables` to derive them from, and the data's `inputs`."""

    schema: Schema
    derived: list[str]
    tables: Mapping[str, tuple[Records, Table]]
    inputs: list[str]
    log: Log = field(factory=Log)

    @classmethod
    def open(
        cls, schema: Schema, names: Sequence[str], data: object, records: Mapping[str, Rows | Records] | None
    ) -> "Histories":
        """Read the tables behind the columns `names`, and behind the study's `where` if they are given."""
        located = schema.definitions.from_files(records)
        conditioned = [
            name
            for name in named_in(schema.options.where)
            if (behind := located.tables_for([name])) and set(behind) <= set(records or ())
            and not (located.dates_in_data([name]) or schema.outcome.has_landmarks)
        ]  # fmt: skip
        derived = located.needed([*names, *conditioned])
        needed = located.tables_for(derived)
        placing = [schema.id, schema.outcome.start] if needed else []
        if needed and schema.outcome.custody and schema.outcome.has_landmarks:
            needed.append(schema.outcome.custody)
        inputs = [*(name for name in names if name not in derived), *placing, *located.dates_in_data(derived)]
        schema = evolve(schema, definitions=evolve(schema.definitions, derived=derived))
        own_file = Path(data) if isinstance(data, str | PathLike) else None
        tables = read_records(schema, located, needed, own_file, is_later=True)
        return cls(schema, list(derived), tables, list(dict.fromkeys(filter(None, inputs))))

    @property
    def active(self) -> bool:
        return bool(self.derived)

    @property
    def findings(self) -> list[Finding]:
        return self.log.findings

    def add(self, raw: pd.DataFrame, after: Array | None = None) -> tuple[pd.DataFrame, Array]:
        """The rows with their derived columns, `after` that many days, and which rows can have no history."""
        if not self.derived:
            return raw, np.zeros(len(raw), dtype=bool)
        table, rows = Table.of(raw, self.schema.options.decimal), np.arange(len(raw))
        records = CaseRecords.join(Source(table, self.schema, is_later=True), self.tables, self.log)
        day = records.start
        if (
            after is not None and self.schema.outcome.has_landmarks
        ):  # other models know only the start's history
            day = records.day_at(rows, day, after)
        records.check_current(day)
        whole = with_derived(table, records.derive(self.derived, rows, day))
        return whole.part(whole.names, None), records.unplaced | np.isnan(day)
