"""Lengths of time in words, such as "three years"."""

import re
from collections.abc import Mapping

from recidia.cohort.dataset import Dataset
from recidia.cohort.settings import Outcome

_UNITS = ("day", "week", "month", "quarter", "year")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# How many of a unit make a year, and how far off a horizon may be for each year. Leap days are counted or not.
_IN_A_YEAR = {"day": (365.25, 0.75), "month": (12, 0)}


def unit_of(data: Dataset, declared: str | None) -> str:
    """In the singular, with a general word if the study does not show it."""
    unit = declared or named_unit(data.outcome, data.labels)
    return unit.removesuffix("s") if unit else "time unit" if data.outcome.time else "period"


def named_unit(outcome: Outcome, labels: Mapping[str, str]) -> str | None:
    """In the plural: as the outcome gives it, or as the name or label of its time does."""
    if outcome.unit or outcome.start:
        return outcome.unit or "days"
    column = outcome.time or next(iter(outcome.flags), "")
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", f"{column} {labels.get(column, '')}")
    named = {word.lower().removesuffix("s") for word in words} & set(_UNITS)
    return f"{named.pop()}s" if len(named) == 1 else None


def span(length: float, unit: str) -> str:
    """Whole years where they fit, and small numbers spelt out.

    Examples
    --------
    >>> span(1095, "day"), span(52, "week"), span(1, "month")
    ('three years', '52 weeks', 'one month')
    """
    in_a_year, slack = _IN_A_YEAR.get(unit, (1, -1))
    if (years := round(length / in_a_year)) and abs(length - years * in_a_year) <= slack * (1 + years // 4):
        length, unit = years, "year"
    number = _NUMBERS[int(length) - 1] if length in range(1, 11) else f"{length:,g}"
    return f"{number} {unit}{'' if length == 1 else 's'}"
