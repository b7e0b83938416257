"""The steps that records add to building a cohort."""

from pathlib import Path

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.arrays import Array
from recidia.cohort.definitions import Definitions, with_conditions
from recidia.cohort.followed import Outcomes
from recidia.cohort.outcomes import MOST_BLANK, start_days
from recidia.cohort.records.case_records import CaseRecords, with_derived
from recidia.cohort.records.reading import read_records
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError
from recidia.exhibits import Finding


def join_records(source: Source, located: Definitions, own_file: Path | None, log: Log) -> CaseRecords:
    """Read the tables that the study uses. The result's `source` has the derived columns too."""
    schema, derived = source.schema, located.derived
    for name in (name for name in derived if name in source.table and not source.is_later):
        raise RecidiaError(f"The data have a column {name!r} already. Give the derived column another name.")
    used = dict.fromkeys([*schema.outcome.tables, *located.tables_for(derived)])
    for name in (name for name in located.tables if name not in used and not source.is_later):
        text = (
            f"The records {name!r} were not read, as no derived column and no part of the outcome names them."
        )
        log.findings.append(Finding("note", "records_unused", text))
    records = CaseRecords.join(source, read_records(schema, located, used, own_file, source.is_later), log)
    if derived:
        if source.is_later:
            records.check_current(records.start)
        columns = records.derive(derived, np.arange(len(source.table)), records.start)
        source = evolve(source, table=with_derived(source.table, columns))
    if records.tables and not source.is_later:
        definitions = evolve(schema.definitions, coverage=records.coverage())
        source = evolve(source, schema=evolve(schema, definitions=definitions))
    records.source = source
    return records


def placed_rows(records: CaseRecords, rows: Array, log: Log) -> Array:
    """Those of `rows` that have an id and a start. The others would seem to have no records."""
    if not records.tables:
        return rows
    if not (unplaced := records.unplaced[rows]).any():
        return rows
    start_days(records.source, rows)
    schema = records.source.schema
    if unplaced.mean() > MOST_BLANK:
        raise RecidiaError(
            f"The id {schema.id!r} is blank in {np.sum(records.person[rows] < 0):,} of {len(rows):,} rows, so their "
            "records cannot be found. Fill it in, or leave these rows out with `where`."
        )
    log.count("Left out: blank id or start", unplaced.sum(), "Their records cannot be found")
    return np.asarray(rows[~unplaced])


def derived_again(records: CaseRecords, outcomes: Outcomes) -> Outcomes:
    """With the derived columns as they stood at each row's landmark, or at each slice's entry."""
    names = records.source.schema.definitions.derived
    if outcomes.start is None or not (names or records.clock):
        return outcomes
    if outcomes.landmark is None:
        day = outcomes.start + np.asarray(outcomes.observed.entry)
    else:
        day = records.day_at(outcomes.rows, outcomes.start - outcomes.landmark, outcomes.landmark)
        outcomes = evolve(outcomes, start=day)
    return evolve(outcomes, derived=records.derive(names, outcomes.rows, day)) if names else outcomes


def in_words(records: CaseRecords) -> pd.DataFrame:
    """The `definition` of each `name`: the outcome, the derived columns and the tables."""
    schema = records.source.schema
    outcome, sentences = schema.outcome, []
    for place, ending in enumerate(outcome.ending_records):
        text = f"The first record in {with_conditions(*ending)}, dated after the start."
        sentences.append(("Competing event" if place else "Event", text))
    if records.endings:
        end = (
            f"{outcome.follow_up:g} days after the start"
            if isinstance(outcome.follow_up, int | float)
            else outcome.follow_up
        )
        wait = records.endings.wait
        text = f"From {outcome.start} until {f'{wait:,} days before ' if wait else ''}{end}."
        text += f" Days in a spell of {outcome.custody} do not count." if outcome.custody else ""
        sentences.append(("Follow-up", text))
    sentences += [(name, derived.in_words()) for name, derived in schema.definitions.derived.items()]
    if schema.definitions.derived and outcome.has_landmarks:
        sentences.append(
            ("The start", "Columns are derived again at each landmark, which then stands for the start.")
        )
    for name, table in records.tables.items():
        settings = table.settings
        text = f"A record is dated by {settings.date}. It counts from "
        text += f"{settings.known}" if settings.known else "that day"
        text += ", and its other columns are taken as known then."
        text += (
            f" The exception is {settings.end}, which is blank until that day has come."
            if settings.end
            else ""
        )
        sentences.append((f"Records in {name}", text))
    return pd.DataFrame(sentences, columns=["name", "definition"])
