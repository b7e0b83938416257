"""Reads CSV and its relatives, with every cell as text."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import TextIOWrapper
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from attrs import frozen
from charset_normalizer import from_bytes

from recidia.errors import RecidiaError
from recidia.io import limits
from recidia.io.layout import HEAD_ROWS, extent, find_end, find_header, names_found, records_among
from recidia.io.numbers import decimal_mark
from recidia.io.options import FileOptions, Request
from recidia.io.packed import blocks, check_unpacked, unpacked
from recidia.io.table import Codebook, Table

_BLOCK = 1 << 22
_LINE_END = re.compile(r"\r\n?|\n")


class _Uneven(NamedTuple):
    """A row with another number of cells than expected."""

    at: int
    cells: int
    text: str


@frozen
class _Layout:
    delimiter: str
    header: list[str]
    start: int  # the characters above the first row of data
    width: int  # of most rows, which may end in a delimiter
    decimal: str | None


def read_delimited(file: Path, request: Request) -> Iterator[Table]:
    check_unpacked(file)
    encoding = request.options.encoding or _encoding(file, request.options.earlier)
    try:
        with unpacked(file) as stream, TextIOWrapper(stream, encoding, newline="") as text:
            head = (text.read(_BLOCK // 4) + text.readline(_BLOCK)).removeprefix("\ufeff")
            if "\0" in head:
                raise UnicodeError
            layout = _layout(head, request, file)
            held: list[pa.Table] = []
            skipped, columns = Counter[str](), _columns(layout.header, request)
            for block, line, is_last in _blocks(head, text, layout, file):
                held.append(_records(block, line, is_last, layout, columns, request, skipped, file))
                limits.check_length(sum(map(len, held)), file.name)
                if is_last or (request.rows and sum(map(len, held)) >= request.rows):
                    frame = _frame(pa.concat_tables(held)).set_axis(
                        [layout.header[at] for at in columns], axis=1
                    )
                    yield Table(
                        frame, Codebook(decimal=layout.decimal, skipped=dict(+skipped), header=layout.header)
                    )
                    held, skipped = [], Counter()
    except UnicodeError as error:
        stray = ""
        if isinstance(error, UnicodeDecodeError):
            stray = f" It has the stray byte {error.object[error.start]:#x}."
        raise RecidiaError(
            f"{file.name} is not text in {encoding} throughout.{stray} If it is a table, name its `encoding`, "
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
    named = earlier and earlier.encoding
    return named if named and not codecs.lookup(named).name.startswith(("utf", "ascii")) else "cp1252"


def _parse(
    text: str, delimiter: str, width: int, columns: Sequence[int] = ()
) -> tuple[pa.Table, list[_Uneven]]:
    """The rows that have `width` cells, and the others. Empty lines are rows only in a single column."""
    names, uneven = [str(position) for position in range(width)], []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(_Uneven(row.number - 1, row.actual_columns, row.text))
        return "skip"

    data = (text or "\n").encode()
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, ignore_empty_lines=width > 1, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            include_columns=[names[position] for position in columns],
        ),
    )
    return table, uneven


def _padded(rows: Sequence[_Uneven], delimiter: str, width: int) -> pa.Table:
    """Uneven rows, filled up to `width` cells or to the longest of them."""
    width = max(width, 2, *(row.cells for row in rows))
    limits.check_width(width)
    return _parse("\n".join(row.text + delimiter * (width - row.cells) for row in rows), delimiter, width)[0]


def _single_spaced(text: str, delimiter: str) -> str:
    """Columns that spaces set apart may be lined up with several."""
    if delimiter != " ":
        return text
    return re.sub(r'("[^"]*")|(?<![^\r\n ]) +| +(?![^\r\n])', r"\1", text)


def _layout(head: str, request: Request, file: Path) -> _Layout:
    """Try each delimiter on the first lines."""
    ends = [found.end() for _, found in zip(range(HEAD_ROWS), _LINE_END.finditer(head), strict=False)]
    head = head[: ends[-1]] if len(ends) == HEAD_ROWS else head
    choices = []
    for delimiter in (mark for mark in ",;\t| " if mark in head or mark == ","):
        # No row has this many cells, so each comes back with its text.
        width = min(head.count(delimiter), 2 * limits.MAX_COLUMNS) + 2
        lines = _parse(_single_spaced(head, delimiter), delimiter, width, [0])[1]
        if delimiter == " " and any(row.cells > limits.MAX_COLUMNS for row in lines):
            continue
        cells = zip(*_padded(lines, delimiter, 1).to_pydict().values(), strict=True)
        rows = [[cell or "" for cell in row[: line.cells]] for row, line in zip(cells, lines, strict=False)]
        if not any(map(extent, rows)):
            continue
        width, agreeing = Counter(len(row) for row in rows if extent(row)).most_common(1)[0]
        at = find_header(rows, request.wanted)
        is_split = width > 1 and (delimiter != " " or agreeing > 0.8 * len(rows))
        fit = (names_found(rows[at], request.wanted), is_split, delimiter != " ", agreeing, width)
        choices.append((fit, delimiter, lines[: at + 1], rows[at], rows[at + 1 :]))
    if not choices:
        raise RecidiaError(f"{file.name} holds no table. It needs a header, and a row for each record.")
    _, delimiter, above, header, below = max(choices, key=lambda choice: choice[0])
    start, spaced = 0, _single_spaced(head, delimiter)
    for row in above:
        start = spaced.index(row.text, start) + len(row.text)
    start = [*ends, len(head)][len(_LINE_END.findall(spaced, 0, start))]
    decimal = request.options.decimal or _decimal(
        [cell.strip() for row in below for cell in row], delimiter, len(below)
    )
    return _Layout(delimiter, header, start, max(len(row) for row in [header, *below[:1]]), decimal)


def _decimal(cells: list[str], delimiter: str, rows: int) -> str | None:
    """The file's decimal mark, or None if each column must show its own."""
    shown = decimal_mark(pa.array(cells, pa.string()))
    if delimiter != "," or shown == ".":
        return shown
    # Commas between the cells imply a point within them, unless a few rows hold a quoted "1,250".
    is_unclear = rows < 20 and any(re.fullmatch(r"[+-]?\d{1,3},\d{3}", cell) for cell in cells)
    return None if shown or is_unclear else "."


def _blocks(head: str, text: TextIO, layout: _Layout, file: Path) -> Iterator[tuple[str, int, bool]]:
    """Whole rows, the number of their first line, and whether they are the last. Those include any footer."""
    delimiter, block = layout.delimiter, head[layout.start :]
    line, blanks = _count_lines(head[: layout.start]) + 1, delimiter + " \r\n"
    for more in chain(iter(lambda: text.read(_BLOCK) + text.readline(_BLOCK), ""), [""]):
        if more and (len(block) < _BLOCK // 2 or len(more.rstrip(blanks)) < _BLOCK // 2):
            block += more
            continue
        if (opened := _open_quote(block, delimiter)) is not None:
            if _open_quote(block + more, delimiter) == opened:
                raise RecidiaError(
                    f"Line {line + _count_lines(block[:opened]):,} of {file.name} has a quotation mark that is "
                    "not closed properly. Close it, or remove it."
                )
            cut = max(block.rfind("\n", 0, opened), block.rfind("\r", 0, opened)) + 1
            if _open_quote(block[:cut], delimiter) is not None or not cut:
                block += more
                continue
            block, more = block[:cut], block[cut:] + more
        if not more:
            filled = _LINE_END.search(block, len(block.rstrip(blanks)))
            block = block[: filled.start()] if filled else block
        yield _single_spaced(block, delimiter), line, not more
        block, line = more, line + _count_lines(block)


def _count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _open_quote(block: str, delimiter: str) -> int | None:
    """Where a quoted cell begins that runs past its line and does not end properly. It would swallow rows."""
    if '"' not in block:
        return None
    characters = np.frombuffer(block.encode() + b"\n", np.uint8)
    quotes, breaks = np.flatnonzero(characters == ord('"')), np.flatnonzero(characters <= ord("\r"))
    if not (np.searchsorted(quotes, breaks[characters[breaks] != ord("\t")]) % 2).any():
        return None
    inside = rf"[^{re.escape(delimiter)}\r\n]"
    cell = rf'(?<={inside})"|"(?:[^"]++|"")*+"(?!{inside})|"(?:[^"\r\n]++|"")*+"'
    sound = re.match(rf'(?:[^"]++|{cell})*+', block)
    return sound.end() if sound and sound.end() < len(block) else None


def _columns(header: Sequence[str], request: Request) -> list[int]:
    """The positions to read. The first two help to tell records from other rows."""
    names = set(request.among(header))
    return [at for at, name in enumerate(header) if at < 2 or name in names]


def _records(
    block: str,
    line: int,
    is_last: bool,
    layout: _Layout,
    columns: list[int],
    request: Request,
    skipped: Counter[str],
    file: Path,
) -> pa.Table:
    """A block's records. Other rows are counted in `skipped`, or refused if they may be damaged records."""
    named, delimiter = len(layout.header), layout.delimiter
    read = [*(range(named) if is_last else columns), *range(named, layout.width)]
    table, uneven = _parse(block, delimiter, layout.width, read)
    table = table if block else table[:0]
    spills = np.zeros(len(table), bool)
    for cells in table.columns[len(read) - layout.width + named :]:
        spills |= np.asarray(cells.is_valid())
    lengths = np.where(spills, layout.width, named)  # in cells
    if uneven:
        padded = _padded(uneven, delimiter, layout.width)
        beyond = np.any(
            [np.zeros(len(uneven), bool), *(c.is_valid() for c in padded.columns[named:])], axis=0
        )
        counts = np.array([row.cells for row in uneven])
        is_blank = np.array([not row.text.strip(delimiter + " \t\xa0\x1a") for row in uneven])
        lengths = np.append(
            lengths, np.where(is_blank, 0, np.where(beyond, counts, np.minimum(counts, named)))
        )
        places = [row.at for row in uneven]
        order = np.argsort(np.append(np.delete(np.arange(len(lengths)), places), places))
        order = order[lengths[order] > 0]
        table, lengths = (
            pa.concat_tables([table, padded.select(table.column_names)]).take(order),
            lengths[order],
        )
    table = table.drop_columns([str(position) for position in range(named, layout.width)]).combine_chunks()
    wrong = (lengths > named) | (lengths < extent(layout.header))
    end = len(table)
    if is_last:
        while end and wrong[end - 1] and lengths[end - 1] == 1:  # a line without any delimiter is a note
            end -= 1
        end = find_end(_frame(table[:end]), layout.decimal)
    table = table.select([str(position) for position in columns])
    header = [layout.header[at] for at in columns]
    keep = records_among(
        lambda at: table[at].combine_chunks(), header, end, bool(request.rows), is_last, skipped
    )
    if len(misfits := np.flatnonzero(wrong & keep)):
        cells = lengths[misfits[0]]
        text = next(
            (row.text for row in uneven if row.cells == cells and row.text.strip(delimiter + " ")), None
        )
        found = re.search(rf"(?<![^\r\n]){re.escape(text)}(?![^\r\n])", block) if text else None
        raise RecidiaError(
            f"Line {line + (_count_lines(block[: found.start()]) if found else misfits[0]):,} of {file.name} has "
            f"{cells} cells and the header has {named}, so its values may be in the wrong columns. "
            f"Look there for a missing or unquoted {delimiter!r}."
        )
    return table if keep.all() else table.filter(keep)


def _frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame
