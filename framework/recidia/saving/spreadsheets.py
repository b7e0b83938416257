"""Writes tables that a spreadsheet opens as they are."""

from typing import IO

import pandas as pd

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


def write_csv(frame: pd.DataFrame, file: IO[bytes], header: bool = True) -> None:
    if frame.index.name is not None:
        frame = frame.reset_index()
    safe = pd.DataFrame({position: _as_text(cells) for position, (_, cells) in enumerate(frame.items())})
    names = _as_text(pd.Series([str(name) for name in frame.columns], dtype=object)).tolist()
    # With both characters in the line ending, a cell that holds either is quoted and cannot start a row.
    safe.to_csv(file, index=False, header=header and names, lineterminator="\r\n")
