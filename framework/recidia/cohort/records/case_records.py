"""The data's rows joined to their tables of records, from which columns are derived as of any day."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
from attrs import define, evolve, field

from recidia.arrays import Array
from recidia.cohort.definitions import Derived, Records
from recidia.cohort.records.follow_up import Custody, Endings, LibertyClock
from recidia.cohort.records.history import History, whole_years
from recidia.cohort.records.joins import check_join
from recidia.cohort.records.people import People, read_ids
from recidia.cohort.records.table import RecordTable, in_records
from recidia.cohort.records.timeline import NOBODY, Timeline
from recidia.cohort.source import Log, Source
from recidia.io.column import TRUTH
from recidia.io.table import Codebook, Table, name_key

_SAMPLE = 10_000


@define(eq=False)
class CaseRecords:
    """`person` and `start` have an entry for each row of the data, and are `NOBODY` and NaN where it is blank."""

    source: Source
    person: Array
    start: Array
    tables: dict[str, RecordTable] = field(factory=dict)
    clock: LibertyClock | None = None
    endings: Endings | None = None

    @classmethod
    def join(cls, source: Source, tables: Mapping[str, tuple[Records, Table]], log: Log) -> "CaseRecords":
        schema, size, derived = source.schema, len(source.table), source.schema.definitions.derived
        people = People.of(source.table, str(schema.id)) if tables else None
        is_dated = schema.outcome.start is not None and schema.outcome.start in source.table
        start = source.column(str(schema.outcome.start)).loose_dates() if is_dated else np.zeros(size)
        joined = cls(source, np.arange(size) if people is None else people.of_row, start)
        for name, (records, rows) in tables.items():
            assert people is not None
            table = joined.tables[name] = RecordTable(name, records, rows, log, strict=not source.is_later)
            with in_records(name):
                matched = people.match(read_ids(rows, str(records.id)))
                is_rare = name not in (schema.outcome.records, *(each.table for each in derived.values()))
                check_join(table, matched, people, schema.definitions.coverage.get(name), is_rare)
                table.read(matched)
        if schema.outcome.custody in joined.tables:
            joined.clock = LibertyClock(Custody.of(joined.tables[str(schema.outcome.custody)]), joined.person)
        return joined

    @property
    def unplaced(self) -> Array:
        """The rows that have no id or no start, and so no history."""
        return np.asarray((self.person == NOBODY) | np.isnan(self.start))

    def in_order(self, rows: Array) -> Array:
        """Positions among `rows` of those that can have a history, by person, as searches are quickest so."""
        return Timeline.of(self.person[rows], self.start[rows]).records.astype(np.intp)

    def coverage(self) -> dict[str, float]:
        """By table, the share of rows with a record by their start. A table of events alone is left out."""
        outcome, definitions = self.source.schema.outcome, self.source.schema.definitions
        rows = np.flatnonzero(~self.unplaced)
        rows = rows[:: len(rows) // _SAMPLE + 1]
        shares = {}
        for name, table in self.tables.items() if len(rows) else ():
            if name != outcome.records or name in definitions.tables_for(definitions.derived):
                before, by_start = (
                    table.by_date.after(self.person[rows], day) for day in (-np.inf, self.start[rows])
                )
                shares[name] = round(float(np.mean(by_start > before)), 2)
        return shares

    def check_current(self, day: Array) -> None:
        """For later data, notice tables that were left as they were."""
        definitions = self.source.schema.definitions
        for name in definitions.tables_for(definitions.derived):
            cost = "If it is out of date, recent history is missing: give a current table."
            self.tables[name].check_reaches(day, "these people's start", cost, "caution")

    def day_at(self, rows: Array, start: Array, elapsed: Array) -> Array:
        """The day on which each row's clock, which may stop in custody, shows `elapsed`."""
        day = start + elapsed
        if self.clock is not None:
            order = self.in_order(rows)
            order = order[elapsed[order] > 0]
            day[order] = self.clock.custody.day_after(self.person[rows[order]], start[order], elapsed[order])
        return np.asarray(day)

    def derive(self, names: Iterable[str], rows: Array, day: Array) -> Table:
        """These columns, and those that they rest on, for some rows as of a day for each."""
        order = self.in_order(rows)
        order = order[~np.isnan(day[order])]
        day = np.floor(day)
        asked = self.person[rows[order]], day[order]
        histories = {name: History(table, *asked) for name, table in self.tables.items()}
        columns = _Columns(self.source.table.frame.index[rows], order)
        for name, derived in self.source.schema.definitions.needed(names).items():
            if derived.table is None:
                earlier, later = (self._dates(date, columns, rows, day) for date in derived.dates)
                columns.values[name] = whole_years(earlier, later) if derived.years else later - earlier
                continue
            history = histories[derived.table]
            with in_records(derived.table):
                columns.add(name, derived, history)
        return columns.table()

    def _dates(self, name: str, columns: "_Columns", rows: Array, day: Array) -> Array:
        if name in columns.days:
            return columns.days[name]
        if name in columns.values:
            return columns.table([name]).column(name).dates()
        table, start = self.source.table, self.source.schema.outcome.start
        if start is not None and table.spelling(name) == table.spelling(start):
            return day
        return np.asarray(self.source.column(name).dates()[rows])


def with_derived(table: Table, derived: Table) -> Table:
    """The data with these columns, in place of any that have their names."""
    replaced = {table.spelling(name) for name in derived.names}
    columns = [
        *(each for each in table.frame.items() if name_key(each[0]) not in replaced),
        *derived.frame.items(),
    ]
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), table.frame.index, copy=False)
    frame.columns = pd.Index([name for name, _ in columns])  # set afterwards, since names may repeat
    labels = {**table.codebook.value_labels, **derived.codebook.value_labels}
    return Table(frame, evolve(table.codebook, value_labels=labels))


@define
class _Columns:
    """Gathers derived columns. `order` is the row that each entry of a history belongs to."""

    index: pd.Index
    order: Array
    values: "dict[str, Array | pd.api.extensions.ExtensionArray]" = field(factory=dict)
    days: dict[str, Array] = field(factory=dict)  # of the values that are dates
    labels: dict[str, Mapping[str, str]] = field(factory=dict)

    def add(self, name: str, derived: Derived, history: History) -> None:
        if derived.count or derived.sum:
            self.values[name] = self._spread(
                history.count(derived) if derived.count else history.sum(derived)
            )
        elif derived.latest is None:
            self.days[name] = self._spread(history.date(derived))
            self.values[name] = _as_dates(self.days[name])
        else:
            self._add_latest(name, str(derived.column), history, history.latest(derived))

    def _add_latest(self, name: str, column_name: str, history: History, records: Array) -> None:
        table, found = history.table, records != NOBODY
        written, column = table.table.raw(column_name), table.column(column_name, records=records[found])
        is_text = written.dtype.kind not in "biuf" and not column.labels
        is_dates = table.is_date(column_name) or (is_text and column.is_dates())
        # Numbers and dates are read by the rules of their own file, which may not be the data's.
        if is_dates or (is_text and column.is_numeric() and not column.holds(TRUTH.values()).any()):
            values = np.full(len(records), np.nan)
            values[found] = column.loose_dates() if is_dates else column.numbers()
            if table.is_end(column_name):
                values[values > history.day] = np.nan
            self.values[name] = _as_dates(self._spread(values)) if is_dates else self._spread(values)
            return
        rows, positions = self.order[found], np.full(len(self.index), NOBODY)
        positions[rows] = np.where(column.blank, NOBODY, records[found])
        self.values[name] = written.array.take(positions, allow_fill=True)
        self.labels[name] = table.table.labels(column_name)
        if is_text and (is_number := ~np.isnan(column.plain)).any():
            self.values[name] = cells = np.array(self.values[name], dtype=object)
            cells[rows[is_number]] = column.plain[is_number]

    def _spread(self, values: Array) -> Array:
        spread = np.full(len(self.index), np.nan)
        spread[self.order] = values
        return spread

    def table(self, names: Collection[str] | None = None) -> Table:
        frame = pd.DataFrame(
            {name: self.values[name] for name in names or self.values}, self.index, copy=False
        )
        return Table(frame, Codebook(value_labels=self.labels, from_file=False))


def _as_dates(days: Array) -> Array:
    return (days * 86_400).astype("datetime64[s]")
