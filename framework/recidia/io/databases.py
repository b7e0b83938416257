"""Reads SQLite and Parquet, whose columns have types of their own."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa

from recidia.io.layout import names_found
from recidia.io.limits import MAX_RECORDS, check_length, check_size, check_width
from recidia.io.options import Request, choose
from recidia.io.table import Codebook, Table

_BATCH = 50_000


def read_parquet(file: Path, request: Request) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(file) as parquet:
        header, length = parquet.schema_arrow.names, parquet.metadata.num_rows
        names = request.among(header)
        _check(length, names, request, file)
        for part in (
            parquet.iter_batches(request.rows, columns=names) if request.rows else [parquet.read(names)]
        ):
            frame = part.to_pandas(types_mapper=_exact, ignore_metadata=True, date_as_object=False)
            yield Table(frame, Codebook(decimal=request.options.decimal or ".", header=header))


def read_sqlite(file: Path, request: Request) -> Iterator[Table]:
    options = request.options
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
        tables = [name for (name,) in database.execute(listing)]

        def header_of(table: str) -> list[str]:
            return [
                column[0]
                for column in database.execute(f"SELECT * FROM {_quoted(table)} LIMIT 0").description
            ]

        # A study names its table. A saved model knows the columns, and so can tell which table has them.
        fit = {t: names_found(header_of(t), request.wanted) if options.earlier else 0 for t in tables}
        table = choose("table", options.table, fit, file.name)
        header = header_of(table)
        names = request.among(header)
        counting = f"SELECT count(*) FROM (SELECT 1 FROM {_quoted(table)} LIMIT {MAX_RECORDS + 1})"
        _check(database.execute(counting).fetchone()[0], names, request, file)
        # With NOT INDEXED, the rows come in the table's own order whichever columns are read.
        cursor = database.execute(
            f"SELECT {', '.join(map(_quoted, names))} FROM {_quoted(table)} NOT INDEXED"
        )
        batches = (_frame(rows, names) for rows in iter(lambda: cursor.fetchmany(request.rows or _BATCH), []))
        for frame in batches if request.rows else [_joined(list(batches), names)]:
            yield Table(frame, Codebook(decimal=options.decimal or ".", header=header))


def _check(length: int, names: Sequence[str], request: Request, file: Path) -> None:
    check_width(len(names))
    if not request.rows:
        check_length(length, file.name)
    if not request.is_long:
        check_size(length * len(names) * 4, f"Unpacked, {file.name}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _exact(kind: pa.DataType) -> pd.ArrowDtype | None:
    """NumPy would turn whole numbers with gaps into floats, and round long ids."""
    tests = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_boolean)
    return pd.ArrowDtype(kind) if any(test(kind) for test in tests) else None


def _frame(rows: list[tuple[object, ...]], names: Sequence[str]) -> pd.DataFrame:
    columns = {}
    for position, name in enumerate(names):
        cells = [row[position] for row in rows]
        try:
            columns[name] = pa.array(cells).to_pandas(types_mapper=_exact)
        except pa.ArrowException:  # SQLite lets a column mix numbers and text
            columns[name] = pd.Series(cells, dtype=object)
    return pd.DataFrame(columns)


def _joined(frames: list[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    columns = {}
    for name in names:
        parts = [frame[name] for frame in frames] or [pd.Series(dtype=object)]
        kinds = {part.dtype for part in parts if part.notna().any()}
        columns[name] = pd.concat(
            [part.astype(next(iter(kinds)) if len(kinds) == 1 else object) for part in parts],
            ignore_index=True,
        )
    return pd.DataFrame(columns)
