"""Counts, sums, dates and latest values, from the records that a person had on a given day."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from attrs import define, evolve, field

from recidia.arrays import Array
from recidia.cohort.definitions import Derived
from recidia.cohort.records.blocks import in_blocks
from recidia.cohort.records.table import RecordTable
from recidia.cohort.records.timeline import NOBODY, Seen, Timeline
from recidia.io.column import Column
from recidia.levels import level_key

_COARSE, _FINE = 1e4, 1e15  # units in one. Money needs only the first
_LARGEST = 1e11


@define(eq=False)
class History:
    """One table as it stood for each `person` on each `day`. People are in rising order."""

    table: RecordTable
    person: Array
    day: Array
    _timelines: dict[tuple[str, ...], tuple[Timeline, Seen | None]] = field(init=False, factory=dict)
    _edges: dict[tuple[tuple[str, ...], float], Array] = field(init=False, factory=dict)
    _begun: dict[tuple[str, ...], tuple[Timeline, Array, Array]] = field(init=False, factory=dict)

    def count(self, derived: Derived) -> Array:
        total = np.zeros(len(self.day))
        for sign, _, low, high in self._slices(derived):
            total += sign * (high - low)
        return total

    def sum(self, derived: Derived) -> Array:
        """Blanks add nothing. Running totals are whole numbers of small units, so other records affect no rounding."""
        column = self.table.column(str(derived.column))
        values = column.numbers()
        if blanks := int(np.count_nonzero(column.blank)):
            self.table.count("Blank amounts, which add nothing", blanks, column.name)
            values = np.where(column.blank, 0, values)
        if max(values.max(initial=0), -values.min(initial=0)) > _LARGEST:
            column.refuse(
                abs(values) > _LARGEST, "has amounts too large to add up:", "List any code in `missing`."
            )
        has_rest = in_blocks(lambda block: _in_units(values[block], _FINE) != 0, len(values), bool).any()
        totals = dict.fromkeys([_COARSE, _FINE] if has_rest else [_COARSE], np.zeros(len(self.day), np.int64))
        for sign, timeline, low, high in self._slices(derived):
            for units in totals if len(timeline) else ():
                running = _running_total(values, timeline.records, units)
                totals[units] = totals[units] + sign * (running[high] - running[low])
        return np.asarray(sum(total / units for units, total in totals.items()))

    def date(self, derived: Derived) -> Array:
        """The day of the first or the last record."""
        timeline, seen, low, high = self._window(derived)
        return timeline.days(timeline.search(low, high, self.day, seen, last=derived.last is not None))

    def latest(self, derived: Derived) -> Array:
        """The latest record's position in the table. On the same day, the highest value is the latest."""
        timeline, seen, low, high = self._window(derived)
        found = timeline.search(low, high, self.day, seen, last=True)
        rows = np.flatnonzero(found > low)
        rows = rows[timeline.keys[found[rows]] == timeline.keys[found[rows] - 1]]
        records = timeline.records[found] if len(timeline) else found
        if len(rows):
            records[rows] = self._highest(timeline, found[rows], self.day[rows], seen, str(derived.column))
        return np.where(found == NOBODY, NOBODY, records)

    def _highest(self, timeline: Timeline, found: Array, day: Array, seen: Seen | None, name: str) -> Array:
        """Of the records that share a person and date with each one found, the highest that counts on `day`."""
        keys = np.sort(timeline.keys[found])
        keys = keys[np.diff(keys, prepend=NOBODY) > 0]
        low, high = (timeline.keys.searchsorted(keys, side) for side in ("left", "right"))
        ends, group = np.cumsum(high - low), np.repeat(np.arange(len(keys)), high - low)
        records = timeline.records[(high - ends)[group] + np.arange(len(group))]
        if self.table.end is not None and self.table.is_end(name):
            ranks = np.unique(self.table.end[records], return_inverse=True)[1]  # an open spell's NaN is last
        else:
            ranks = _ranks(self.table.column(name, records=records))
        ranked = Timeline.of(group, ranks.astype(float))
        ranked = evolve(ranked, records=records[ranked.records])
        own = keys.searchsorted(timeline.keys[found])
        return np.asarray(
            ranked.records[ranked.search((ends - high + low)[own], ends[own], day, seen, last=True)]
        )

    def _window(self, derived: Derived) -> tuple[Timeline, Seen | None, Array, Array]:
        """The records that ever meet the conditions, and for each row, the slice that is dated in its window."""
        if derived.where not in self._timelines:
            chosen, seen = self.table.counted(derived.where)
            self._timelines[derived.where] = self.table.by_date.only(chosen), seen
        timeline, seen = self._timelines[derived.where]
        edges = [(derived.where, days) for days in (derived.within or np.inf, 0)]
        for edge in (edge for edge in edges if edge not in self._edges):
            self._edges[edge] = timeline.after(self.person, self.day - edge[1])
        return timeline, seen, self._edges[edges[0]], self._edges[edges[1]]

    def _slices(self, derived: Derived) -> Iterable[tuple[int, Timeline, Array, Array]]:
        """Slices whose records, added or taken away, are those that count for each row."""
        chosen, seen = self.table.counted(derived.where)
        if seen is None:
            timeline, _, low, high = self._window(derived)
            yield 1, timeline, low, high
            return
        records = slice(None) if chosen is None else np.flatnonzero(chosen)
        since, until = seen.since[records], None if seen.until is None else seen.until[records]
        if derived.where not in self._begun:
            self._begun[derived.where] = self._so_far(records, since)
        yield 1, *self._begun[derived.where]
        if derived.within is not None:
            until = np.fmin(self.table.date[records] + derived.within, np.nan if until is None else until)
        if until is not None:
            yield -1, *self._so_far(records, np.maximum(since, until))

    def _so_far(self, records: Array | slice, days: Array) -> tuple[Timeline, Array, Array]:
        """Some records in the order of these days, and for each row, the slice whose day has come."""
        timeline = Timeline.of(self.table.person[records], days)
        if not isinstance(records, slice):
            timeline = evolve(timeline, records=records[timeline.records])
        return timeline, timeline.after(self.person, -np.inf), timeline.after(self.person, self.day)


def _in_units(values: Array, units: float) -> Array:
    """The values in coarse units, or what that leaves over in fine ones."""
    coarse = np.rint(values * _COARSE)
    return np.asarray(coarse if units == _COARSE else np.rint((values - coarse / _COARSE) * _FINE))


def _running_total(values: Array, records: Array, units: float) -> Array:
    """Up to each position. It may overflow, which leaves differences right."""
    shifted = np.append(records[:1], records)  # what stands first cancels out
    running = in_blocks(lambda block: _in_units(values.take(shifted[block]), units), len(shifted), np.int64)
    return running.cumsum(out=running)


def _ranks(column: Column) -> Array:
    """Whole numbers that put blanks first, then numbers and dates by size, then words by the alphabet."""
    numbers = column.loose_dates() if column.is_dates() else column.loose_numbers()
    words = np.array([level_key(word) for word in column.words.to_pylist()], dtype=str)
    ranks = np.append(np.unique(words, return_inverse=True)[1] + len(numbers), -1)[column.codes]
    is_number = ~np.isnan(numbers)
    ranks[is_number] = np.unique(numbers[is_number], return_inverse=True)[1]
    return np.asarray(ranks)


def whole_years(earlier: Array, later: Array) -> Array:
    """As an age is counted: someone born on 29 February turns a year older on 1 March."""
    return np.asarray(np.floor((_yyyymmdd(later) - _yyyymmdd(earlier)) / 10_000))


def _yyyymmdd(days: Array) -> Array:
    first, last = np.fmin.reduce(days, initial=0), np.fmax.reduce(days, initial=0)
    dates = pd.DatetimeIndex(np.arange(first, last + 1).astype("datetime64[D]"))
    calendar = np.append(dates.year * 10_000 + dates.month * 100 + dates.day, np.nan)
    return np.asarray(calendar[np.fmin(days - first, len(dates)).astype(np.intp)])
