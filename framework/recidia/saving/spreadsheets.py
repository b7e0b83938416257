"""Writes tables that a spreadsheet opens as they are."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd

from recidia.errors import RecidiaError
from recidia.files import atomic

_ROWS_IN_A_SHEET = 1_048_575
_FORMULA = r"\s*[=+\-@]"
_PLAIN_NUMBER = r"\s*[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?\s*"


def _as_text(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype.kind != "O":
        return cells
    text = cells.astype("string[pyarrow]")
    risky = text.str.match(_FORMULA, na=False)
    return (
        text.mask(risky & ~text.str.fullmatch(_PLAIN_NUMBER, na=False), "'" + text) if risky.any() else cells
    )


def write_csv(frame: pd.DataFrame, file: IO[bytes], header: bool = True, separator: str = ",") -> None:
    if frame.index.name is not None:
        frame = frame.reset_index()
    safe = pd.DataFrame({position: _as_text(cells) for position, (_, cells) in enumerate(frame.items())})
    names = _as_text(pd.Series([str(name) for name in frame.columns], dtype=object)).tolist()
    # With both characters in the line ending, a cell that holds either is quoted and cannot start a row.
    safe.to_csv(file, index=False, header=header and names, sep=separator, lineterminator="\r\n")


def write_personal(parts: Iterable[pd.DataFrame], path: str | PathLike[str]) -> None:
    """Write people's rows in the format that the name says, to a file that only its owner can read."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise RecidiaError(
            f"{suffix} files cannot be written. End the name in .csv, .tsv, .xlsx or .parquet."
        )
    with atomic(path, private=True) as file:
        _WRITERS[suffix](parts, file)


def _write_text(parts: Iterable[pd.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    for number, part in enumerate(parts):
        write_csv(part, file, number == 0, separator)


def _write_parquet(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    from pyarrow import Table
    from pyarrow.parquet import ParquetWriter

    # A column that is blank throughout one part must still be text.
    typed = (part.astype({name: "string" for name in part if part[name].dtype == object}) for part in parts)
    tables = (Table.from_pandas(part, preserve_index=False) for part in typed)
    with ParquetWriter(file, (first := next(tables)).schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    held, rows = [], 0
    for part in parts:
        held.append(part)
        if (rows := rows + len(part)) > _ROWS_IN_A_SHEET:
            raise RecidiaError(f"A sheet holds {_ROWS_IN_A_SHEET:,} rows at most. Write .csv or .parquet.")
    frame, book = pd.concat(held), Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"  # never a formula
        return text if value else None

    for row in [frame.columns, *frame.astype(object).where(frame.notna(), "").to_numpy()]:
        sheet.append([cell(value) for value in row])
    book.save(file)


_WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], IO[bytes]], None]] = {
    **dict.fromkeys(["", ".csv", ".txt"], _write_text),
    ".tsv": partial(_write_text, separator="\t"),
    ".xlsx": _write_workbook,
    **dict.fromkeys([".parquet", ".pq"], _write_parquet),
}
