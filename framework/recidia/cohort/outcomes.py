"""From the outcome's columns to who had the event, and when."""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort.events import BLANK, COMPETING, NO, YES, read_status
from recidia.cohort.settings import Outcome
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError, listed, suggest
from recidia.exhibits import Finding
from recidia.io.column import Column, name_rows
from recidia.io.dates import read_date
from recidia.observed import Observed

MOST_BLANK = 0.2  # past this share, a blank probably means something
_LIFETIME_DAYS = 120 * 365


@frozen(eq=False)
class Outcomes:
    """The rows whose outcome is known, that outcome, and the day on which each row's time starts."""

    rows: Array
    observed: Observed
    start: Array | None


def read_outcomes(source: Source, rows: Array, log: Log) -> Outcomes:
    outcome = source.schema.outcome

    def column(name: str) -> Column:
        return source.column(name).take(rows)

    flags = np.column_stack([read_status(column(name), outcome) for name in outcome.flags])
    ended = flags > NO
    status = np.where(ended.any(axis=1), flags[np.arange(len(rows)), ended.argmax(axis=1)], flags.max(axis=1))
    _check_blanks(flags, status == BLANK, outcome, log)
    start = time = None
    if len(outcome.flags) > 1:
        last_answered = flags.shape[1] - (flags[:, ::-1] != BLANK).argmax(axis=1)
        time = np.where(ended.any(axis=1), ended.argmax(axis=1) + 1.0, last_answered)
    elif outcome.time is not None:
        start = None if outcome.start is None else column(outcome.start).dates()
        if start is not None and np.isnan(start).mean() > MOST_BLANK:
            raise RecidiaError(
                f"The `start` {outcome.start!r} is blank in {np.isnan(start).sum():,} of {len(start):,} rows. If these "
                f'people were never released, add `where = ["`{outcome.start}` is not missing"]`.'
            )
        time = _durations(column(outcome.time), start, status, outcome)
    log.count("Competing events", (status == COMPETING).sum(), "Counted as free of the event")
    event, known = status == YES, status != BLANK
    if time is not None:
        limit = _follow_up(source, column, start)
        event, time = _follow(status, time, limit, outcome, log)
        time = time if start is None else np.where(np.isnan(start), np.nan, time)
        _check_times(status, time, column(outcome.flags[0]), outcome, log)
        known &= ~np.isnan(time)
    observed = Observed(event.astype(np.int8), time).take(known)
    _check_classes(observed, outcome)
    return Outcomes(rows[known], observed, None if start is None else start[known])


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
    time = column.loose_numbers() if start is None else column.loose_dates() - start
    needed = column.take(np.flatnonzero(status == YES if outcome.follow_up is not None else status != BLANK))
    if start is None:
        needed.numbers("For an outcome's column, `missing` must name the column.")
    else:
        needed.dates("If it holds durations, remove `start`.")
    return time


def _follow_up(source: Source, column: Callable[[str], Column], start: Array | None) -> Array | float | None:
    """The end of observation, on the scale of `time`."""
    outcome = source.schema.outcome
    setting = outcome.follow_up
    if not isinstance(setting, str):
        return None if setting is None else float(setting)
    if setting in source.table:
        ends = column(setting)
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


def _follow(
    status: Array, time: Array, limit: Array | float | None, outcome: Outcome, log: Log
) -> tuple[Array, Array]:
    """Apply `follow_up`. Someone with a competing event stays event-free to its end."""
    event, competing = status == YES, status == COMPETING
    if limit is None and len(outcome.flags) > 1:
        return event, np.where(competing, len(outcome.flags), time)
    if limit is None and not competing.any():
        return event, time
    ends_follow_up = (
        competing.sum() > 4 and np.mean((time == limit)[competing]) > 0.9 and isinstance(limit, np.ndarray)
    )
    if limit is None or ends_follow_up or np.isnan(np.where(competing, limit, 0)).any():
        raise RecidiaError(
            f"{listed(outcome.competing)} is a competing event, so `follow_up` must say for each such person how "
            "long they would have been observed without it. Treating them as censored would overstate the risk."
        )
    late = event & (time > limit)
    written = (status == NO) & (time > 0)
    differs = written & (abs(time - limit) > 0)
    log.count("Conflict: event after follow_up", late.sum(), "Counted as event-free to the end of follow_up")
    log.count("Conflict: time differs from follow_up", differs.sum(), "No event, so follow_up was used")
    if late.sum() > event.sum() / 2:
        text = (
            f"{late.sum() / event.sum():.0%} of the events fall after `follow_up` and do not count. "
            "Check that `time` and `follow_up` have the same unit."
        )
        log.findings.append(Finding("serious", "events_after_follow_up", text))
    if (shorter := (written & (time < limit)).sum()) > 0.1 * (status == NO).sum():
        text = (
            f"{shorter:,} people without the event have a `time` shorter than `follow_up`, which overrides it. "
            "If their observation really ended then, the risks here are too low: remove `follow_up`."
        )
        log.findings.append(Finding("caution", "time_before_follow_up", text))
    event &= ~late
    unlimited = np.where(written, time, np.nan)
    return event, np.where(event, time, np.where(np.isnan(limit), unlimited, limit))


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


def _check_classes(observed: Observed, outcome: Outcome) -> None:
    if not observed.event.any():
        raise RecidiaError(
            f"There are no events: nobody in the cohort has the outcome {listed(outcome.flags)}. "
            "Check `positive`, `follow_up` and `where`."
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
        horizons = (float(max(rounded, first) or time.max()),)
        text = f"The outcome names no `horizons`, so risks are given for the time {horizons[0]:g}."
        log.findings.append(Finding("note", "default_horizon", text))
    unit = (
        "periods" if len(outcome.flags) > 1 else "days" if outcome.start else f"the unit of {outcome.time!r}"
    )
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
