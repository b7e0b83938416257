"""Dates written as text, as days since 1970. The time of day is left out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array
from recidia.errors import RecidiaError

# Each spelling becomes three parts with spaces between them: "Mon, May 31st '10 09:30" is "may 31 2010".
_TIDYING = (
    (r"(t|,? +|:)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? *([ap]m)? *(z|utc|[+-]\d\d:?(\d\d)?)?$", ""),
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (
        r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|t?ember|ober|ch|il|ust|[ety])?",
        r" \1 ",
    ),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"[-/.,' ]+", " "),
    (r"^ ", ""),
    (r"^(\w{1,3} \w+) ([0-4]\d)$", r"\1 20\2"),
    (r"^(\w{1,3} \w+) ([5-9]\d)$", r"\1 19\2"),
)
_ONE_ORDER = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y")
_PART = r"([0-2]?\d|3[01]|88|99|[a-z]{3})"
_NEVER = {-np.inf: r"(0\d|1[0-6])\d\d", np.inf: r"2099|2[1-9]\d\d|[3-9]\d{3}"}
_YEAR = 365.25


def day_number(year: int, month: int, day: int) -> float:
    return read_date(f"{year}-{month}-{day}", None, "")


def _parsed(text: pa.Array, form: str, known: Array) -> Array:
    """The days of the texts that have this form, among those that are not `known` yet."""
    days, unread = np.full(len(text), np.nan), np.isnan(known)
    if unread.any():
        dates = pd.to_datetime(
            text.filter(unread).to_numpy(zero_copy_only=False), format=form, errors="coerce"
        )
        days[unread] = np.where(dates.isna(), np.nan, dates.to_numpy().astype("datetime64[D]").astype(float))
    return days


def readings(text: pa.Array) -> tuple[Array, Array, Array]:
    """Each text's day if its form leaves no doubt; else if the day stands first; and if the month does.

    A year before 1700 or after 2098 stands for "always" or "never", and gives an infinite day.
    """
    text = pc.utf8_lower(text)
    is_usual = pc.all(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d$")).as_py()
    for pattern, replacement in [("-", " ")] if is_usual else _TIDYING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    encoded = pc.if_else(pc.match_substring_regex(text, r"^\w+ \w+ \w+$"), text, "").dictionary_encode()
    distinct, rows = encoded.dictionary, np.asarray(encoded.indices)
    certain = np.full(len(distinct), np.nan)
    for form in _ONE_ORDER:
        certain = np.fmax(certain, _parsed(distinct, form, certain))
    for day, years in _NEVER.items():
        far = rf"^(({years}) {_PART} {_PART}|{_PART} {_PART} ({years}))$"
        certain[np.asarray(pc.match_substring_regex(distinct, far))] = day
    by_day, by_month = (_parsed(distinct, form, certain) for form in ("%d %m %Y", "%m %d %Y"))
    return certain[rows], by_day[rows], by_month[rows]


def read_dates(text: pa.Array | Sequence[str], day_first: bool | None, owner: str) -> Array:
    """Each text's day, or NaN. The dates that can be read in only one way settle the others."""
    words = pa.array(text, pa.string())
    certain, by_day, by_month = readings(words)
    only_day, only_month = ~np.isnan(by_day) & np.isnan(by_month), ~np.isnan(by_month) & np.isnan(by_day)
    unclear = abs(by_day - by_month) > 0

    def first(chosen: Array) -> str:
        return repr(words.filter(chosen)[0].as_py())

    if only_day.any() and only_month.any() and day_first is None:
        raise RecidiaError(
            f"In {owner}, {first(only_day)} has the day first and {first(only_month)} the month. "
            "Write all dates as 2020-12-31."
        )
    if (only_day | only_month).any():
        month, day = _month_and_day(certain[np.isfinite(certain)])
        if not unclear.any() and (day <= 12).all() and (day != month).any():
            raise RecidiaError(
                f"In {owner}, dates with a day above 12 are text, such as {first(only_day | only_month)}, and the "
                f"others are not, such as {first(np.isfinite(certain))}. A spreadsheet does this when it swaps day "
                "and month, so those others are probably wrong. Export the dates again, written as 2020-12-31."
            )
    elif unclear.any() and day_first is None:
        raise RecidiaError(
            f"In {owner}, {first(unclear)} could have the day or the month first, and no other date "
            "settles it. Set `day_first` to true or false, or write dates as 2020-12-31."
        )
    is_day_first = only_day.any() if day_first is None else day_first
    return np.asarray(np.fmax(certain, by_day if is_day_first else by_month))


def read_date(value: object, day_first: bool | None, owner: str) -> float:
    """One date from a setting, or NaN."""
    day = float(read_dates([str(value).strip()], day_first, owner)[0])
    return day if np.isfinite(day) else np.nan


def are_placeholders(days: Array) -> Array:
    """Which of a column's distinct days stand for no date: 9999-12-31, or a round date far from the others."""
    month, day = _month_and_day(np.where(np.isfinite(days), days, 0))
    is_round = np.isfinite(days) & ((month == day) | ((month == 12) & (day >= 30)))
    real = days[np.isfinite(days) & ~is_round]
    gap = np.maximum(real.min(initial=np.inf) - days[is_round], days[is_round] - real.max(initial=-np.inf))
    # Databases and spreadsheets start their calendars in 1904 or before.
    is_origin = days[is_round] < (1905 - 1970) * _YEAR
    spread = np.ptp(real) if len(real) >= 10 else np.inf
    found = np.isinf(days)
    found[is_round] = gap > np.maximum(5 * _YEAR, np.where(is_origin, 0, spread))
    return np.asarray(found)


def _month_and_day(days: Array) -> tuple[Array, Array]:
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    return months.astype(int) % 12 + 1, (dates - months).astype(int) + 1
