"""Each row's outcome, from tables of records."""

import numpy as np

from recidia.arrays import Array, Level
from recidia.cohort.definitions import with_conditions
from recidia.cohort.followed import Outcomes
from recidia.cohort.outcomes import MOST_BLANK, follow_up_lengths, numbered, start_days
from recidia.cohort.records.case_records import CaseRecords
from recidia.cohort.records.follow_up import LAG_SHARE, Custody, Endings, Qualifying
from recidia.cohort.records.table import in_records
from recidia.cohort.settings import Outcome
from recidia.cohort.source import Log
from recidia.errors import RecidiaError
from recidia.exhibits import Finding
from recidia.observed import Observed


def outcomes_from(records: CaseRecords, rows: Array, log: Log) -> Outcomes:
    """Those of `rows` that were followed, each with the first record that ended its follow-up."""
    source, outcome = records.source, records.source.schema.outcome
    causes: dict[Level, Qualifying] = {}
    for name, conditions in outcome.ending_records:
        with in_records(name):
            causes.setdefault(
                with_conditions(name, conditions), Qualifying.of(records.tables[name], conditions)
            )
    events = next(iter(causes.values()))
    start = np.asarray(start_days(source, rows))
    known_by = start + np.floor(np.asarray(follow_up_lengths(source, rows, start)))
    if (blank := np.isnan(known_by)).mean() > MOST_BLANK:
        raise RecidiaError(
            f"`follow_up` is blank in {blank.sum():,} of {len(rows):,} rows. Records cannot show how long "
            "someone was observed, so fill it in."
        )
    log.count("Left out: blank follow_up", blank.sum())
    wait = _wait(outcome, events, log)
    followed = known_by - wait > start
    log.count("Left out: start too late to be followed", (~followed & ~blank).sum())
    if not followed.any():
        raise RecidiaError(
            f"Every row starts after the end of follow-up{f', less the `wait` of {wait} days' if wait else ''}. "
            "Set `follow_up` to the day on which the records were extracted."
        )
    order = np.flatnonzero(followed)
    order = order[records.in_order(rows[order])]
    person, start, known_by = records.person[rows[order]], start[order], known_by[order]
    records.tables[str(outcome.records)].check_reaches(
        known_by,
        "the end of follow-up",
        "If it is incomplete, the rates are too low: check `follow_up`.",
        "serious",
    )
    log.count(
        "Rows with an earlier record that became known only after the start",
        events.pending(person, start).sum(),
        "Such a record is neither history nor the event",
    )

    extracted = np.full(len(records.person), np.nan)
    extracted[rows[order]] = known_by
    records.endings = Endings(causes, records.person, extracted, wait, records.clock)
    cause, day, time = records.endings.follow(rows[order], start)
    if records.clock is not None:
        _review_custody(records.clock.custody, person, day, cause, time, log)
    outcomes = Outcomes(rows[order], Observed.of_causes(cause, time), start, dict(enumerate(causes, 1)))
    return numbered(outcomes.take(order.argsort(kind="stable")), log)


def _wait(outcome: Outcome, events: Qualifying, log: Log) -> int:
    wait = events.usual_wait() if outcome.wait is None else outcome.wait
    if wait and outcome.wait is None:
        text = (
            f"{LAG_SHARE:.0%} of the records in {outcome.records!r} become known within {wait:,} days. Later "
            "offences may not be in the table yet, so follow-up ends that many days early. `wait` changes this."
        )
        log.findings.append(Finding("note", "wait", text))
    return wait


def _review_custody(custody: Custody, person: Array, day: Array, cause: Array, time: Array, log: Log) -> None:
    inside = custody.holds(person, day)
    log.count("Events during custody", (inside & (cause == 1)).sum(), "Counted at the days at liberty so far")
    log.count("Never at liberty", (time == 0).sum(), "A custody spell covers all of their follow-up")
    ended_inside = inside & (cause == 0)
    log.count("In custody at the end of follow-up", ended_inside.sum(), "Censored at their days at liberty")
    if ended_inside.any():
        share = ended_inside.mean()
        text = (
            f"{f'{share:.0%}' if share >= 0.01 else 'Under 1%'} of the rows end in custody without the event, and "
            "are censored. Such people tend to be among the riskiest, so the rates may be too low. To count a "
            "return to custody as an outcome of its own, name its table under `competing`."
        )
        log.findings.append(Finding("caution" if share >= 0.02 else "note", "ended_in_custody", text))
    if (never := (time == 0).mean()) > 0.05:
        text = (
            f"{never:.0%} of the rows have no day at liberty. A spell with a blank end runs to the end of "
            "follow-up, so check that old spells were closed, and that `start` is the day of release."
        )
        log.findings.append(Finding("serious", "never_at_liberty", text))
