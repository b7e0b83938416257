"""Sorts the cells of a column of any type into numbers, words and blanks."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.io.numbers import plain_numbers

# What R, SQL, Stata, SAS and spreadsheets write for a missing value. "None" is an answer.
MARKERS = frozenset(
    {".", "na", "n/a", "nan", "nat", "<na>", "null", "\\n"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
_HEAD = 200
_EXACT = 1e15  # below this, a float holds every whole number


@frozen(eq=False)
class Cells:
    """Each row is a number, or has the position of one of `words` in `codes`, or is blank (NaN and -1)."""

    numbers: Array
    codes: Array
    words: pa.Array
    markers: Collection[str] = ()  # that were read as blanks

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Cells":
        return cls(numbers, np.broadcast_to(np.int32(-1), len(numbers)), pa.array([], pa.string()))

    def take(self, rows: Array) -> "Cells":
        if not len(self.words):
            return Cells.of_numbers(self.numbers[rows])
        return Cells(self.numbers[rows], self.codes[rows], self.words)

    def by_word(self, values: Any, otherwise: Any) -> Array:
        """Spread one value for each word over the rows."""
        return np.asarray(np.append(np.asarray(values, dtype=type(otherwise)), otherwise)[self.codes])

    def words_used(self) -> Array:
        return np.flatnonzero(np.bincount(self.codes + 1)[1:])


def cell_text(value: Any) -> str:
    """A cell as text, with 7.0 as 7."""
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _written(value: Any, decimal: str | None) -> str:
    """A stored number gets the decimal mark of the text around it, so that it is read back unchanged."""
    text = cell_text(value).removesuffix(" 00:00:00")
    return text.replace(".", ",") if decimal == "," and isinstance(value, Number | timedelta) else text


def is_arrow_text(values: pd.Series) -> bool:
    return getattr(values.dtype, "storage", None) == "pyarrow" and pd.api.types.is_string_dtype(values.dtype)


def arrow_text(values: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array(pa.array(values.array))


def _is_exact(numbers: Array) -> bool:
    return not (np.fmax.reduce(numbers, initial=0) >= _EXACT or np.fmin.reduce(numbers, initial=0) <= -_EXACT)


def _with_points(text: pa.Array) -> pa.Array:
    """Swap commas and points, so that a decimal comma parses and a thousands point does not."""
    validity, offsets, characters = text.buffers()
    swapped = pa.py_buffer(bytes(characters or b"").translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(text.type, len(text), [validity, offsets, swapped], offset=text.offset)


def _bare_numbers(text: pa.ChunkedArray, decimal: str) -> Array | None:
    """The numbers, if every cell is empty or a number that a float holds."""
    if decimal == ",":
        text = pa.chunked_array(map(_with_points, text.chunks), text.type)
    # Whole numbers parse twice as fast, but Arrow would take 0x1F for one.
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in text.chunks)
    has_letters = any(characters.max(initial=0) > ord("9") for characters in buffers)
    for kind in [pa.float64()] if has_letters else [pa.int32(), pa.float64()]:
        with suppress(pa.ArrowInvalid):
            text[:_HEAD].cast(kind)  # fails sooner than the whole column would
            numbers: Array = text.cast(kind).to_numpy().astype(float, copy=False)
            return numbers if kind == pa.int32() or _is_exact(numbers) else None
    return None


def _numbers_only(text: pa.ChunkedArray, decimal: str, spared: Collection[str]) -> Cells | None:
    """The usual column of numbers, read without sorting its cells one by one."""
    if (numbers := _bare_numbers(text, decimal)) is not None:
        return Cells.of_numbers(numbers)
    if len(text[:_HEAD].unique()) < _HEAD / 2:  # few values are quicker to sort
        return None
    unspared = MARKERS.difference(spared)
    is_marker = pc.is_in(text, pa.array([" ", *unspared, *map(str.upper, unspared)], text.type))
    if (numbers := _bare_numbers(pc.if_else(is_marker, None, text), decimal)) is None:
        return None
    return evolve(Cells.of_numbers(numbers), markers=text.filter(is_marker).unique().to_pylist())


def read_cells(values: pd.Series, decimal: str | None, spared: Collection[str]) -> Cells:
    """`spared` are the markers of a missing value that the study uses as levels."""
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if values.dtype.kind == "f" and values.dtype.itemsize == 4:
            # Stata's single-precision 0.1 must equal the 0.1 of a condition or a scale.
            short = numbers.round(4)
            numbers = np.where(short.astype(np.float32) == numbers, short, numbers)
        if values.dtype.kind == "f" or _is_exact(numbers):
            return Cells.of_numbers(numbers)
    elif values.dtype.kind == "m":
        return Cells.of_numbers((values / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan))
    elif values.dtype.kind == "M":
        values = values.dt.normalize() if not isinstance(values.dtype, pd.ArrowDtype) else values
    if is_arrow_text(values):
        text = arrow_text(values)
        if decimal and "nan" not in spared and (cells := _numbers_only(text, decimal, spared)):
            return cells
        encoded = text.dictionary_encode().combine_chunks()
        codes, words = np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary.cast(pa.string())
    else:
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:  # cells that hold lists
            codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
        words = pa.array([_written(value, decimal) for value in distinct.tolist()], pa.string())
    words = pc.utf8_trim_whitespace(words)
    numbers = plain_numbers(words, decimal)
    is_blank = pc.is_in(pc.utf8_lower(words), pa.array(["", *MARKERS.difference(spared)]))
    is_word = np.isnan(numbers) & ~np.asarray(is_blank)
    position = np.append(np.where(is_word, np.cumsum(is_word) - 1, -1), -1).astype(np.int32)
    markers = words.filter(is_blank).to_pylist()
    return Cells(np.append(numbers, np.nan)[codes], position[codes], words.filter(is_word), markers)
