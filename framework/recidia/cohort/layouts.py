"""Recognises rows that are not one follow-up each: slices of a follow-up, and counts of people."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort import names
from recidia.cohort.followed import Outcomes
from recidia.cohort.persons import person_codes
from recidia.cohort.slices import neighbours
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError
from recidia.exhibits import Finding

SAMPLE = 20_000
_CHANCE = 4  # coincidences that chance would have made, so that finding none means something
_MOST_CROSSED = 12  # columns of a frequency table


@frozen
class SliceLayout:
    """The columns that seem to lay out slices, and why they seem to."""

    id: str | None
    entry: str | None
    time: str | None
    reason: str


def check_layout(source: Source, outcomes: Outcomes, log: Log) -> None:
    """Refuse rows that look like slices or counts, or a flag that looks reversed, unless the study explains them."""
    outcome, options = source.schema.outcome, source.schema.options
    if options.count is None and outcomes.observed.person is None and (name := count_column(source)):
        raise RecidiaError(
            f"Each row is a different combination of values, and {name!r} seems to count the people who have it. "
            f'If so, add `count = "{name}"` under [data]. If each row is one person, add `count = false`.'
        )
    if outcome.records or outcome.intervals is not None or (outcome.entry and options.id):
        return
    if _ends_in_events(outcomes) and not (outcome.positive or outcome.negative or outcome.follow_up):
        raise RecidiaError(
            f"Many rows share the longest {outcome.time!r}, and by {outcome.flags[0]!r} all of them had the event. "
            "That is how follow-up usually ends, so the flag may mark the people who were censored. Say which value "
            "means the event with `positive`: 0 if 1 means censored, and otherwise 1."
        )
    if found := slice_layout(source, outcomes):
        keys = [f'`time = "{found.time}"`'] if not outcome.time else []
        keys += (
            [f'`entry = "{found.entry}"`'] if found.entry and not outcome.entry else ["`intervals = true`"]
        )
        person = "" if options.id else f', and `id = "{found.id or "..."}"` under [data]'
        raise RecidiaError(
            f"The rows look like slices of each person's follow-up, as {found.reason}. Taking each for a follow-up "
            f"of its own would understate the risk. If they are slices, add {' and '.join(keys)} under "
            f"[outcome]{person}. If they are separate follow-ups, add `intervals = false`."
        )
    if not outcome.entry and not outcome.start and (name := entry_column(source, outcomes)):
        text = (
            f"Everybody was taken to be at risk from time 0, but {name!r} looks like the time at which they came "
            f'under observation. If it is, the risks here are too low: add `entry = "{name}"`. If not, add '
            "`intervals = false`."
        )
        log.findings.append(Finding("serious", "late_entry", text))


def _ends_in_events(outcomes: Outcomes) -> bool:
    """Whether a tenth of the rows have the event at the very last moment, and the censored all leave before it."""
    time, event = outcomes.observed.time, outcomes.observed.event
    if time is None or not len(time) or len(np.unique(time[:SAMPLE])) <= 2 * _CHANCE:
        return False
    last = time == time.max()
    return bool(
        last.sum() >= max(2 * _CHANCE, len(time) / 10) and event[last].all() and event[~last].mean() < 0.5
    )


def slice_layout(source: Source, outcomes: Outcomes) -> SliceLayout | None:
    """Slices end where the next begins, or have their events only in a person's last row."""
    outcome = source.schema.outcome
    if len(outcome.flags) > 1:
        return None
    for id_name, person in _people(source, outcomes):
        sample = outcomes.take(person < SAMPLE // 10)
        person = person[person < SAMPLE // 10]
        for time_name, end in _ends(source, sample):
            earlier, later = neighbours(person, end)
            for name, entry in _columns_like(
                names.ENTRY, source, sample.rows, also=(outcome.entry, outcome.start)
            ):
                if len(later) <= 2 * _CHANCE or np.mean(entry <= end) < 0.9:
                    continue
                gap = entry[later] - end[earlier]
                # A release on the day of a return is a new follow-up.
                runs_on = np.mean((gap == 0) & (sample.observed.status[earlier] == 0)) > 0.5
                # Separate follow-ups would overlap, unless they are on the calendar.
                apart = id_name and outcome.time and not outcome.start and np.mean(gap >= 0) > 0.95
                if (runs_on or apart) and (np.mean(entry < end) > 0.5 or np.mean(gap == 1) > 0.8):
                    is_entry = name != outcome.start and np.mean(gap == 1) <= 0.8
                    reason = f"{name!r} follows on from the end of the row before"
                    return SliceLayout(id_name, name if is_entry else None, time_name, reason)
            ended = sample.observed.status > 0
            last_rate = np.delete(ended, earlier).mean()
            counts_up = outcome.time or (len(later) and np.mean(end[later] - end[earlier] == 1) > 0.9)
            expected = len(earlier) * last_rate
            # Without an id, a run of rising times is one person's only if the runs all begin alike.
            is_person = id_name or np.mean(np.delete(end, later) == end.min()) > 0.8
            if is_person and counts_up and expected > _CHANCE and ended[earlier].sum() < 0.02 * expected:
                return SliceLayout(id_name, None, time_name, "events fall only in a person's last row")
    return None


def entry_column(source: Source, outcomes: Outcomes) -> str | None:
    """A column that by its name and its values says when each row came under observation."""
    time, features = outcomes.observed.time, source.schema.features.names
    for name, entry in _columns_like(names.ENTRY, source, outcomes.rows) if time is not None else ():
        if name not in features and np.mean((entry >= 0) & (entry <= time)) > 0.98 and entry.any():
            return name
    return None


def count_column(source: Source) -> str | None:
    """A column of counts, in a table where no row repeats although chance would repeat some.

    Either its name says so, or most combinations of the other columns come once with each outcome.
    """
    schema, table = source.schema, source.table
    used = (*schema.features.names, *schema.options.group_columns, schema.options.id, schema.options.weight)
    is_small = len(table) <= SAMPLE and len(table.names) <= _MOST_CROSSED
    outcome_columns, codes = list(map(table.spelling, schema.outcome.flags)), None
    for name, counts in _columns_like("" if is_small else names.COUNT, source, slice(SAMPLE)):
        if name in used or not (np.mean((counts >= 0) & (counts % 1 == 0)) > 0.9 and (counts > 1).any()):
            continue
        if codes is None:
            codes = pd.DataFrame(
                {other: table.raw(other).iloc[:SAMPLE].factorize()[0] for other in table.names}
            )
        others = codes.drop(columns=name)
        repeating = others.loc[:, others.nunique() < len(others)]
        if repeating.shape[1] < 2 or repeating.duplicated().any():
            continue
        expected = chance_of_agreeing(repeating) * len(others) * (len(others) - 1) / 2
        if names.suggests(names.COUNT, name):
            if expected >= (1 if repeating.shape == others.shape else _CHANCE):
                return name
        elif expected >= _CHANCE and len(np.unique(counts)) < len(counts):
            combinations = repeating.drop(columns=outcome_columns, errors="ignore")
            if combinations.shape[1] > 1 and combinations.duplicated(keep=False).mean() > 0.5:
                return name
    return None


def chance_of_agreeing(frame: pd.DataFrame) -> float:
    """The chance that two rows agree in every column, were the columns independent."""
    shares = (values.value_counts(normalize=True, dropna=False) for _, values in frame.items())
    return float(np.prod([(share**2).sum() for share in shares]))


def _people(source: Source, outcomes: Outcomes) -> Iterator[tuple[str | None, Array]]:
    """Ways to tell whose each row is: by the id, by a column named like one, or by runs of rising times."""
    if (name := source.schema.options.id) is not None:
        if outcomes.observed.person is not None:
            yield name, outcomes.observed.person
        return
    for name in source.table.names:
        if names.suggests(names.PERSON_KEY, name) and name not in source.schema.features.names:
            ids = source.table.text(name).iloc[outcomes.rows].dropna()
            if len(ids) == len(outcomes.rows) and (person := person_codes(ids)) is not None:
                yield name, person
    if (time := outcomes.observed.time) is not None:
        end = time if outcomes.start is None else time + outcomes.start
        yield None, np.cumsum(np.diff(end, prepend=np.inf) <= 0)


def _ends(source: Source, outcomes: Outcomes) -> Iterator[tuple[str | None, Array]]:
    """When each row ends: the outcome's time, or without one, any column named like it."""
    if (time := outcomes.observed.time) is None:
        yield from _columns_like(names.PERIOD, source, outcomes.rows)
    else:
        yield source.schema.outcome.time, time if outcomes.start is None else time + outcomes.start


def _columns_like(
    pattern: str, source: Source, rows: Array | slice, also: tuple[str | None, ...] = ()
) -> Iterator[tuple[str, Array]]:
    """Columns other than the outcome's whose names fit, as numbers or days."""
    own = set(map(source.table.spelling, source.schema.outcome.columns))
    fitting = (name for name in source.table.names if names.suggests(pattern, name) and name not in own)
    for name in (*filter(None, also), *fitting):
        try:
            column = source.schema.cleaned(source.table, name)[0]
            yield name, (column.loose_dates() if column.is_dates() else column.loose_numbers())[rows]
        except RecidiaError:  # a column that the study does not use may hold anything
            continue
