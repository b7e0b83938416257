"""The outcome, as the first qualifying record after each row's start."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from attrs import evolve, frozen

from recidia.arrays import Array, Level
from recidia.cohort.followed import Outcomes
from recidia.cohort.records.table import RecordTable
from recidia.cohort.records.timeline import Seen, Timeline
from recidia.observed import Observed

LAG_SHARE = 0.95  # of the records are in the table once the default `wait` has passed
_NEVER = 10**6  # a day that stands for a blank `end`


@frozen(eq=False)
class Qualifying:
    """The records of a table that meet some conditions. `known` has a day for each record of the table."""

    timeline: Timeline
    known: Array | None

    @classmethod
    def of(cls, table: RecordTable, conditions: Sequence[str]) -> "Qualifying":
        return cls(table.by_date.only(table.meeting(conditions)), table.known)

    def first_after(self, person: Array, start: Array, until: Array, known_by: Array) -> Array:
        """The day of each row's first record in (`start`, `until`] that was known in time, or NaN."""
        timeline, known = self.timeline, self.known
        low, high = timeline.after(person, start), timeline.after(person, until)
        return timeline.days(timeline.search(low, high, known_by, None if known is None else Seen(known)))

    def pending(self, person: Array, start: Array) -> Array:
        """Which rows have a record from before their start that became known only after it."""
        timeline, known = self.timeline, self.known
        if known is None or not len(timeline):
            return np.zeros(len(person), dtype=bool)
        # The latest day on which any of a person's records so far became known.
        whose = timeline.keys // timeline.span * 2.0 * _NEVER
        latest = np.fmax.accumulate(whose + np.nan_to_num(known[timeline.records], nan=-_NEVER / 2)) - whose
        low, high = timeline.after(person, -np.inf), timeline.after(person, start)
        return np.asarray((low < high) & (latest[high - 1] > start))

    def usual_wait(self) -> int:
        """The days within which 95% of the records become known.

        A recent record can only be in the table if its lag was short. Lynden-Bell's estimator for
        right-truncated data allows for that, by judging each lag among the records old enough to show it.
        """
        if self.known is None:
            return 0
        known, date = self.known[self.timeline.records], self.timeline.days(np.arange(len(self.timeline)))
        date, known = date[~np.isnan(known)], known[~np.isnan(known)]
        if not len(known):
            return 0
        lag, age = (known - date).astype(np.int64), (known.max() - date).astype(np.int64)
        lags = np.bincount(lag)
        too_young = np.cumsum(np.bincount(age + 1, minlength=len(lags)))[: len(lags)]
        stays = 1 - lags / np.maximum(np.cumsum(lags) - too_young, 1)
        known_within = np.append(np.cumprod(stays[:0:-1])[::-1], 1)
        return int(np.argmax(known_within >= LAG_SHARE - 1e-9))


@frozen(eq=False)
class Custody:
    """Spells, with overlapping ones merged. A spell holds the days after its date, up to and including its end."""

    timeline: Timeline
    ends: Array
    days_before: Array  # in all earlier spells of the timeline

    @classmethod
    def of(cls, table: RecordTable) -> "Custody":
        spells = table.by_date
        begins = spells.days(np.arange(len(spells)))
        whose = spells.keys // spells.span * 4.0 * _NEVER
        ends = np.nan_to_num(np.asarray(table.end)[spells.records].astype(float), nan=_NEVER)
        reach = np.maximum.accumulate(whose + ends)
        is_new = whose + begins > np.append(-np.inf, reach[:-1])
        ends = (reach - whose)[np.roll(is_new, -1)]
        merged = Timeline(spells.keys[is_new], spells.records[is_new], spells.origin, spells.span)
        return cls(merged, ends, np.append(0, np.cumsum(ends - begins[is_new])))

    def days_inside(self, person: Array, start: Array, day: Array) -> Array:
        """The days of (`start`, `day`] that were spent in custody."""
        return np.asarray(self._so_far(person, day) - self._so_far(person, start))

    def holds(self, person: Array, day: Array) -> Array:
        return self.days_inside(person, day - 1, day) > 0

    def day_after(self, person: Array, start: Array, at_liberty: Array) -> Array:
        """The day by which each row has had this many days at liberty."""
        day, rows = start + at_liberty, np.arange(len(start))
        while len(rows):
            free = day[rows] - start[rows] - self.days_inside(person[rows], start[rows], day[rows])
            short = at_liberty[rows] - free
            rows, short = rows[short > 0], short[short > 0]
            day[rows] += self._left_to_serve(person[rows], day[rows]) + short
            rows = rows[day[rows] < _NEVER]
        return np.where(day < _NEVER, day, np.nan)

    def _so_far(self, person: Array, day: Array) -> Array:
        return np.asarray(
            self.days_before[self.timeline.after(person, day)] - self._left_to_serve(person, day)
        )

    def _left_to_serve(self, person: Array, day: Array) -> Array:
        low, high = self.timeline.after(person, -np.inf), self.timeline.after(person, day)
        last = self.timeline.search(low, high, day, None, last=True)
        return np.asarray(np.maximum(np.append(self.ends, -np.inf)[last] - day, 0))


@frozen(eq=False)
class LibertyClock:
    """The custody of the people of the data, whose code for each row is `person`."""

    custody: Custody
    person: Array

    def at_liberty(self, rows: Array, start: Array, span: Array) -> Array:
        """How many of the `span` days after `start` each row spent at liberty."""
        counted = np.where(np.isfinite(span), np.maximum(span, 0), 0)
        return np.asarray(span - self.custody.days_inside(self.person[rows], start, start + counted))


@frozen(eq=False)
class Endings:
    """The records that end follow-up, by the name of their cause, with the event first.

    `person`, and the day on which their records were `extracted`, have an entry for each row of the data.
    """

    causes: Mapping[Level, Qualifying]
    person: Array
    extracted: Array
    wait: int
    clock: LibertyClock | None

    def follow(self, rows: Array, start: Array, as_of: float = np.inf) -> tuple[Array, Array, Array]:
        """The cause, day and time at risk at which each follow-up ends, by the records known on the day `as_of`."""
        known_by = np.minimum(self.extracted[rows], as_of)
        until = np.maximum(known_by - self.wait, start)
        cause, day = np.zeros(len(rows), dtype=np.int8), until.copy()
        for code, ending in enumerate(self.causes.values(), 1):
            first = ending.first_after(self.person[rows], start, until, known_by)
            sooner = (first < day) | ((first == day) & (cause == 0))  # on one day, the first listed counts
            cause[sooner], day[sooner] = code, first[sooner]
        time = day - start
        return cause, day, time if self.clock is None else self.clock.at_liberty(rows, start, time)

    def observed_on(self, day: float, outcomes: Outcomes) -> Observed:
        """These rows' outcome, had the records been extracted on that day."""
        assert outcomes.start is not None
        cause, _, time = self.follow(outcomes.rows, outcomes.start, day)
        codes = {name: code for code, name in outcomes.causes.items()}
        # A cause that the cohort never has is not one of its models' causes, so it censors.
        ended = Observed.of_causes(np.array([0, *(codes.get(name, 0) for name in self.causes)])[cause], time)
        return evolve(outcomes.observed, event=ended.event, cause=ended.cause, time=time)

    def content(self) -> Iterator[bytes]:
        """Whose each record is, its date and when it became known, for a hash."""
        for ending in self.causes.values():
            yield ending.timeline.keys.tobytes()
            yield b"" if ending.known is None else ending.known[ending.timeline.records].tobytes()
