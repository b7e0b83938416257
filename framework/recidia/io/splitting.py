"""Splits delimited text into blocks of whole rows, and a block into cells. Arrow is the only parser."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.io.limits import MAX_COLUMNS, check_width

LINE_END = re.compile(r"\r\n?|\n")
_MOST_BLANK_AT_END = 20


class Block(NamedTuple):
    """Whole rows, and the number of their first line. The last block holds any footer."""

    text: str
    line: int
    is_last: bool


class Row(NamedTuple):
    """A row that Arrow set aside for its number of cells."""

    at: int
    cells: int
    text: str


def count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def single_spaced(text: str, delimiter: str) -> str:
    """Columns that spaces set apart may be lined up with several."""
    if delimiter != " ":
        return text
    return re.sub(r'("[^"]*")|(?<![^\r\n ]) +| +(?![^\r\n])', r"\1", text)


def whole_rows(pieces: Iterator[str], line: int, delimiter: str, least: int, file: str) -> Iterator[Block]:
    """Join pieces of whole lines into blocks of `least` characters or more that end outside any quoted cell."""
    text, blanks = "", delimiter + " \r\n"
    for more in chain(filter(None, pieces), [""]):
        if more and (len(text) < least or len(more.rstrip(blanks)) < least):
            text += more
            continue
        if (opened := _open_quote(text, delimiter)) is not None:
            if _open_quote(text + more, delimiter) == opened:
                raise RecidiaError(
                    f"Line {line + count_lines(text[:opened]):,} of {file} has a quotation mark that is "
                    "not closed properly. Close it, or remove it."
                )
            cut = max(text.rfind("\n", 0, opened), text.rfind("\r", 0, opened)) + 1
            cut = cut if _open_quote(text[:cut], delimiter) is None else 0
            text, more = text[:cut], text[cut:] + more
        if not more:
            # A few rows of empty cells at the end may be records. Many are a spreadsheet's padding.
            filled = len(text.rstrip(blanks))
            is_padded = count_lines(text[filled:]) > _MOST_BLANK_AT_END
            if end := LINE_END.search(text, filled if is_padded else len(text.rstrip(" \r\n"))):
                text = text[: end.start()]
        yield Block(single_spaced(text, delimiter), line, not more)
        text, line = more, line + count_lines(text)


def split_head(text: str, delimiter: str) -> list[tuple[str, list[str]]]:
    """Each row's text and cells, however many it has. A last row with an open quotation mark is left out."""
    # No row has this many cells, so each is set aside.
    _, rows = _parse(text, delimiter, min(text.count(delimiter), 2 * MAX_COLUMNS) + 2, [0])
    cells = zip(*_padded(rows, delimiter, 2).to_pydict().values(), strict=True)
    return [
        (row.text, [cell or "" for cell in own[: row.cells]]) for row, own in zip(rows, cells, strict=False)
    ]


def split(
    text: str, delimiter: str, width: int, named: int, columns: Sequence[int]
) -> tuple[pa.Table, Array, list[Row]]:
    """These columns of every row, each row's number of cells, and the rows that do not have `width` of them.

    Empty cells beyond the `named` ones do not count. Lines of nothing but spaces are no rows.
    """
    table, uneven = _parse(text, delimiter, width, [*columns, *range(named, width)])
    counts = _counted(table, np.full(len(table), width), named)
    if uneven:
        padded, places = _padded(uneven, delimiter, max(width, 2)), [row.at for row in uneven]
        own = np.array([row.cells if row.text.strip(delimiter + " \t\xa0\x1a") else 0 for row in uneven])
        counts = np.append(counts, _counted(padded, own, named))
        order = np.argsort(np.append(np.delete(np.arange(len(counts)), places), places))
        order = order[counts[order] > 0]
        table, counts = (
            pa.concat_tables([table, padded.select(table.column_names)]).take(order),
            counts[order],
        )
    return table.select(range(len(columns))).combine_chunks(), counts, uneven


def _counted(table: pa.Table, cells: Array, named: int) -> Array:
    spills = [np.asarray(table[name].is_valid()) for name in table.column_names if int(name) >= named]
    return np.where(np.any(spills, axis=0), cells, np.minimum(cells, named))


def _parse(text: str, delimiter: str, width: int, columns: Sequence[int] = ()) -> tuple[pa.Table, list[Row]]:
    """The rows that have `width` cells, and the others. Empty lines are rows only in a single column."""
    names, uneven = [str(position) for position in range(width)], []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(Row(row.number - 1, row.actual_columns, row.text))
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
    return table if text else table[:0], uneven


def _padded(rows: Sequence[Row], delimiter: str, width: int) -> pa.Table:
    """Uneven rows, filled up to `width` cells or to the longest of them."""
    width = max([width, *(row.cells for row in rows)])
    check_width(width)
    return _parse("\n".join(row.text + delimiter * (width - row.cells) for row in rows), delimiter, width)[0]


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
