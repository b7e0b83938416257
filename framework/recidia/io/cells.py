"""Sorts the cells of a column of any type into numbers and text."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from numbers import Number
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array

# What R, SQL, Stata and SAS write for an empty cell. "None" is an answer.
EMPTY_MARKERS = frozenset({".", "na", "n/a", "nan", "nat", "<na>", "null", "\\n"})
# These say that a value exists but is not known: spreadsheets' errors, and the codes of Stata and SAS.
UNKNOWN_MARKERS = frozenset(
    {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#spill!", "#calc!", "#error!"}
    | {f".{letter}" for letter in ascii_lowercase + "_"}
)
MARKERS = EMPTY_MARKERS | UNKNOWN_MARKERS
_HEAD = 200
_EXACT = 1e15  # below this, a float holds every whole number


def cell_text(value: object) -> str:
    """A cell as text, with 7.0 as 7."""
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return (
        value.decode(errors="replace") if isinstance(value, bytes) else str(value).removesuffix(" 00:00:00")
    )


def as_typed(numbers: Array) -> Array:
    """Single-precision numbers as they were typed in, so that Stata's 0.1 equals the 0.1 of a condition."""
    short = numbers.round(4)
    return np.where(short.astype(np.float32) == numbers, short, numbers)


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


def _cast(text: pa.ChunkedArray, decimal: str | None) -> Array | None:
    """The numbers, if every cell is empty or a number that a float holds."""
    if decimal == ",":
        text = pa.chunked_array(map(_with_points, text.chunks), text.type)
    # Whole numbers parse twice as fast, but Arrow would take 0x1F for one.
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in text.chunks)
    has_letters = any(characters.max(initial=0) > ord("9") for characters in buffers)
    for kind in [pa.int32()] * (not has_letters) + [pa.float64()] * bool(decimal):
        with suppress(pa.ArrowInvalid):
            text[:_HEAD].cast(kind)  # fails sooner than the whole column would
            numbers: Array = text.cast(kind).to_numpy().astype(float, copy=False)
            return numbers if kind == pa.int32() or _is_exact(numbers) else None
    return None


def only_numbers(values: pd.Series, decimal: str | None, spared: Collection[str]) -> Array | None:
    """The usual column of numbers and gaps, read without sorting its cells one by one. Else None."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds() / 86_400
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if values.dtype.kind == "f":
            return (
                as_typed(numbers) if str(values.dtype).lower() in ("float32", "float[pyarrow]") else numbers
            )
        return numbers if _is_exact(numbers) else None
    if not is_arrow_text(values) or "nan" in spared:
        return None
    text = arrow_text(values)
    if (cast := _cast(text, decimal)) is not None or len(text[:_HEAD].unique()) < _HEAD / 2:
        return cast  # few values are quicker to sort
    unspared = EMPTY_MARKERS.difference(spared)
    is_marker = pc.is_in(text, pa.array([" ", *unspared, *map(str.upper, unspared)], text.type))
    return _cast(pc.if_else(is_marker, None, text), decimal)


def distinct_cells(values: pd.Series) -> tuple[Array, pa.Array, Array]:
    """Each row's position among the distinct cells (or -1), their text, and the numbers stored as numbers."""
    if is_arrow_text(values):
        encoded = arrow_text(values).dictionary_encode().combine_chunks()
        text = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
        return np.asarray(encoded.indices.fill_null(-1)), text, np.full(len(text), np.nan)
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        codes, days = pd.factorize(values.dt.tz_localize(None).to_numpy().astype("datetime64[D]"))
        return codes, pa.array(days.astype("datetime64[D]").astype(str)), np.full(len(days), np.nan)
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # cells that hold lists
        codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
    cells = distinct.tolist()
    written = [cell_text(cell).strip() for cell in cells]
    is_number = (isinstance(cell, Number | timedelta) and not isinstance(cell, bool) for cell in cells)
    stored = np.array(
        [word if number else "nan" for word, number in zip(written, is_number, strict=True)], float
    )
    return codes, pa.array(written, pa.string()), np.where(abs(stored) < _EXACT, stored, np.nan)
