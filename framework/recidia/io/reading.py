"""Reads a file of any supported format, whole or in parts."""

import codecs
import zipfile
from collections.abc import Collection, Iterator
from os import PathLike
from pathlib import Path

import pandas as pd

from recidia.errors import RecidiaError, suggest
from recidia.io import limits
from recidia.io.databases import read_parquet, read_sqlite
from recidia.io.delimited import read_delimited
from recidia.io.options import FileOptions, Request
from recidia.io.packed import ZIP, blocks, first_bytes
from recidia.io.table import Table
from recidia.io.workbooks import read_workbook

__all__ = ["FileOptions", "is_database", "read_parts", "read_table"]

_SIGNATURES = {
    b"SQLite format 3": "sqlite",
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
}
# An .xls without the signature is text, which many systems export under that name.
_ENDINGS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], "workbook"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".sqlite", ".sqlite3", ".db"], "sqlite"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "r"),
    **dict.fromkeys([".sav", ".zsav"], "sav"),
    **{f".{kind}": kind for kind in ("por", "dta", "sas7bdat", "xpt")},
    **dict.fromkeys([".7z", ".json", ".pdf", ".pkl", ".feather", ".docx"], "unread"),
}


def read_table(
    path: str | PathLike[str],
    wanted: Collection[str],
    options: FileOptions,
    only: bool = False,
    records: bool = False,
) -> Table:
    """The whole file. `wanted` are names that help to find the header and the sheet.

    With `only`, other columns need not be read. Then, or as a table of `records`, the file may be very long,
    or have no rows.
    """
    (table,) = _read(path, Request(wanted, options, only, is_long=only or records))
    return table


def read_parts(
    path: str | PathLike[str], wanted: Collection[str], options: FileOptions, rows: int
) -> Iterator[Table]:
    """The wanted columns in parts of about `rows` rows, if the format allows. Blank records keep their place."""
    return _read(path, Request(wanted, options, only=True, is_long=True, rows=rows))


def is_database(path: str | PathLike[str]) -> bool:
    """Whether a file holds tables by name."""
    file = Path(path).expanduser()
    return file.is_file() and _format(file) in ("sqlite", "r")


def _read(path: str | PathLike[str], request: Request) -> Iterator[Table]:
    """Rows are numbered from 1."""
    file, done = Path(path).expanduser(), 0
    if not file.is_file():
        nearby = [other.name for other in file.parent.glob(f"*{file.suffix}") if other.is_file()]
        raise RecidiaError(
            f"There is no data file {file}. {suggest(file.name, nearby) if nearby else ''}".strip()
        )
    try:
        codecs.lookup(request.options.encoding or "utf-8")
    except LookupError as error:
        raise RecidiaError(
            f'{request.options.encoding!r} is no `encoding`. Try "utf-8" or "cp1252".'
        ) from error
    try:
        for table in _parts(file, request):
            table.frame.index = pd.RangeIndex(done + 1, done + 1 + len(table))
            done += len(table)
            yield table
    except (RecidiaError, MemoryError):
        raise
    except Exception as error:  # each reader has errors of its own
        raise RecidiaError(
            f"{file.name} cannot be read ({error}). Check that it is whole, and that its ending fits its format."
        ) from error
    if not done and (request.rows or not request.is_long):
        raise RecidiaError(f"{file.name} has no rows of data. Export it again.")


def _format(file: Path) -> str:
    start = first_bytes(file)
    if start.startswith(ZIP):
        with zipfile.ZipFile(file) as archive:
            if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
                return "workbook"
    signed = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
    return next(signed, _ENDINGS.get(file.suffix.lower(), "text"))


def _parts(file: Path, request: Request) -> Iterator[Table]:
    kind, size = _format(file), file.stat().st_size
    if kind == "unread":
        raise RecidiaError(
            f"{file.name} is not CSV, Excel, Stata, SPSS, SAS, R, SQLite or Parquet. Export it as one of these."
        )
    if kind in ("workbook", "r") or not (request.is_long or kind == "sqlite"):
        limits.check_size(size, file.name)
    if kind == "text" and not request.rows and size > 10 * limits.MAX_RECORDS:  # refuse before parsing
        limits.check_length(sum(block.count(b"\n") for block in blocks(file)) - 1, file.name)
    readers = {
        "text": read_delimited,
        "workbook": read_workbook,
        "parquet": read_parquet,
        "sqlite": read_sqlite,
    }
    if kind in readers:
        return readers[kind](file, request)
    # These two are slow to import.
    if kind == "r":
        from recidia.io.r import read_r

        return read_r(file, request)
    from recidia.io.labelled import read_labelled

    return read_labelled(file, request, kind)
