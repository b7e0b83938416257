"""Reads CSV and its relatives, with every cell as text."""

import codecs
import re
from collections import Counter
from collections.abc import Collection, Iterator
from io import TextIOWrapper
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import frozen
from charset_normalizer import from_bytes

from recidia.errors import RecidiaError
from recidia.io.layout import HEAD_ROWS, extent, find_end, find_header, names_found, records_among
from recidia.io.limits import MAX_COLUMNS, check_length
from recidia.io.numbers import decimal_mark
from recidia.io.options import FileOptions, Request
from recidia.io.packed import blocks, check_unpacked, unpacked
from recidia.io.splitting import LINE_END, Block, count_lines, single_spaced, split, split_head, whole_rows
from recidia.io.table import Codebook, Table

_BLOCK = 1 << 22


@frozen
class _Layout:
    delimiter: str
    header: list[str]
    columns: list[int]  # the positions to read
    start: int  # the characters above the first row of data
    width: int  # of most rows, which may end in a delimiter
    decimal: str | None

    @property
    def names(self) -> list[str]:
        return [self.header[at] for at in self.columns]


def read_delimited(file: Path, request: Request) -> Iterator[Table]:
    check_unpacked(file)
    encoding = request.options.encoding or _encoding(file, request.options.earlier)
    try:
        with unpacked(file) as stream, TextIOWrapper(stream, encoding, newline="") as text:
            yield from _tables(text, request, file.name)
    except UnicodeError as error:
        stray = ""
        if isinstance(error, UnicodeDecodeError):
            before = error.object[max(error.start - 30, 0) : error.start].decode(encoding, "ignore")
            stray = f" Correct the stray byte {error.object[error.start]:#x} that follows {before!r}."
        raise RecidiaError(
            f"{file.name} is not text in {encoding} throughout.{stray} If it has another `encoding`, name that, "
            'such as "latin-1" or "cp1250", or save it as UTF-8.'
        ) from error


def _encoding(file: Path, earlier: FileOptions | None) -> str:
    """Unicode if the bytes are that, which they never are by accident. One code page looks much like another."""
    size = _BLOCK // 4
    rest = dropwhile(bytes.isascii, blocks(file, size))
    sample = b"".join(islice(rest, 2))
    if len(sample) == 2 * size:  # a character may be cut in two at its end
        sample = sample.rstrip(bytes(range(128, 256))).ljust(2 * size)
    if unicode := from_bytes(sample, cp_isolation=["utf_8", "utf_16"], threshold=1e9).best():
        return codecs.lookup(unicode.encoding).name
    if len(re.findall(rb"[\xc2-\xf4][\x80-\xbf]", sample)) > sample.decode(errors="replace").count("\ufffd"):
        return (
            "utf-8"  # with a stray byte, which is then named: a code page would garble all the other accents
        )
    named = earlier and earlier.encoding
    return named if named and not codecs.lookup(named).name.startswith(("utf", "ascii")) else "cp1252"


def _tables(text: TextIO, request: Request, file: str) -> Iterator[Table]:
    pieces = iter(lambda: text.read(_BLOCK) + text.readline(_BLOCK), "")
    head = next(pieces, "").removeprefix("\ufeff")
    if "\0" in head:
        raise RecidiaError(
            f"{file} is not text, or has NUL characters in it. If it has another `encoding`, name that, "
            'such as "utf-16-le", or export it again.'
        )
    layout = _layout(head, request, file)
    line, held, skipped = count_lines(head[: layout.start]) + 1, [], Counter[str]()
    for block in whole_rows(chain([head[layout.start :]], pieces), line, layout.delimiter, _BLOCK // 2, file):
        held.append(_records(block, layout, bool(request.rows), skipped, file))
        check_length(length := sum(map(len, held)), file)
        if block.is_last or (request.rows and length >= request.rows):
            codebook = Codebook(decimal=layout.decimal, skipped=dict(+skipped), header=layout.header)
            yield Table(_frame(pa.concat_tables(held)).set_axis(layout.names, axis=1), codebook)
            held, skipped = [], Counter()


def _layout(text: str, request: Request, file: str) -> _Layout:
    ends = [found.end() for found in islice(LINE_END.finditer(text), HEAD_ROWS)]
    head = text[: ends[-1]] if len(ends) == HEAD_ROWS else text
    marks = [mark for mark in ",;\t|" if mark in head or mark == ","]
    marks += [" "] * (
        0 < max((len(line.split()) - 1 for line in head.splitlines()), default=0) < MAX_COLUMNS // 2
    )
    splits = {mark: split_head(single_spaced(head, mark), mark) for mark in marks}
    filled = [mark for mark in marks if any(extent(cells) for _, cells in splits[mark])]
    if "," not in filled:
        raise RecidiaError(f"{file} holds no table. It needs a header, and a row for each record.")
    delimiter = max(filled, key=lambda mark: _fit([cells for _, cells in splits[mark]], mark, request.wanted))
    texts, rows = zip(*splits[delimiter], strict=True)
    at = find_header(rows, request.wanted)
    header, below = rows[at], rows[at + 1 :]

    end, spaced = 0, single_spaced(head, delimiter)
    for row in texts[: at + 1]:
        end = spaced.index(row, end) + len(row)
    names, cells = set(request.among(header)), [cell.strip() for row in below for cell in row]
    return _Layout(
        delimiter,
        header,
        # The first two columns help to tell records from other rows.
        columns=[position for position, name in enumerate(header) if position < 2 or name in names],
        start=[*ends, len(head)][len(LINE_END.findall(spaced, 0, end))],
        width=max(map(len, [header, *below[:1]])),
        decimal=request.options.decimal or _decimal(cells, delimiter, len(below)),
    )


def _fit(rows: list[list[str]], delimiter: str, wanted: Collection[str]) -> tuple[int, ...]:
    """The right delimiter shows the wanted names, and gives many rows the same number of cells."""
    width, agreeing = Counter(len(row) for row in rows if extent(row)).most_common(1)[0]
    is_split = width > 1 and (delimiter != " " or agreeing > 0.8 * len(rows))
    return names_found(rows[find_header(rows, wanted)], wanted), is_split, delimiter != " ", agreeing, width


def _decimal(cells: list[str], delimiter: str, rows: int) -> str | None:
    """The file's decimal mark, or None if each column must show its own."""
    shown = decimal_mark(pa.array(cells, pa.string()))
    if delimiter != "," or shown == ".":
        return shown
    # Commas between the cells imply a point within them, unless a few rows hold a quoted "1,250".
    is_unclear = rows < 20 and any(re.fullmatch(r"[+-]?\d{1,3},\d{3}", cell) for cell in cells)
    return None if shown or is_unclear else "."


def _records(block: Block, layout: _Layout, keep_blank: bool, skipped: Counter[str], file: str) -> pa.Table:
    """A block's records. Other rows are counted in `skipped`, or refused if they may be damaged records."""
    named = len(layout.header)
    read = range(named) if block.is_last else layout.columns
    table, counts, uneven = split(block.text, layout.delimiter, layout.width, named, read)
    is_misfit, end = (counts > named) | (counts < extent(layout.header)), len(table)
    if block.is_last:
        while end and is_misfit[end - 1] and counts[end - 1] == 1:  # a line without any delimiter is a note
            end -= 1
        end, table = find_end(_frame(table[:end]), layout.decimal), table.select(layout.columns)
    keep = records_among(
        lambda at: table[at].combine_chunks(), layout.names, end, keep_blank, block.is_last, skipped
    )
    for at in np.flatnonzero(is_misfit & keep):
        texts = (
            row.text for row in uneven if row.cells == counts[at] and row.text.strip(layout.delimiter + " ")
        )
        found = (re.search(rf"(?<![^\r\n]){re.escape(text)}(?![^\r\n])", block.text) for text in texts)
        line = block.line + next((count_lines(block.text[: row.start()]) for row in found if row), at)
        raise RecidiaError(
            f"Line {line:,} of {file} has {counts[at]} cells and the header has {named}, so its values may be in "
            f"the wrong columns. Look there for a missing or unquoted {layout.delimiter!r}."
        )
    return table if keep.all() else table.filter(keep)


def _frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame
