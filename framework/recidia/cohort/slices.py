"""Late entry, follow-up that is cut into slices, and the cohort at each landmark.

A slice is at risk in (entry, time]. From a landmark, the slice that covers it gives the features, and the
outcome is the time at risk until the next event. The result is an ordinary cohort.
"""

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.cohort.followed import Outcomes, copies
from recidia.cohort.persons import person_codes
from recidia.cohort.schema import Schema
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError
from recidia.exhibits import Finding
from recidia.io.column import Column, name_rows
from recidia.observed import Observed

_MOST_EMPTY = 0.3  # past this share of slices with no length, the layout was misread


def is_sliced(schema: Schema) -> bool:
    """Whether a person's rows are slices of one follow-up."""
    intervals = schema.outcome.intervals
    return bool(schema.outcome.entry and schema.options.id) if intervals is None else intervals


@frozen(eq=False)
class Clock:
    """For each row: the day of time 0, when it enters, and whether its follow-up has no later row."""

    origin: Array | None
    entry: Array | None
    is_last: Array


def read_clock(source: Source, rows: Array, start: Array | None) -> Clock:
    """Rows that `where` left out still mark where their neighbours begin and end."""
    outcome, size = source.schema.outcome, len(source.table)
    if not (outcome.time and (outcome.entry or outcome.intervals)):
        return Clock(start, None, np.ones(len(rows), dtype=bool))
    starts = source.column(outcome.start).loose_dates() if outcome.start else np.zeros(size)
    entry = (
        _written_entry(source.column(outcome.entry), rows, starts, start is not None)
        if outcome.entry
        else starts
    )
    name, is_last, origin = source.schema.options.id, np.ones(size, dtype=bool), starts[rows]
    if name and is_sliced(source.schema) and (person := person_codes(source.table.text(name))) is not None:
        times = source.column(outcome.time)
        end = times.loose_dates() if outcome.start else times.loose_numbers()
        earlier, later = neighbours(person, entry, end)
        is_last[earlier] = False
        if not outcome.entry:
            times.take(rows).refuse(
                (np.isnan(end) & (np.bincount(person)[person] > 1))[rows],
                "says where each slice ends and the next begins, but has",
                "Fill these in, or name the start of each slice with `entry`.",
            )
            follows = starts[earlier] == starts[later]
            entry = starts.copy()
            entry[later[follows]] = end[earlier[follows]]
        if start is not None:
            origin = pd.Series(start).groupby(person[rows]).transform("min").to_numpy()
    return Clock(None if start is None else origin, entry[rows] - origin, is_last[rows])


def _written_entry(column: Column, rows: Array, starts: Array, is_dated: bool) -> Array:
    """In the terms of `starts`."""
    kept = column.take(rows)
    advice = f'If they were observed from time 0, say so: `recode = {{ "{column.name}" = {{ "" = 0 }} }}`.'
    kept.refuse(kept.blank, "is the `entry`, but has", "Fill these in." if is_dated else advice)
    if is_dated and kept.is_dates():
        kept.dates()
        entry = column.loose_dates()
    else:
        kept.numbers("If these are dates, name the date of release with `start`.")
        entry = column.loose_numbers() + starts
    kept.refuse(
        (entry < starts)[rows], "is the `entry`, which cannot be before time 0, but has", "Correct these."
    )
    return entry


def neighbours(person: Array, *keys: Array) -> tuple[Array, Array]:
    """The positions of each two rows of one person that follow each other in the order of the keys."""
    order = np.lexsort((*keys[::-1], person))
    same = person[order[1:]] == person[order[:-1]]
    return order[:-1][same], order[1:][same]


@frozen(eq=False)
class Slices:
    """Rows that were at risk for some time, and how those of one follow-up connect.

    Attributes
    ----------
    order
        The rows by follow-up, and within each by time.
    gap
        In that order, the time not at risk since the row before. It is NaN for a follow-up's first row.
    """

    outcomes: Outcomes
    order: Array
    gap: Array

    @classmethod
    def of(cls, source: Source, outcomes: Outcomes, log: Log) -> "Slices":
        """Refuse rows that overlap or run backwards, and leave out those of no length."""
        schema, observed = source.schema, outcomes.observed
        names = source.table.frame.index[outcomes.rows]
        sliced, time, status = is_sliced(schema), observed.times, observed.status.copy()
        entry = np.zeros(len(time)) if observed.entry is None else observed.entry.copy()
        empty = entry == time
        if (backwards := (entry > time) | (empty & bool(schema.outcome.entry and not sliced))).any():
            raise RecidiaError(
                f"`entry` is at or after `time` in {name_rows(names, backwards)}, so they were never at risk. Both "
                "count from the same moment: `time` is not the length of the row. Correct these rows, or leave "
                "them out with `where`."
            )
        if sliced and empty.sum() > max(10, _MOST_EMPTY * len(time)):
            raise RecidiaError(
                f"The slices have no length in {name_rows(names, empty)}. `time` must say when each slice ends, "
                "counted from the start of follow-up, and not how long it lasts. If `entry` and `time` name the "
                "first and last period of a slice, remove `entry` and set `intervals = true`."
            )
        follow_up = outcomes.people if sliced else np.arange(len(time))
        order = np.lexsort((empty, time, follow_up))
        _move_events_back(order, follow_up, time, empty, status)
        log.count("Left out: slices of no length", int(empty.sum()), _lost_events(status[empty]))
        order = order[~empty[order]]
        earlier, later = order[:-1], order[1:]
        same = follow_up[earlier] == follow_up[later]
        meets = same & np.isclose(entry[later], time[earlier], rtol=1e-12, atol=0)
        entry[later[meets]] = time[earlier[meets]]
        gap = np.append(np.nan, np.where(same, entry[later] - time[earlier], np.nan))[: len(order)]
        _check_gaps(gap, order, names, log)
        opens = np.isnan(gap)
        first = outcomes.rows.copy()
        first[order] = outcomes.rows[order[opens]][np.cumsum(opens) - 1]
        observed = evolve(_with_status(observed, status, time), entry=entry)
        kept = (
            evolve(outcomes, observed=observed, first=first).take(~empty).of_people(outcomes.people[~empty])
        )
        return cls(kept, (np.cumsum(~empty) - 1)[order], gap)

    @property
    def has_gaps(self) -> bool:
        return bool((self.gap > 0).any())

    def at_landmarks(self, source: Source, log: Log) -> Outcomes:
        """A row for each person at risk at each landmark, in the order of the slices that cover them."""
        ordered = self.outcomes.observed.take(self.order)
        opens = np.isnan(self.gap)
        covering, landmark = _covering(source, ordered, opens, log)
        in_file = np.argsort(self.order[covering], kind="stable")
        covering, landmark = covering[in_file], landmark[in_file]
        ends = np.flatnonzero((ordered.status > 0) | np.roll(opens, -1))
        ending = ends[np.searchsorted(ends, covering)]
        time = ordered.times[ending] - landmark
        if self.has_gaps:
            away = pd.Series(np.nan_to_num(self.gap)).groupby(np.cumsum(opens)).cumsum().to_numpy()
            time -= away[ending] - away[covering]
        chosen = self.outcomes.take(self.order[covering])
        observed = evolve(_with_status(chosen.observed, ordered.status[ending], time), entry=None)
        start = None if chosen.start is None else chosen.start + landmark
        stacked = evolve(chosen, observed=observed, start=start, landmark=landmark)
        return stacked.of_people(self.outcomes.people[self.order[covering]])


def time_at_risk(slices: Outcomes, stacked: Outcomes, span: Array) -> Array:
    """For each stacked row, how much of the `span` after its landmark lies in a slice."""
    assert slices.first is not None and stacked.first is not None and stacked.landmark is not None
    once = slices.take(np.unique(slices.rows, return_index=True)[1])
    assert once.first is not None and once.observed.entry is not None
    # Follow-ups are laid end to end, so that one curve holds the time at risk of them all.
    longest = np.ceil(once.observed.times.max())
    edges = np.column_stack([once.observed.entry, once.observed.times]) + (once.first * 2 * longest)[:, None]
    edges = edges[np.argsort(edges[:, 0])]
    passed = np.cumsum(np.diff(edges, prepend=edges[:, :1]))
    ends = (
        np.array([stacked.landmark, np.minimum(stacked.landmark + span, longest)])
        + stacked.first * 2 * longest
    )
    before, after = np.interp(ends, edges.ravel(), passed)
    return np.asarray(after - before)


def _with_status(observed: Observed, status: Array, time: Array) -> Observed:
    ended = Observed.of_causes(status, time)
    return evolve(observed, event=ended.event, cause=ended.cause, time=time)


def _move_events_back(order: Array, follow_up: Array, time: Array, empty: Array, status: Array) -> None:
    """An event on a slice of no length ends the slice that reaches that moment, if there is one."""
    latest_full = order[np.maximum.accumulate(np.where(empty[order], 0, np.arange(len(order))))]
    events = empty[order] & (status[order] > 0)
    source, target = order[events], latest_full[events]
    fits = (follow_up[source] == follow_up[target]) & (time[source] == time[target]) & (status[target] == 0)
    status[target[fits]] = status[source[fits]]
    status[source[fits]] = 0


def _lost_events(status: Array) -> str:
    return f"{np.count_nonzero(status):,} with an event that ends no time at risk" if status.any() else ""


def _check_gaps(gap: Array, order: Array, names: pd.Index, log: Log) -> None:
    if len(overlaps := np.flatnonzero(gap < 0)):
        wrong = np.zeros(len(names), dtype=bool)
        wrong[order[overlaps]] = wrong[order[overlaps - 1]] = True
        raise RecidiaError(
            f"Slices of one person overlap in {name_rows(names, wrong)}. Each must start at or after the end of "
            "the last, so correct them. If the rows are separate follow-ups, set `intervals = false`."
        )
    log.count("Gaps between slices", int((gap > 0).sum()), "Time in a gap is not at risk, and does not count")
    if (gap == 1).sum() > max(10, 0.8 * (gap >= 0).sum()):
        text = (
            "Nearly every slice starts exactly 1 after the last one ends, and that time was not counted as at risk. "
            "If `entry` is a slice's first day, subtract 1 from it, or remove it and set `intervals = true`."
        )
        log.findings.append(Finding("serious", "gaps_of_one", text))


def _covering(source: Source, ordered: Observed, opens: Array, log: Log) -> tuple[Array, Array]:
    """The slices that are at risk just after a landmark, once for each such landmark, and those landmarks."""
    setting, entry = source.schema.outcome.landmarks, ordered.entry
    assert entry is not None
    if setting == "each" or not setting:
        covering = np.flatnonzero(opens | (setting == "each"))
        return covering, entry[covering]
    landmarks = np.array(setting)
    earliest = np.searchsorted(landmarks, entry)
    counts = np.searchsorted(landmarks, ordered.times) - earliest
    covering, copy = copies(counts, "The `landmarks`", "Choose fewer.")
    which = earliest[covering] + copy
    if nobody := [f"{time:g}" for time in landmarks[np.bincount(which, minlength=len(landmarks)) == 0]]:
        problem = f"Nobody is at risk just after the landmark {', '.join(nobody[:8])}"
        if not source.is_later or not len(which):
            raise RecidiaError(
                f"{problem}. Follow-up runs from {entry.min(initial=np.inf):g} to "
                f"{ordered.times.max(initial=0):g}, so choose other `landmarks`."
            )
        log.findings.append(
            Finding("note", "empty_landmark", f"{problem}, so the model is not tested there.")
        )
    reached = len(np.unique(np.cumsum(opens)[covering]))
    log.count(
        "Left out: at risk at no landmark", int(opens.sum()) - reached, "People, or separate follow-ups"
    )
    return covering, landmarks[which]
