"""Reads CSV and its relatives, with every cell as text."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from attrs import frozen
from charset_normalizer import from_bytes

from recidia.errors import RecidiaError
from recidia.io.header import HEAD_ROWS, extent, find_header, names_found
from recidia.io.limits import check_width
from recidia.io.numbers import marks_shown
from recidia.io.table import Notes, Table

_BLOCK = 1 << 22


@frozen
class _Layout:
    encoding: str
    delimiter: str
    header: list[str]
    width: int  # of most rows, which may end in a delimiter
    lines_above: int  # of the first row of data
    decimal: str | None


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = next((block for block in iter(lambda: file.read(1 << 16), b"") if not block.isascii()), b"")
        rest = file.readline(_BLOCK)
    # A whole line, and a whole character if it is UTF-16.
    sample += rest + b"\0" * (len(rest) % 2)
    matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    if not matches:
        raise UnicodeError
    # Bytes are not valid Unicode by accident, but the library's own ranking reads a UTF-8 "≥" as "â‰¥".
    return min((match.encoding for match in matches), key="cp1252".__eq__)


def _layout(path: Path, wanted: Collection[str], encoding: str, decimal: str | None) -> _Layout:
    with path.open(encoding=encoding, newline="") as file:
        head = file.read(_BLOCK // 4).removeprefix("\ufeff")
    if "\0" in head:
        raise UnicodeError
    lines = StringIO(head, newline="").readlines()
    choices = []
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter)
        parsed = []
        with suppress(csv.Error):  # an endless cell is named when its line is read
            for row in islice(reader, HEAD_ROWS):
                parsed.append((row, reader.line_num))
        rows = [row for row, _ in parsed]
        if not any(map(extent, rows)):
            continue
        width, agreeing = Counter(len(row) for row in rows if extent(row)).most_common(1)[0]
        at = find_header(rows, wanted)
        fit = (names_found(rows[at], wanted), width > 1, agreeing, width)
        choices.append((fit, delimiter, rows[at], parsed[at][1], rows[at + 1 :]))
    if not choices:
        raise RecidiaError(f"{path.name} holds no table. It needs a header, and a row for each record.")
    _, delimiter, header, lines_above, below = max(choices, key=lambda choice: choice[0])
    check_width(extent(header))
    width = max(len(row) for row in [header, *below[:1]])
    return _Layout(encoding, delimiter, header, width, lines_above, decimal or _decimal(below, delimiter))


def _decimal(rows: list[list[str]], delimiter: str) -> str | None:
    """The file's decimal mark, or None if each column must show its own."""
    shown = marks_shown(pa.array([cell.strip() for row in rows for cell in row], pa.string()))
    if shown[","] > shown["."]:
        return None if delimiter == "," else ","
    return "." if shown["."] or delimiter == "," else None


def _may_hide_rows(cells: pa.Array, layout: _Layout) -> bool:
    """Whether a stray quotation mark may have drawn later lines into one cell."""
    if not (np.frombuffer(cells.buffers()[2], np.uint8) <= ord("\r")).any():
        return False
    many = pc.greater_equal(pc.count_substring(cells, layout.delimiter), len(layout.header) - 1)
    return bool(pc.any(pc.and_(many, pc.match_substring_regex(cells, "[\r\n]"))).as_py())


def _uneven_rows(path: Path, layout: _Layout) -> Iterator[list[str]]:
    """Rows of the header's width. Notes below the table are left out, and other misfits refused."""
    width, note = len(layout.header), None
    with path.open(encoding=layout.encoding, newline="") as file:
        reader = csv.reader(islice(file, layout.lines_above, None), delimiter=layout.delimiter, strict=True)
        line = layout.lines_above + 1
        try:
            for row in reader:
                filled = extent(row)
                if filled == 1 and len(row) < extent(layout.header):
                    note = note or (line, len(row))
                elif filled and (note or filled > width or len(row) < extent(layout.header)):
                    at, cells = note or (line, len(row))
                    raise RecidiaError(
                        f"Line {at:,} of {path.name} has {cells} cells and the header has {width}, so its values "
                        f"may be in the wrong columns. Look there for a missing or unquoted {layout.delimiter!r}."
                    )
                elif row:
                    yield (row + [""] * width)[:width]
                line = layout.lines_above + reader.line_num + 1
        except csv.Error as error:
            raise RecidiaError(
                f"Line {line:,} of {path.name} has a quotation mark that is not closed properly ({error}). "
                "Close it, or remove it."
            ) from error


def _batches(path: Path, layout: _Layout) -> Iterator[pa.RecordBatch]:
    names, done = [str(position) for position in range(layout.width)], 0
    named = names[: len(layout.header)]
    with suppress(pa.ArrowInvalid):
        for batch in pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                block_size=_BLOCK, skip_rows=layout.lines_above, column_names=names, encoding=layout.encoding
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ):
            spills = any(cells.null_count < len(batch) for cells in batch.columns[len(named) :])
            if spills or any(_may_hide_rows(cells, layout) for cells in batch.columns):
                break
            done += len(batch)
            yield batch.select(named)
        else:
            return
    # Arrow reads only even tables, and cannot say which line is at fault.
    rows = islice(_uneven_rows(path, layout), done, None)
    while block := list(islice(rows, 20_000)):
        columns = [
            pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*block, strict=True)
        ]
        yield pa.record_batch(columns, named)


def _records_only(batch: pa.RecordBatch, header: list[str]) -> pa.RecordBatch:
    """Drop empty rows, and the header where it recurs in files that were joined."""
    suspects = pa.array(np.arange(len(batch)))
    for cells, name in zip(batch.columns, header, strict=True):
        text = pc.utf8_trim(cells.take(suspects).fill_null(""), " \t\xa0\ufeff")
        suspects = suspects.filter(pc.is_in(text, pa.array(["", name.strip()])))
        if not len(suspects):
            return batch
    return batch.filter(np.isin(np.arange(len(batch)), suspects, invert=True))


def read_delimited(
    path: Path, wanted: Collection[str], encoding: str | None, decimal: str | None, rows: float
) -> Iterator[Table]:
    """The file in parts of about `rows` rows."""
    try:
        layout = _layout(path, wanted, encoding or _encoding(path), decimal)
        held: list[pa.RecordBatch] = []
        for batch in chain(_batches(path, layout), [None]):
            if batch is not None:
                held.append(_records_only(batch, layout.header))
            if held and (batch is None or sum(map(len, held)) >= rows):
                frame = pa.Table.from_batches(held).to_pandas(types_mapper=pd.ArrowDtype)
                frame.columns, held = layout.header, []
                yield Table(frame, Notes(layout.decimal))
    except UnicodeError as error:
        raise RecidiaError(
            f"{path.name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is a table, "
            'name its `encoding`, such as "cp1250", or save it as UTF-8.'
        ) from error
