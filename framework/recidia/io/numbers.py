"""Numbers written as text, with either decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array
from recidia.errors import RecidiaError

_OTHER = {".": ",", ",": "."}
# 1.234 is one and a bit, or over a thousand.
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(mark: str, whole: str) -> str:
    return rf"^[+-]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def _grouped(mark: str) -> str:
    return _pattern(mark, rf"\d+|[1-9]\d{{0,2}}([{_OTHER[mark]} '’\x{{a0}}\x{{202f}}]\d{{3}})+")  # noqa: RUF001


def _matches(text: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _cast(text: pa.Array, chosen: Array, mark: str) -> Array:
    numbers = np.full(len(text), np.nan)
    numbers[chosen] = pc.replace_substring(text.filter(chosen), mark, ".").cast(pa.float64())
    return numbers


def decimal_mark(text: pa.Array) -> str | None:
    """The mark that most cells need in order to be numbers, or None if they show no preference."""
    point, comma = (_matches(text, _grouped(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def plain_numbers(text: pa.Array, decimal: str | None) -> Array:
    """The cells that are bare numbers, and NaN for the rest. Digits that a float would round stay text."""
    chosen = _matches(text, _pattern(decimal or ".", r"\d{1,15}"))
    if decimal is None:
        chosen &= ~_matches(text, _EITHER)
    return _cast(text, chosen, decimal or ".")


def formatted_numbers(
    text: pa.Array, decimal: str | None, others: Array, magnitude: int | None, name: str
) -> Array:
    """Read thousands separators, currency signs and percentages too. What is no number gives NaN.

    `others` are the column's bare numbers, with which these must agree. `magnitude` is the power of ten that
    the column's values usually have, if that is known.
    """
    percent = _matches(text, "%$")
    bare = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), r"\s*[$€£]\s*|\s*%$", "")

    def read(mark: str) -> Array:
        digits = pc.replace_substring_regex(bare, rf"[^\d{mark}eE+-]", "")
        return _cast(digits, _matches(bare, _grouped(mark)), mark)

    mark = decimal if decimal and (others % 1 > 0).any() else decimal_mark(bare) or decimal
    if mark is None and (unclear := _matches(bare, _EITHER)).any():
        # The two readings are a thousand times apart, so at most one is within tenfold or so of the usual.
        powers = {mark: np.log10(abs(read(mark)[unclear])) for mark in ".,"}
        fitting = (m for m in powers if magnitude is not None and (abs(powers[m] - magnitude) < 1.25).all())
        if (mark := next(fitting, None)) is None:
            raise RecidiaError(
                f"In the column {name!r}, {text.filter(unclear)[0].as_py()!r} could hold a decimal mark or a "
                'thousands separator. Set `decimal` to "." or ",", or write the number without separators.'
            )
    numbers = read(mark or ".")
    is_mixed = (abs(others) > 0).any() or (abs(numbers[~percent]) > 0).any()
    return np.where(percent, np.nan if is_mixed else numbers / 100, numbers)
