"""Finds the records in a sheet or a text file, below any title and above any totals and footnotes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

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
_SUMMARY = re.compile(r"(.* )?(totals?|sum|mean|average|avg|median|count|overall|all|n)\b.*")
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
    tail = frame.iloc[-HEAD_ROWS:, :_JUDGED_COLUMNS].astype(object)
    rows = [
        [cell_text(cell).strip().casefold() for cell in row] for row in tail.where(tail.notna(), "").values
    ]
    kinds = [[_kind(cell) for cell in row] for row in rows]
    above, end = len(frame) - len(rows), len(frame)
    # A row is judged by those that are surely records, or in a short table by its upper half.
    sure = max(len(rows) - _FOOTER_ROWS, (len(rows) + 1) // 2)
    usual = [set(column) for column in zip(*kinds[:sure], strict=True)]
    for at in reversed(range(1, len(rows))):
        if not any(kinds[at]):
            continue
        column, text = next((column, cell) for column, cell in enumerate(rows[at]) if kinds[at][column])
        is_new = all(row[column] != text for row in rows[:at])
        is_odd = kinds[at][column] not in {"number", *usual[column]} and any(usual[column])
        has_gap = any(not kind and "" not in seen for kind, seen in zip(kinds[at], usual, strict=True))
        fitting = sum(bool(kind) and kind in seen for kind, seen in zip(kinds[at], usual, strict=True))
        is_full = 2 * fitting >= len(usual) + (kinds[at][column] in ("prose", *usual[column]))
        if is_new and (
            _TOTAL.fullmatch(text)
            or (_NOTE.fullmatch(text) and (is_odd or not is_full))
            or (
                _SUMMARY.fullmatch(text)
                and (is_odd or (has_gap and " " not in text and len(text) > 1 and sure > 20))
            )
            or (is_odd and not is_full and (len(usual) > 1 or kinds[at][column] == "prose"))
            or _sums_the_rest(frame.iloc[: above + at + 1, :_JUDGED_COLUMNS], decimal)
        ):
            end = above + at
        elif is_full or at < len(rows) - _FOOTER_ROWS:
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

    `text` gives a column's cells by its position. With `keep_blank`, an empty row is a record if one follows it.
    """
    length, others = len(text(0)), _other_rows(text, header)
    keep, is_filled, empty = np.arange(length) < end, np.ones(length, bool), others["empty rows"]
    is_filled[empty] = False
    skipped[FOOTER] += int((is_filled & ~keep).sum())
    if keep_blank:
        last = np.flatnonzero(keep & is_filled).max(initial=-1) if is_last else length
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
    subtotals = []
    if b"otal" in bytes(first.buffers()[2] or b"").lower():
        for at in np.flatnonzero(pc.match_substring(first, "total", ignore_case=True)):
            group = re.escape(first[at - 1].as_py().strip())  # Excel writes "Kent Total" below Kent's rows
            if re.fullmatch(
                rf"(sub|grand)[ -]?total\b.*|{group} (sub-?)?total", first[at].as_py().strip(), re.I
            ):
                subtotals.append(at)
    return {
        "empty rows": rows[names == 0],
        "repeated headers": rows[names > 0],
        FOOTER: np.array(subtotals, int),
    }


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
    for _, values in frame.items():
        some = Column.of("", values.iloc[-HEAD_ROWS:], decimal or ".").loose_numbers()
        if some[-1] > 5 * np.fmax.reduce(some[:-1], initial=0) > 0:
            above = Column.of("", values.iloc[:-1], decimal or ".").loose_numbers()
            if np.isclose(np.nansum(above), some[-1], rtol=1e-6):
                return True
    return False
