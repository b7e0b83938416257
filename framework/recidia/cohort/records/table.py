"""One table of records: read, matched to the data's people, checked, and put in order."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from attrs import define, evolve, field

from recidia.arrays import Array, Level
from recidia.cohort.conditions import Name, comparisons, parse
from recidia.cohort.definitions import Records, named_in
from recidia.cohort.records.blocks import in_blocks
from recidia.cohort.records.people import Matched
from recidia.cohort.records.timeline import NOBODY, Seen, Timeline
from recidia.cohort.selection import Selector
from recidia.cohort.source import Log
from recidia.errors import RecidiaError
from recidia.exhibits import Finding
from recidia.io.column import Column, name_rows
from recidia.io.dates import are_placeholders
from recidia.io.table import Table
from recidia.levels import level_key

_MOST_FAULTY, _WORTH_A_CAUTION = 0.2, 0.01  # shares of a table
_EARLIEST, _LATEST = -25_000, 47_000  # 1901 and 2098, in days since 1970
_QUICK_TO_COMPARE = 50_000  # records
FEW = 20  # below this count, a share says little


@contextmanager
def in_records(name: str) -> Iterator[None]:
    """Say which table an error is about."""
    try:
        yield
    except RecidiaError as error:
        raise RecidiaError(f"In the records {name!r}: {error}") from error


@define(eq=False)
class RecordTable:
    """`person`, `date`, `known` and `end` have an entry for each record. Unusable records are `NOBODY`'s.

    With `strict`, a condition on a value that never occurs is taken for a typo.
    """

    name: str
    settings: Records
    table: Table
    log: Log
    strict: bool
    person: Array = field(init=False)
    date: Array = field(init=False)
    known: Array | None = field(init=False, default=None)
    end: Array | None = field(init=False, default=None)
    by_date: Timeline = field(init=False)
    _met: dict[tuple[str, bool], Array] = field(init=False, factory=dict)

    def read(self, matched: Matched) -> None:
        settings, self.person = self.settings, matched.person
        self._left_out("with no id", matched.blank, len(self.table), "Fill in their ids, or remove them.")

        self.date = self._dates(str(settings.date))
        self._leave_out("with no date", np.isnan(self.date), f"Fill in {settings.date!r}, or remove them.")
        if settings.end is not None:
            self.end = self._dates(settings.end)
            advice = f"Check that {settings.date!r} is the first day and {settings.end!r} the last."
            self._leave_out("that end before they begin", self.end < self.date, advice)
        if settings.known is not None:
            known = self._dates(settings.known)
            self._check_known(known)
            self.known = np.maximum(known, self.date)
        self.by_date = Timeline.of(self.person, self.date)
        self._settle_duplicates()

    def count(self, step: str, records: int, detail: str = "") -> None:
        detail = f"{self.name}: {detail}" if detail else self.name
        if (step, records, detail) not in self.log.steps:
            self.log.count(step, records, detail)

    def column(self, name: str, spared: Iterable[str] = (), records: Array | None = None) -> Column:
        """A column after `missing`, for all records or for some."""
        day_first = self.settings.day_first
        if records is None:
            column = self.table.column(name, set(spared), day_first=day_first)
        else:
            frame = self.table.raw(name).take(records).to_frame(self.table.spelling(name))
            column = evolve(self.table, frame=frame).column(name, day_first=day_first)
            if pc.any(pc.match_substring_regex(column.words, r"\d")).as_py():
                return self.column(name).take(records)  # other records may settle how to read these
        missing = self.settings.missing
        codes = missing.get(name, ()) if isinstance(missing, dict) else missing
        return column.replace([(column.equals(codes), "")]) if codes else column

    def check_reaches(self, days: Array, what: str, cost: str, level: Literal["serious", "caution"]) -> None:
        """Notice a table that falls silent long before the days that it should cover."""
        recorded = self.date if self.known is None else self.known
        if len(recorded) <= FEW or np.isnan(days).all():
            return
        sample = recorded[:: len(recorded) // 10_000 + 1]
        span = np.fmax.reduce(sample) - np.fmin.reduce(sample)
        since = np.nanquantile(days, 0.9) - np.fmax(90, FEW * span / len(recorded))
        is_later = recorded > since
        if np.count_nonzero(is_later) <= min(3, len(recorded) // 500):  # a few dates may be mistyped
            month = np.fmax.reduce(recorded[~is_later]).astype("datetime64[D]").astype("datetime64[M]")
            text = f"The table {self.name!r} stops in {month}, well before {what}. {cost}"
            self.log.findings.append(Finding(level, "records_end_early", text))

    def meeting(self, conditions: Iterable[str], still_open: bool = False) -> Array | None:
        """Which records meet all the conditions, or would if their `end` were blank. None is all of them."""
        met = None
        for text in conditions:
            if (text, still_open) not in self._met:
                self._met[text, still_open] = self._select(text, still_open)
            met = self._met[text, still_open] if met is None else met & self._met[text, still_open]
        return met

    def counted(self, conditions: tuple[str, ...]) -> tuple[Array | None, Seen | None]:
        """Which records ever meet the conditions, and when they do, if not simply from their date on."""
        once_ended = self.meeting(conditions)
        if self.end is None or once_ended is None or not any(map(self.is_end, named_in(conditions))):
            return once_ended, None if self.known is None else Seen(self.known)
        # Until a spell ends, its end is blank, so it may meet the conditions only before then, or only after.
        while_open = np.asarray(self.meeting(conditions, still_open=True))
        begun = self.date if self.known is None else self.known
        ended = np.maximum(begun, self.end)
        seen = Seen(np.where(while_open, begun, ended), np.where(once_ended, np.nan, ended))
        return while_open | once_ended, seen

    def is_end(self, name: str) -> bool:
        end = self.settings.end
        return end is not None and self.table.spelling(name) == self.table.spelling(end)

    def _select(self, condition: str, still_open: bool) -> Array:
        named: list[Level] = []
        for test in comparisons(parse(condition)):
            if not isinstance(test.value, Name):
                named += test.value if isinstance(test.value, tuple) else [test.value]

        def column(name: str) -> Column:
            found = self.column(name, map(level_key, named))
            if still_open and self.is_end(name):
                return found.replace([(~found.blank, "")])
            return found.replace([(found.placeholders, "")]) if self.is_date(name) else found

        selector = Selector(column, {}, self.strict and len(self.table) > 0)
        return selector.select(condition, np.arange(len(self.table), dtype=np.int32))

    def is_date(self, name: str) -> bool:
        return self.table.spelling(name) in map(self.table.spelling, self.settings.dated_columns)

    def _dates(self, name: str) -> Array:
        if not self.settings.missing and (days := _plain_days(self.table.raw(name))) is not None:
            return days
        column = self.column(name)
        if (placeholders := column.placeholders).any():
            self.count("Placeholder dates, read as blank", placeholders.sum(), name)
            column = column.replace([(placeholders, "")])
        return column.dates()

    def _leave_out(self, fault: str, faulty: Array, advice: str) -> None:
        if faulty.any():
            matched = self.person != NOBODY
            faulty = faulty & matched
            rows = name_rows(self.table.frame.index, faulty)
            self._left_out(fault, faulty.sum(), matched.sum(), f"See {rows}. {advice}")
            self.person[faulty] = NOBODY

    def _left_out(self, fault: str, count: int, total: int, advice: str) -> None:
        if count > _MOST_FAULTY * max(total, FEW):
            raise RecidiaError(f"There are {count:,} records {fault}, out of {total:,}. {advice}")
        self.count(f"Records left out, {fault}", count)
        if count > _WORTH_A_CAUTION * total:
            text = (
                f"Records {fault} were left out of {self.name!r}: {count:,} of {total:,}. Histories and outcomes "
                "that rest on this table lack them."
            )
            self.log.findings.append(Finding("caution", "records_left_out", text))

    def _check_known(self, known: Array) -> None:
        matched, settings = self.person != NOBODY, self.settings
        early = matched & (known < self.date)
        if early.sum() > _MOST_FAULTY * max(int(matched.sum()), FEW):
            raise RecidiaError(
                f"{settings.known!r} is before {settings.date!r} in {name_rows(self.table.frame.index, early)}. "
                "`date` is when it happened and `known` when the agency learnt of it: check that they are not swapped."
            )
        self.count("Records known before their date", early.sum(), "taken as known on their date")
        self.count("Records not yet known", (matched & np.isnan(known)).sum(), f"{settings.known} is blank")

    def _alike(self) -> tuple[Array, Array]:
        """Groups of records that may be copies of each other. Each column splits them further, while that pays."""
        records, group = self.by_date.ties()
        own = {self.table.spelling(str(name)) for name in (self.settings.id, self.settings.date)}
        columns = (values for name, values in self.table.frame.items() if name not in own)
        for values in sorted(columns, key=lambda values: -len(set(map(str, values.iloc[:200])))):
            if len(records) < _QUICK_TO_COMPARE:
                break
            kept, group = Timeline.of(group, _short_hash(values, records)).ties()
            records = records[kept]
        return records, group

    def _settle_duplicates(self) -> None:
        rule, (records, group) = self.settings.duplicates, self._alike()
        frame = self.table.frame.take(records)
        frame = frame.set_axis(range(frame.shape[1]), axis="columns").assign(group=group)
        copies = frame.duplicated().to_numpy()
        if not copies.any():
            return
        if rule == "drop":
            self.count("Records left out, as exact copies", copies.sum())
            self.person[records[copies]] = NOBODY
            self.by_date = self.by_date.only(self.person != NOBODY)
            return
        self.count("Duplicate records, kept", copies.sum(), "each repeats another in every column")
        if rule == "keep":
            return
        choice = (
            'If they are copies, set `duplicates = "drop"` for this table. If each is real, such as a second count '
            'of one offence, set `duplicates = "keep"`.'
        )
        held = np.bincount(self.person[self.by_date.records])
        twins = np.bincount(self.person[records[frame.duplicated(keep=False)]], minlength=len(held))
        if np.count_nonzero((twins == held) & (held > 0)) > max(np.count_nonzero(held) / 2, FEW):
            raise RecidiaError(f"For most people, every record has an exact duplicate. {choice}")
        if copies.sum() > _WORTH_A_CAUTION * len(self.by_date):
            text = (
                f"{copies.sum():,} records in {self.name!r} exactly repeat others, and were counted. {choice}"
            )
            self.log.findings.append(Finding("caution", "duplicate_records", text))


def _short_hash(values: pd.Series, records: Array) -> Array:
    """A small number for each of these records, which is the same for equal cells."""
    cells = pd.Series(values.array.take(records), copy=False)
    return in_blocks(
        lambda block: pd.util.hash_pandas_object(cells.iloc[block], index=False).to_numpy() & 1023,
        len(records),
        np.float32,
    )


def _plain_days(values: pd.Series) -> Array | None:
    """The days of a column of timestamps, unless some may be placeholders."""
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind != "M":
        return None
    stamps = values.to_numpy()
    ticks = stamps.view(np.int64)
    in_a_day = np.array(1, "datetime64[D]").astype(stamps.dtype).astype(np.int64)
    days = in_blocks(lambda block: ticks[block] // in_a_day, len(ticks), np.float32)
    days[np.isnat(stamps)] = np.nan
    # A placeholder is the first or the last day, and stands out among a sample as it does among all.
    ends = [extreme.reduce(days, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    some = np.unique(np.append(days[:: len(days) // 10_000 + 1], ends)).astype(float)
    return days if ends[0] > _EARLIEST and ends[1] < _LATEST and not are_placeholders(some).any() else None
