"""Dates written as text, as days since 1970. The time of day is left out."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array
from recidia.errors import RecidiaError

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
           "november", "december"]  # fmt: skip
_TIME = r"(?i)(T|,? +|:)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? *([ap]m)? *(Z|UTC|[+-]\d\d:?(\d\d)?)?$"
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?|[a-z]{3,9})[-/. ](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(
    r"(?:[a-z]{3,9},? )??(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ]+|(?=[a-z]))"
    r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ]+|(?<=[a-z]))(\d{4}|\d\d)"
)


def day_number(year: int, month: int, day: int) -> float:
    try:
        return float((date(year, month, day) - date(1970, 1, 1)).days)
    except (ValueError, OverflowError):
        return np.nan


def day_text(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def _day(year: str, month: str, day: str) -> float:
    if not day.isdecimal():
        return np.nan
    named = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)), 0)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 50 else 2000
    return day_number(century + int(year), int(month) if month.isdecimal() else named, int(day))


def _readings(text: str) -> tuple[float, float]:
    """The date if the day stands first, and if the month does."""
    if found := _YEAR_FIRST.fullmatch(text):
        day = _day(*filter(None, found.groups()))
        return day, day
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = found.groups()
        if first.isdecimal() and second.isdecimal():
            return _day(year, second, first), _day(year, first, second)
        day = _day(year, second, first) if first.isdecimal() else _day(year, first, second)
        return day, day
    return np.nan, np.nan


def read_dates(text: pa.Array | Sequence[str], day_first: bool | None, owner: str) -> Array:
    """Each text's day, or NaN. The dates that can be read in only one way settle the others."""
    encoded = pc.utf8_lower(
        pc.replace_substring_regex(pa.array(text, pa.string()), _TIME, "")
    ).dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    readings = np.array([_readings(value) for value in distinct]).reshape(-1, 2)
    by_day, by_month = readings.T
    if day_first is None:
        only_day, only_month = (
            np.flatnonzero(~np.isnan(a) & np.isnan(b)) for a, b in (readings.T, readings.T[::-1])
        )
        unclear = np.flatnonzero(abs(by_day - by_month) > 0)
        if len(only_day) and len(only_month):
            raise RecidiaError(
                f"In {owner}, {distinct[only_day[0]]!r} has the day first and {distinct[only_month[0]]!r} the month. "
                "Write all dates as 2020-12-31."
            )
        if len(unclear) and not len(only_day) + len(only_month):
            raise RecidiaError(
                f"In {owner}, {distinct[unclear[0]]!r} could have the day or the month first, and no other date "
                "settles it. Set `day_first` to true or false, or write dates as 2020-12-31."
            )
        day_first = bool(len(only_day))
    return np.asarray((by_day if day_first else by_month)[np.asarray(encoded.indices)])


def read_date(value: object, day_first: bool | None, owner: str) -> float:
    """One date from a setting, or NaN."""
    return float(read_dates([str(value).strip()], day_first, owner)[0])
