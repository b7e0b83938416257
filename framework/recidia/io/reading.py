"""Reads a file of any supported format, whole or in parts."""

import codecs
import zipfile
from collections.abc import Collection, Iterator
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from recidia.cohort.settings import Options
from recidia.errors import RecidiaError, listed, suggest
from recidia.io.cells import cell_text
from recidia.io.delimited import read_delimited
from recidia.io.header import HEAD_ROWS, extent, find_header, names_found
from recidia.io.limits import check_size, check_width
from recidia.io.table import Notes, Table, name_key
from recidia.levels import level_key

_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_STATISTICAL = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}
_UNREAD = (".gz", ".bz2", ".xz", ".zip", ".7z", ".rds", ".rdata", ".json", ".pdf", ".pkl", ".feather")


def read_table(path: str | PathLike[str], wanted: Collection[str], options: Options) -> Table:
    """The whole file. `wanted` are names that help to find the header and the sheet."""
    (table,) = read_parts(path, wanted, options, inf)
    return table


def read_parts(
    path: str | PathLike[str], wanted: Collection[str], options: Options, rows: float
) -> Iterator[Table]:
    """The file in parts of about `rows` rows, if its format allows. Rows are numbered from 1."""
    file, done = Path(path).expanduser(), 0
    if not file.is_file():
        nearby = [other.name for other in file.parent.glob(f"*{file.suffix}") if other.is_file()]
        raise RecidiaError(
            f"There is no data file {file}. {suggest(file.name, nearby) if nearby else ''}".strip()
        )
    if options.encoding:
        try:
            codecs.lookup(options.encoding)
        except LookupError as error:
            raise RecidiaError(f'{options.encoding!r} is no `encoding`. Try "utf-8" or "cp1252".') from error
    try:
        for table in _parts(file, wanted, options, rows):
            if len(table):
                table.frame.index = pd.RangeIndex(done + 1, done + 1 + len(table))
                done += len(table)
                yield table
    except (RecidiaError, MemoryError):
        raise
    except Exception as error:  # each reader has errors of its own
        raise RecidiaError(
            f"{file.name} cannot be read ({error}). Check that it is whole, and that its ending fits its format."
        ) from error
    if not done:
        raise RecidiaError(f"{file.name} has no rows of data. Export it again.")


def _parts(file: Path, wanted: Collection[str], options: Options, rows: float) -> Iterator[Table]:
    suffix = file.suffix.lower()
    if suffix in _UNREAD:
        raise RecidiaError(
            f"{file.name} is not CSV, Excel, Stata, SPSS, SAS or Parquet. Unpack or export it first."
        )
    if rows == inf or suffix in _EXCEL or suffix in _STATISTICAL:
        check_size(file.stat().st_size, file.name)
    if suffix in _EXCEL:
        yield _read_excel(file, wanted, options)
    elif suffix in _STATISTICAL:
        yield _read_statistical(file, options)
    elif suffix in _PARQUET:
        yield from _read_parquet(file, options, rows)
    else:
        yield from read_delimited(file, wanted, options.encoding, options.decimal, rows)


def _read_parquet(file: Path, options: Options, rows: float) -> Iterator[Table]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    def exact(kind: pa.DataType) -> Any:
        """NumPy would turn whole numbers with gaps into floats, and round long ids."""
        is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
        return (
            pd.ArrowDtype(kind) if is_text or pa.types.is_integer(kind) or pa.types.is_boolean(kind) else None
        )

    with ParquetFile(file) as parquet:
        about = parquet.metadata
        check_width(about.num_columns)
        if rows == inf:
            check_size(about.num_rows * about.num_columns * 4, f"Unpacked, {file.name}")
        for part in [parquet.read()] if rows == inf else parquet.iter_batches(int(rows)):
            yield Table(
                part.to_pandas(types_mapper=exact, ignore_metadata=True), Notes(options.decimal or ".")
            )


def _read_excel(file: Path, wanted: Collection[str], options: Options) -> Table:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), f"Unpacked, {file.name}")
    with CalamineWorkbook.from_path(file) as book:
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise RecidiaError(
                f"{file.name} has no sheet {options.sheet!r}. {suggest(options.sheet, book.sheet_names)}"
            )
        sheets = []
        for name in [options.sheet] if options.sheet else book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            head = [[cell_text(cell) for cell in row] for row in sheet.to_python(nrows=HEAD_ROWS)]
            if any(map(extent, head)):
                at = find_header(head, wanted)
                sheets.append((names_found(head[at], wanted), name, sheet, at, head[at]))
    if not sheets:
        return Table(pd.DataFrame())
    most = max(found for found, *_ in sheets)
    best = [entry for entry in sheets if entry[0] == most]
    if len(best) > 1:
        raise RecidiaError(
            f"{file.name} has the sheets {listed(entry[1] for entry in best)}. Name the one to read with `sheet`."
        )
    _, _, sheet, at, header = best[0]
    check_width(extent(header))
    records = (row for row in sheet.to_python()[at + 1 :] if any(str(cell).strip() for cell in row))
    frame = pd.DataFrame(records, columns=header, dtype=object)
    return Table(frame.mask(frame == "").infer_objects(), Notes(options.decimal or "."))


def _read_statistical(file: Path, options: Options) -> Table:
    """Codes that the file declares missing arrive as blanks, and lose their labels."""
    import pyreadstat

    kind = _STATISTICAL[file.suffix.lower()]
    read = getattr(pyreadstat, f"read_{kind}")
    extras: dict[str, Any] = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
    _, about = read(
        str(file), metadataonly=True, **extras, **({"user_missing": True} if kind == "sav" else {})
    )
    check_width(about.number_columns)
    check_size((about.number_rows or 0) * about.number_columns * 4, f"Unpacked, {file.name}")
    catalog = file.with_suffix(".sas7bcat")
    if kind == "sas7bdat" and (
        catalog.is_file() or (catalog := file.with_name("formats.sas7bcat")).is_file()
    ):
        about.variable_value_labels = {
            name: formats[label]
            for formats in [pyreadstat.read_sas7bcat(str(catalog), **extras)[1].value_labels]
            for name, label in about.variable_to_label.items()
            if label in formats
        }
    frame, _ = read(str(file), **extras)
    labels = {}
    for name, by_code in about.variable_value_labels.items():
        is_text = about.readstat_variable_types[name] == "string"
        declared = about.missing_ranges.get(name, [])
        codes = [code for code in by_code if isinstance(code, str) == is_text and code == code]
        labels[name_key(name)] = {
            level_key(code): by_code[code].strip()
            for code in sorted(codes)
            if by_code[code].strip() and not any(span["lo"] <= code <= span["hi"] for span in declared)
        }
    single = [name for name, stored in about.readstat_variable_types.items() if stored == "float"]
    frame = frame.astype(dict.fromkeys(frame[single].select_dtypes(float), "float32"))
    ordinal = [name_key(name) for name, measure in about.variable_measure.items() if measure == "ordinal"]
    return Table(frame, Notes(options.decimal or ".", labels, ordinal))
