"""From the outcome's columns to who had the event, and when."""

import numpy as np
from attrs import evolve

from recidia.arrays import Array, Level
from recidia.cohort.events import BLANK, COMPETING, NO, YES, check_direction, read_status
from recidia.cohort.followed import Outcomes
from recidia.cohort.settings import Outcome
from recidia.cohort.slices import Clock, read_clock
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError, listed, suggest
from recidia.exhibits import Finding
from recidia.io.column import Column, name_rows
from recidia.io.dates import read_date
from recidia.observed import Observed

MOST_BLANK = 0.2  # past this share, a blank probably means something
_LIFETIME_DAYS = 120 * 365


def read_outcomes(source: Source, rows: Array, log: Log) -> Outcomes:
    """Those of `rows` whose outcome is known, each with its cause, time and entry."""
    outcome = source.schema.outcome
    if not source.is_later:
        check_direction(outcome)
    columns = [source.column(name).take(rows) for name in outcome.flags]
    flags = np.column_stack([read_status(column, outcome) for column in columns])
    ended = flags > NO
    status = np.where(ended.any(axis=1), flags[np.arange(len(rows)), ended.argmax(axis=1)], flags.max(axis=1))
    _check_blanks(flags, status == BLANK, outcome, log)
    _check_competing(source, status, log)
    causes = dict(enumerate([_event_value(columns, flags, outcome), *outcome.competing_values], YES))
    if not outcome.is_survival:
        log.count("Competing events", (status >= COMPETING).sum(), "Counted as free of the event")
        observed = Observed((status == YES).astype(np.int8))
        return Outcomes(rows, observed, causes={YES: causes[YES]}).take(status != BLANK)

    clock = read_clock(source, rows, start_days(source, rows))
    if outcome.time is None:
        last_answered = flags.shape[1] - (flags[:, ::-1] != BLANK).argmax(axis=1)
        time = np.where(ended.any(axis=1), ended.argmax(axis=1) + 1.0, last_answered)
    else:
        time = _durations(source.column(outcome.time).take(rows), clock.origin, status, outcome)
    limit = follow_up_lengths(source, rows, clock.origin)
    cause, time = (status, time) if limit is None else _follow(status, time, limit, clock, log)
    if clock.origin is not None:
        time = np.where(np.isnan(clock.origin), np.nan, time)
    _check_times(status, time, columns[0], outcome, log)
    known = (status != BLANK) & ~np.isnan(time)
    if clock.entry is not None and limit is not None:
        too_late = known & (clock.entry >= limit)
        log.count("Left out: entry after follow_up", too_late.sum())
        known &= ~too_late
    if clock.entry is not None:
        log.count("Left out: blank start", (known & np.isnan(clock.entry)).sum())
        known &= ~np.isnan(clock.entry)
    observed = Observed.of_causes(cause, time, clock.entry)
    return numbered(Outcomes(rows, observed, clock.origin, causes).take(known), log)


def _event_value(columns: list[Column], flags: Array, outcome: Outcome) -> Level:
    """What the data call the event."""
    if outcome.positive:
        return outcome.positive[0] if len(outcome.positive) == 1 else ", ".join(map(str, outcome.positive))
    period = int((flags == YES).any(axis=0).argmax())
    example = columns[period].take(np.flatnonzero(flags[:, period] == YES)[:1])
    is_flag = len(example.rows) and example.name != outcome.time and not example.is_dates()
    return example.levels()[0] if is_flag else example.name


def _check_competing(source: Source, status: Array, log: Log) -> None:
    outcome = source.schema.outcome
    absent = [value for code, value in enumerate(outcome.competing_values, COMPETING) if code not in status]
    if not absent or source.is_later:
        return
    text = f"Nobody in the cohort has {listed(absent)}, which `competing` names. Check the spelling, or remove it."
    if outcome.time and outcome.follow_up is None:
        raise RecidiaError(text)
    log.findings.append(Finding("caution", "competing_unused", text))


def numbered(outcomes: Outcomes, log: Log) -> Outcomes:
    """With consecutive codes for the causes that occur."""
    observed = outcomes.observed
    counts = np.bincount(observed.status, minlength=len(outcomes.causes) + 1)
    occurring = [code for code in outcomes.causes if code == YES or counts[code]]
    for code in occurring[1:]:
        log.count("Competing events", counts[code], str(outcomes.causes[code]))
    cause = np.searchsorted([NO, *occurring], observed.status)
    causes = {new: outcomes.causes[old] for new, old in enumerate(occurring, YES)}
    return evolve(outcomes, observed=Observed.of_causes(cause, observed.times, observed.entry), causes=causes)


def start_days(source: Source, rows: Array) -> Array | None:
    """Each row's `start`, in days since 1970."""
    if (name := source.schema.outcome.start) is None:
        return None
    column = source.column(name).take(rows)
    if column.blank.mean() > MOST_BLANK:
        raise RecidiaError(
            f"The `start` {name!r} is blank in {column.blank.sum():,} of {len(rows):,} rows. If these "
            f'people were never released, add `where = ["`{name}` is not missing"]`.'
        )
    if not column.is_dates() and column.is_numeric():
        raise RecidiaError(
            f"`start` is for the date of release, but {name!r} holds numbers. If they say when each row came under "
            f'observation, on the clock of `time`, write `entry = "{name}"` in place of `start`. If they stand for '
            "dates, write them as 2020-12-31."
        )
    return column.dates()


def _check_blanks(flags: Array, blank: Array, outcome: Outcome, log: Log) -> None:
    gaps = (flags == BLANK).any(axis=1) & ~(flags > NO).any(axis=1)
    if blank.mean() > MOST_BLANK or (gaps.any() and not (flags == NO).any()):
        raise RecidiaError(
            f"The outcome {listed(outcome.flags)} is blank in {blank.sum():,} of {len(blank):,} rows. If blank means "
            'that the event did not happen, add "" to `negative`. If it means unknown, leave those rows out with '
            f'`where = ["`{outcome.flags[0]}` is not missing"]`.'
        )
    log.count("Left out: blank outcome", blank.sum(), ", ".join(outcome.flags))
    if blank.mean() > 0.05:
        text = (
            f"{blank.mean():.0%} of the rows have no outcome and were left out. If blank means that the event did "
            'not happen, the risks here are too high: add "" to `negative`.'
        )
        log.findings.append(Finding("caution", "blank_outcomes", text))


def _durations(column: Column, start: Array | None, status: Array, outcome: Outcome) -> Array:
    """Each row's `time`. Where `follow_up` overrides it, it may hold anything."""
    if start is None and column.is_dates() and outcome.start is None:
        raise RecidiaError(
            f"`time` names {column.name!r}, which holds dates. Name the date of release with `start`."
        )
    if outcome.unit == "days" and not column.is_dates():
        start = None
    time = column.loose_numbers() if start is None else column.loose_dates() - start
    needed = column.take(np.flatnonzero(status == YES if outcome.follow_up is not None else status != BLANK))
    if start is None:
        needed.numbers("For an outcome's column, `missing` must name the column.")
    else:
        needed.dates('If it holds durations, remove `start`, or if they are days, add `unit = "days"`.')
    return time


def follow_up_lengths(source: Source, rows: Array, start: Array | None) -> Array | float | None:
    """The end of observation, on the scale of `time`."""
    outcome = source.schema.outcome
    setting = outcome.follow_up
    if not isinstance(setting, str):
        return None if setting is None else float(setting)
    if setting in source.table:
        ends = source.column(setting).take(rows)
        if start is not None:
            return np.asarray(ends.dates("With `start`, a `follow_up` column holds dates.") - start)
        if not ends.is_dates():
            return ends.numbers()
    elif np.isnan(day := read_date(setting, source.schema.options.day_first, "`follow_up`")):
        raise RecidiaError(
            f"`follow_up` is {setting!r}, which is no number, date or column. {suggest(setting, source.table.names)}"
        )
    elif start is not None:
        return day - start
    raise RecidiaError("`follow_up` gives dates, so `start` must name the column with the date of release.")


def _follow(status: Array, time: Array, limit: Array | float, clock: Clock, log: Log) -> tuple[Array, Array]:
    """Apply `follow_up`: it censors what comes later, and ends the last row of anyone to whom nothing happened."""
    event, competing = status == YES, status >= COMPETING
    # Staying in the risk set to the end gives the same incidence of the event, and needs no time.
    if (undated := competing & ~(time > 0) & ~np.isnan(limit)).any():
        log.count(
            "Competing events with no time", undated.sum(), "Counted as event-free to the end of follow_up"
        )
        text = (
            "Some competing events have no time, so those people count as event-free to the end of `follow_up`. "
            "The risks are right, but hazard ratios are then not cause-specific. Give these times to mend that."
        )
        log.findings.append(Finding("note", "undated_competing_events", text))
    late = event & (time > limit)
    free = (status == NO) & clock.is_last
    written = free & (time > 0)
    differs = written & (abs(time - limit) > 0)
    log.count("Conflict: event after follow_up", late.sum(), "Counted as event-free to the end of follow_up")
    log.count("Conflict: time differs from follow_up", differs.sum(), "No event, so follow_up was used")
    if late.sum() > event.sum() / 2:
        text = (
            f"{late.sum() / event.sum():.0%} of the events fall after `follow_up` and do not count. "
            "Check that `time` and `follow_up` have the same unit."
        )
        log.findings.append(Finding("serious", "events_after_follow_up", text))
    if (shorter := (written & (time < limit)).sum()) > 0.1 * free.sum():
        text = (
            f"{shorter:,} people without the event have a `time` shorter than `follow_up`, which overrides it. "
            "If their observation really ended then, the risks here are too low: remove `follow_up`."
        )
        log.findings.append(Finding("caution", "time_before_follow_up", text))
    to_the_end = (time > limit) | undated | (free & ~np.isnan(limit))
    time = np.where(free & ~written, np.nan, time)
    return np.where(to_the_end, NO, status), np.where(to_the_end, limit, time)


def _check_times(status: Array, time: Array, flag: Column, outcome: Outcome, log: Log) -> None:
    source = listed(name for name in (outcome.time, outcome.start, outcome.follow_up) if name is not None)
    free, events = time[status == NO], time[status == YES]
    if len(free) and (np.isnan(free).mean() > MOST_BLANK or (~(free > 0)).mean() > 0.5):
        raise RecidiaError(
            f"The time ({source}) is blank, 0 or negative for {(~(free > 0)).sum():,} of the {len(free):,} people "
            "without the event, which would overstate the risk. Say how long they were observed with `follow_up`: "
            "a number, a date or a column."
        )
    impossible = (time < 0) | (time > (np.inf if outcome.start is None else _LIFETIME_DAYS))
    if (wrong := impossible & (status != BLANK)).any():
        raise RecidiaError(
            f"The time ({source}) is {'negative' if (time[wrong] < 0).any() else 'longer than a life'} in "
            f"{name_rows(flag.rows, wrong)}. Correct these, or leave them out with `where`. If it is a code, "
            "list it under the column's name in `missing`."
        )
    if len(events) and np.isnan(events).mean() > MOST_BLANK:
        raise RecidiaError(
            f"The time ({source}) is blank for {np.isnan(events).sum():,} of the {len(events):,} events. Leaving "
            "them out would understate the risk. Fill it in, or remove `time` to predict yes or no."
        )
    competing = time[status >= COMPETING]
    if len(competing) and (np.isnan(competing).mean() > MOST_BLANK or np.mean(competing == 0) > 0.5):
        raise RecidiaError(
            f"The time ({source}) is blank or 0 for {(~(competing > 0)).sum():,} of the {len(competing):,} competing "
            "events. Fill it in, or say with `follow_up` how long these people would have been observed."
        )
    if outcome.time == outcome.event and outcome.start is None and np.mean(time == 0) > MOST_BLANK:
        raise RecidiaError(
            f"{outcome.time!r} is 0 for many people. If that means no event, add 0 to `negative`."
        )
    unknown = np.isnan(time) & (status != BLANK)
    log.count("Left out: blank time", unknown.sum(), source)
    if any(np.isnan(part).sum() > 0.02 * len(part) for part in (free, events)):
        text = (
            f"{np.isnan(events).sum():,} people with the event and {np.isnan(free).sum():,} without it have no time "
            "and were left out, which biases the risks. Fill it in, or for those without, give `follow_up`."
        )
        log.findings.append(Finding("caution", "blank_times", text))
    longest = np.nanmax(time[status != BLANK], initial=0)
    is_code = longest in (99, 999, 9999, 99999, 999999) and longest > 1.5 * time[time < longest].max(
        initial=0
    )
    if is_code and outcome.follow_up is None and outcome.start is None:
        raise RecidiaError(
            f"The time ({source}) is {longest:g} in {name_rows(flag.rows, time == longest)}, far beyond the others, "
            f"which looks like a code. If so, list it under the column's name in `missing`, and give `follow_up`. "
            f"If it is real, set `follow_up = {longest:g}`."
        )


def check_classes(observed: Observed, outcome: Outcome) -> None:
    """Refuse a cohort in which there is nothing to predict."""
    if not observed.event.any():
        what = (
            f"a record in {outcome.records!r} after their start"
            if outcome.records
            else f"the outcome {listed(outcome.flags)}"
        )
        raise RecidiaError(
            f"There are no events: nobody in the cohort has {what}. "
            f"Check `{'wait' if outcome.records else 'positive'}`, `follow_up` and `where`."
        )
    if observed.time is None and observed.event.all():
        raise RecidiaError(
            f"The outcome {listed(outcome.flags)} has only one class: everybody in the cohort has the event. "
            "Check `positive`, `negative` and `where`."
        )


def settle_horizons(observed: Observed, outcome: Outcome, log: Log) -> tuple[float, ...]:
    """The horizons given, if the data can speak to them, or else one that a fifth of the people reach."""
    if observed.time is None:
        return ()
    time, horizons = observed.time, tuple(outcome.horizons)
    first = time[observed.event > 0].min()
    if not horizons and len(outcome.flags) > 1:
        return tuple(float(period) for period in range(int(first), int(time.max()) + 1))
    if not horizons:
        reached = np.quantile(time, 0.8, method="lower")
        step = 10 ** (np.floor(np.log10(reached or 1)) - 1)
        rounded = reached if np.mean(time == reached) > 0.1 else float(f"{reached // step * step:.2g}")
        if rounded < first:  # rounded up, since the first event's time is one person's
            rounded = min(float(f"{first * 1.05:.2g}"), time.max())
        horizons = (float(rounded or time.max()),)
        text = f"The outcome names no `horizons`, so risks are given for the time {horizons[0]:g}."
        log.findings.append(Finding("note", "default_horizon", text))
    unit = (
        "periods" if len(outcome.flags) > 1 else "days" if outcome.start else f"the unit of {outcome.time!r}"
    )
    unit += ", counted from the landmark" if outcome.has_landmarks else ""
    if horizons[-1] > time.max():
        raise RecidiaError(
            f"Nobody was followed to the horizon {horizons[-1]:g}: the longest follow-up is {time.max():g}. "
            f"Choose earlier `horizons`, in {unit}."
        )
    if horizons[0] < first:
        raise RecidiaError(
            f"Nobody had the event by the horizon {horizons[0]:g}: the first is at {first:g}. "
            f"Choose later `horizons`, in {unit}."
        )
    if observed.event.all() and horizons[-1] == time.max():
        raise RecidiaError(
            f"Everybody had the event by the horizon {horizons[-1]:g}. Choose earlier `horizons`."
        )
    return horizons
