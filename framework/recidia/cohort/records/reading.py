"""Finds and reads the tables of records that a study or a saved model needs."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from attrs import evolve

from recidia.cohort.definitions import Definitions, Records
from recidia.cohort.records.table import in_records
from recidia.cohort.schema import Schema
from recidia.errors import RecidiaError
from recidia.io.limits import check_length
from recidia.io.reading import FileOptions, is_database, read_table
from recidia.io.table import Table


def read_records(
    schema: Schema, located: Definitions, names: Iterable[str], own_file: Path | None, is_later: bool
) -> dict[str, tuple[Records, Table]]:
    """Each table as it is written, with its settings. The data's own settings fill in those that it lacks."""
    options, tables = schema.options, {name: located.tables[name] for name in names}
    for name, records in tables.items():
        if records.path is None and not (own_file and _may_hold(own_file, records)):
            raise RecidiaError(
                f"The model needs the records {name!r}, as they stand now. Give them with --records {name}=PATH, "
                f'or in Python with records={{"{name}": ...}}.'
                if is_later
                else f"The records {name!r} need a `path`, or their `table` or `sheet` in the data's own file."
            )
    found = {}
    for name, records in tables.items():
        day_first = options.day_first if records.day_first is None else records.day_first
        records = evolve(
            records,
            id=records.id or options.id,
            day_first=day_first,
            decimal=records.decimal or options.decimal,
        )
        with in_records(name):
            found[name] = records, _read(records, _columns(schema, name, records), own_file)
    return found


def _may_hold(file: Path, records: Records) -> bool:
    is_workbook = file.suffix.lower().startswith((".xls", ".ods"))
    return bool((records.table and is_database(file)) or (records.sheet and is_workbook))


def _columns(schema: Schema, table: str, records: Records) -> dict[str, str]:
    """The columns that the table must have, and the setting that names each."""
    columns: dict[str, str] = {}
    for name, derived in schema.definitions.derived.items():
        columns |= dict.fromkeys(derived.record_columns if derived.table == table else (), f"derived.{name}")
    own = {"id": records.id, "date": records.date, "known": records.known, "end": records.end}
    return columns | {name: key for key, name in own.items() if name is not None}


def _read(records: Records, columns: dict[str, str], own_file: Path | None) -> Table:
    if isinstance(records.path, pd.DataFrame):
        check_length(len(records.path), "The frame")
        table = Table.of(records.path, records.decimal)
    else:
        options = FileOptions(
            table=records.table, sheet=records.sheet, encoding=records.encoding, decimal=records.decimal,
            earlier=FileOptions(),  # among several tables, take the one with the columns
        )  # fmt: skip
        table = read_table(records.path or str(own_file), columns, options, records=True)
    for column, setting in columns.items():
        table.require(column, setting)
    return table
