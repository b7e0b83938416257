"""Finds the records in a sheet or a text file, below any title and above any totals and footnotes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array
from recidia.io.cells import MARKERS, cell_text
from recidia.io.column import Column
from recidia.io.table import name_keys

HEAD_ROWS = 200
FOOTER = "totals and footnotes"
_FOOTER_ROWS = 30
_JUDGED_COLUMNS = 40
_TOTAL = re.compile(r"((grand|sub|overall)[ -]?)?totals?( ?[:(].*)?|(gesamt|summe|totaal|totale|totaux):?")
_SUMMARY = re.compile(r"\b(totals?|sums?|means?|averages?|avg|medians?|count|overall|all|n)\b")
_NOTE = re.compile(r"(data )?(sources?|(foot)?notes?|n\.?b\.?) ?:.*|[*†©#]+ ?[^\W\d]+ .*|\(\d+ rows?\b.*")
_NUMBER = re.compile(r"[-+−(]?[$€£]? ?[\d.,' ]*\d(e[-+]?\d+)? ?[%€)]?")


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def names_found(row: Sequence[str], wanted: Collection[str]) -> int:
    return len(name_keys(wanted) & name_keys(row)) if wanted else 0


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The first row with the most of the wanted names, or else the first that is as full as the table."""
    keys = name_keys(wanted)
    found = [len(keys & name_keys(row)) for row in rows[:50] if keys]
    if max(found, default=0) > 0:
        return found.index(max(found))
    width = Counter(filter(None, map(extent, rows))).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    full = (
        at for at, row in enumerate(rows) if extent(row) >= width - (width > 4) and 2 * filled[at] > width
    )
    return next(full, filled.index(max(filled)))


def find_end(frame: pd.DataFrame, decimal: str | None) -> int:
    """The number of rows above the totals and footnotes."""
    frame = frame.iloc[:, :_JUDGED_COLUMNS]
    tail = frame.iloc[-HEAD_ROWS:].to_numpy(object, na_value="")
    rows = [[cell_text(cell).strip().casefold() for cell in row] for row in tail]
    above, end = len(frame) - len(rows), len(frame)
    # A row is judged by those that are surely records, or in a short table by its upper half.
    sure = rows[: max(len(rows) - _FOOTER_ROWS, (len(rows) + 1) // 2)]
    kinds = [list(map(_kind, row)) for row in sure]
    usual = [set(column) for column in zip(*kinds, strict=True)]
    filled = median(sum(map(bool, row)) for row in kinds) if kinds else 0
    for at in reversed(range(max(1, len(rows) - _FOOTER_ROWS), len(rows))):
        cells = sum(map(bool, map(_kind, rows[at])))
        if cells and (
            _is_footer(rows[at], rows[:at], usual, filled)
            or _sums_the_rest(frame.iloc[: above + at + 1], decimal)
        ):
            end = above + at
        elif cells > 1 or len(usual) == 1:
            break
    return end


def records_among(
    text: Callable[[int], pa.Array],
    header: Sequence[str],
    end: int,
    keep_blank: bool,
    is_last: bool,
    skipped: Counter[str],
) -> Array:
    """Which rows are records. The others, and those from `end` on, are counted in `skipped`.

    `text` gives a column's cells by its position. With `keep_blank`, an empty row is a record, unless it sets
    off a footer.
    """
    length, others = len(text(0)), _other_rows(text, header)
    keep, is_filled, empty = np.arange(length) < end, np.ones(length, bool), others["empty rows"]
    is_filled[empty] = False
    skipped[FOOTER] += int((is_filled & ~keep).sum())
    if keep_blank:
        has_footer = is_last and is_filled[end:].any()
        last = np.flatnonzero(keep & is_filled).max(initial=-1) if has_footer else length
        others["empty rows"] = empty[empty > last]
    for kind, rows in others.items():
        skipped[kind] += int(keep[rows].sum())
        keep[rows] = False
    return keep


def _other_rows(text: Callable[[int], pa.Array], header: Sequence[str]) -> dict[str, Array]:
    """The positions of the rows that are no records, by kind."""
    first = text(0).fill_null("")
    rows, names = np.arange(len(first)), np.zeros(len(first), int)
    for position, name in enumerate(header):
        cells = pc.utf8_trim(
            (text(position).take(rows) if position else first).fill_null(""), " \t\xa0\ufeff"
        )
        is_empty, is_name = (np.asarray(pc.equal(cells, cell)) for cell in ("", name.strip()))
        rows, names = rows[is_empty | is_name], (names + (is_name & ~is_empty))[is_empty | is_name]
        if not len(rows):
            break
    return {
        "empty rows": rows[names == 0],
        "repeated headers": rows[names > 0],
        FOOTER: _subtotals(text, len(header)),
    }


def _subtotals(text: Callable[[int], pa.Array], width: int) -> Array:
    """The rows that are labelled as totals, wherever they stand."""
    first = text(0).fill_null("")
    if b"otal" not in bytes(first.buffers()[2] or b"").lower():
        return np.array([], int)

    def matching(cells: pa.Array, pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(cells.fill_null(""), pattern, ignore_case=True))

    found = matching(first, r"^\s*(sub|grand)[ -]?total\b")
    for at in np.flatnonzero(matching(first, r"\S (sub-?)?total\s*$")):
        group = re.escape(first[at - 1].as_py().strip())  # Excel writes "Kent Total" below Kent's rows
        found[at] |= bool(re.fullmatch(rf"{group} (sub-?)?total", first[at].as_py().strip(), re.I))
    # A plain "Total" may be a level, unless it stands among ids or lacks a cell that every record has.
    if (plain := matching(first, r"^\s*total(s|e|aal)?\b")).any():
        blanks = [matching(text(position), r"^\s*$") for position in range(width)]
        records = ~plain & ~found & (np.sum(blanks, axis=0) < width - 1)
        if records.any():
            found |= plain & (matching(first, r"\d")[records].mean() > 0.9)
            for blank in (blank for blank in blanks if not blank[records].any()):
                found |= plain & blank
    return np.flatnonzero(found)


def _is_footer(
    row: Sequence[str], above: Sequence[Sequence[str]], usual: Sequence[set[str]], filled: float
) -> bool:
    """Whether a row's first cell labels a total or begins a note.

    `usual` are the kinds of cell in each column of the records, which tend to have `filled` cells.
    """
    column, text = next((column, cell) for column, cell in enumerate(row) if _kind(cell))
    if any(other[column] == text for other in above):
        return False
    is_odd = _kind(text) not in {"number", *usual[column]} and any(usual[column])
    fitting = sum(kind != "" and kind in kinds for kind, kinds in zip(map(_kind, row), usual, strict=True))
    is_sparse = fitting < max(2, filled / 2)
    has_gap = any(not _kind(cell) and "" not in kinds for cell, kinds in zip(row, usual, strict=True))
    return bool(
        _TOTAL.fullmatch(text)
        or (_NOTE.fullmatch(text) and (is_odd or is_sparse))
        or (_SUMMARY.search(text) and is_odd and (has_gap or len(above) > 20))
        or (is_odd and is_sparse and (_kind(text) == "prose" or (len(usual) > 1 and not fitting)))
    )


@lru_cache(1000)
def _kind(cell: str) -> str:
    if not cell or cell in MARKERS:
        return ""
    if _NUMBER.fullmatch(cell):
        return "number"
    words = re.findall(r"[^\W\d_]{2,}", cell)
    if len(words) > 3 or (words and re.search(r"\D:", cell)):
        return "prose"
    return "words" if not re.search(r"\d", cell) else "phrase" if words and " " in cell else "code"


def _sums_the_rest(frame: pd.DataFrame, decimal: str | None) -> bool:
    """Whether some number in the last row is the sum of the many above it, as in a total without a label."""
    beyond = 0
    for _, values in frame.items():
        some = Column.of("", values.iloc[-HEAD_ROWS:], decimal or ".").loose_numbers()
        if some[-1] > 5 * np.fmax.reduce(some[:-1], initial=0) > 0:
            total = np.nansum(Column.of("", values.iloc[:-1], decimal or ".").loose_numbers())
            if np.isclose(total, some[-1], rtol=1e-6):
                return True
            beyond += some[-1] > total and "999" not in f"{some[-1]:f}"[:3]
    # Of a long file only the last rows are at hand, and a total passes their sum.
    return len(frame) > 1000 and beyond > 1
