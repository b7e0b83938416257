"""When two spellings are the same level."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from recidia.arrays import Array

MISSING = -1
UNKNOWN = -2
# A flag that was fitted in one of these spellings may come back in the other.
_FLAG_SPELLINGS = (("false", "true"), ("0", "1"))
# Word processors and spreadsheets curl quotes and lengthen hyphens.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----")


def level_key(value: object) -> str:
    """One spelling for `1`, `"1"` and `1.0`, and for `Often` and `often `. Blank gives `""`.

    Examples
    --------
    >>> level_key(1.0), level_key("Often ")
    ('1', 'often')
    """
    return _key_of(str(value))


@lru_cache(maxsize=65_536)
def _key_of(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_AS_TYPED)
    text = " ".join(text.split()).casefold()
    if "_" in text:  # Python would read 1_2 as twelve
        return text
    try:
        return str(int(text))
    except ValueError:
        pass
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if isfinite(number) and number.is_integer() else repr(number)


def plain_level(value: Any) -> Any:
    """A level as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value).strip()


def _factorize(values: pd.Series) -> tuple[Array, list[Any]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes, values.dtype.categories.tolist()
    codes, distinct = pd.factorize(values.array if values.dtype == "string" else values.to_numpy())
    return codes, distinct.tolist()


def distinct_levels(values: Iterable[Any]) -> list[Any]:
    """The first spelling of each level, in the order given, without blanks."""
    spellings: dict[str, Any] = {}
    for value in values:
        spellings.setdefault(level_key(value), plain_level(value))
    spellings.pop("", None)
    return list(spellings.values())


def levels_present(values: pd.Series) -> list[Any]:
    """The levels that occur: in category order, or else sorted, numbers first."""
    codes, distinct = _factorize(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return distinct_levels(distinct[code] for code in np.flatnonzero(np.bincount(codes[codes >= 0])))

    def order(value: Any) -> tuple[bool, Any, str]:
        key = level_key(value)
        is_number = key.removeprefix("-").replace(".", "", 1).isdecimal()
        return not is_number, float(key) if is_number else key, str(value)

    return distinct_levels(sorted(distinct, key=order))


def level_codes(values: pd.Series, levels: Sequence[Any]) -> Array:
    """Each value's position in `levels`, or `MISSING`, or `UNKNOWN`.

    Examples
    --------
    >>> level_codes(pd.Series(["often", "Never"]), ["Never", "Often"]).tolist()
    [1, 0]
    >>> level_codes(pd.Series([None, "Daily"]), ["Never", "Often"]).tolist() == [MISSING, UNKNOWN]
    True
    """
    codes, distinct = _factorize(values)
    position = {"": MISSING} | {level_key(level): index for index, level in enumerate(levels)}
    for own, other in (_FLAG_SPELLINGS, _FLAG_SPELLINGS[::-1]):
        if position.keys() == {"", *own}:
            position |= {alias: position[key] for key, alias in zip(own, other, strict=True)}
    lookup = [position.get(level_key(value), UNKNOWN) for value in distinct]
    if lookup == list(range(len(lookup))):  # the usual case: categories that are the levels already
        return codes.astype(np.int32)
    return np.array([*lookup, MISSING], dtype=np.int32)[codes]
