"""Turns numbers into the text of a table's cells."""

from numbers import Integral, Real
from typing import NamedTuple, TypeGuard

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.audit.words import SHARES

BLANK = "–"
# A view's column of this name holds headings, each above its own rows.
HEADING = "\0heading"
# In a row's name, what comes before this is a heading that the row stands under.
UNDER = ":\N{NO-BREAK SPACE}"
_EMPTY = ("", "<NA>", "None")
_MOST_ROWS = 250
_MOST_COLUMNS = 16
_LONGEST_CELL = 1_500


@frozen
class Cell:
    """A number as text, maybe with its interval.

    Examples
    --------
    >>> Cell("0.71", "0.68–0.74").text
    '0.71'
    """

    text: str
    interval: str = ""


class Grid(NamedTuple):
    """A table ready for the page. `blocks` pairs each heading with its rows. `ranged` columns have intervals."""

    columns: list[str]
    numeric: list[bool]
    ranged: list[bool]
    blocks: list[tuple[str, list[list[Cell]]]]
    cut_short: bool

    def labels(self) -> list[str]:
        """The names of the columns and of the rows."""
        return [*self.columns, *(cell.text for _, rows in self.blocks for row in rows for cell in row[:2])]


def _signed(text: str) -> str:
    return text.replace("-", "−") if text.strip("-+0.%") else text.lstrip("-+")


def estimate_cell(metric: str, estimate: float, low: float, high: float, digits: int, gap: bool) -> Cell:
    if pd.isna(estimate):
        return Cell(BLANK)
    sign, scale, unit = "+" if gap else "", 1, ""
    digits = 2 if metric in ("observed_expected", "calibration_slope") else digits
    if metric in SHARES:
        scale, digits, unit = 100, 1, "" if gap else "%"
    value, *ends = (_signed(f"{scale * number:{sign}.{digits}f}") for number in (estimate, low, high))
    return Cell(value + unit, (" to " if gap or low < 0 else "–").join(ends) if ends[0] != ends[1] else "")


def p_text(p_value: float) -> str:
    """A p-value as journals print it.

    Examples
    --------
    >>> p_text(0.00002), p_text(0.0314)
    ('< 0.001', '0.031')
    """
    return BLANK if pd.isna(p_value) else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def range_cells(low: pd.Series, high: pd.Series) -> list[Cell]:
    """Ratios span many powers of ten, so each end gets three digits, or more if the range is narrow."""

    def end(value: float, width: float) -> str:
        if abs(value) >= 1e9:
            return _signed(f"{value:.1e}")
        return _signed(f"{value:,.{max(min(_decimals(value, 3), 3), _decimals(width, 2))}f}")

    return [
        Cell(BLANK if np.isnan(start + stop) else f"{end(start, stop - start)} to {end(stop, stop - start)}")
        for start, stop in zip(low.to_numpy(float).tolist(), high.to_numpy(float).tolist(), strict=True)
    ]


def _decimals(value: float, digits: int) -> int:
    """How many show this many significant digits, up to four."""
    return int(np.clip(digits - 1 - np.floor(np.log10(abs(value))), 0, 4)) if 0 < abs(value) < np.inf else 0


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_blank(value: object) -> bool:
    return (value.text if isinstance(value, Cell) else str(value)) in ("", BLANK) or _is_missing(value)


def _is_missing(value: object) -> bool:
    return (
        value is None or value is pd.NA or value is pd.NaT or (_is_number(value) and np.isnan(float(value)))
    )


def _column(values: pd.Series) -> list[Cell]:
    """A column's numbers share their decimals: three digits of the usual value. Far smaller ones get more."""
    sizes = np.abs([float(v) for v in values if _is_number(v) and np.isfinite(float(v))])
    whole = bool((sizes % 1 == 0).all())
    digits = 0 if whole else _decimals(np.quantile(sizes[sizes > 0], 0.75), 3)

    def cell(value: object) -> Cell:
        if isinstance(value, Cell):
            return value
        if _is_missing(value):
            return Cell(BLANK)
        if isinstance(value, bool | np.bool_):
            return Cell("yes" if value else "no")
        if not _is_number(value):
            text = str(value)
            return Cell(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…")
        if str(values.name).lower() in ("p", "p-value", "p adjusted"):
            return Cell(p_text(value))
        tiny = 0 < abs(value) < 10.0**-digits / 2 and digits == 4
        plain = isinstance(value, Integral) or not (tiny or abs(value) >= 1e9)
        own = digits if whole else max(digits, min(_decimals(value, 2), 2))
        return Cell(_signed(f"{value:,.{own}f}" if plain else f"{value:.1e}"))

    return [cell(value) for value in values]


def grid(view: pd.DataFrame) -> Grid:
    shown = view.iloc[:_MOST_ROWS]
    headings = shown[HEADING].tolist() if HEADING in shown else [""] * len(shown)
    columns = [values for name, values in shown.items() if name != HEADING]
    columns = [values for values in columns if not all(map(_is_blank, values))] or columns
    blocks: dict[str, list[list[Cell]]] = {}
    for heading, *cells in zip(headings, *map(_column, columns[:_MOST_COLUMNS]), strict=True):
        above, is_under, name = cells[0].text.partition(UNDER)
        if is_under:
            heading, cells[0] = f"{heading}, by {above}" if heading else above, Cell(name)
        blocks.setdefault(heading, []).append(cells)
    numeric = [
        all(isinstance(v, Cell) or _is_number(v) for v in values if str(v) not in _EMPTY)
        for values in columns
    ]
    cut_short = len(view) > _MOST_ROWS or len(columns) > _MOST_COLUMNS
    ranged = [any(isinstance(v, Cell) and v.interval for v in values) for values in columns]
    names = [str(values.name) for values in columns[:_MOST_COLUMNS]]
    return Grid(names, numeric, ranged, list(blocks.items()), cut_short)
