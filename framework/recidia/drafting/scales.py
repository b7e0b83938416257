"""Orders levels whose labels hold numbers, such as `Under 25`, `25-34` and `35 or older`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf

from recidia.arrays import Level
from recidia.levels import level_key

_DAYS_IN = {
    "hour": 1 / 24,
    "day": 1,
    "week": 7,
    "wk": 7,
    "month": 365 / 12,
    "mo": 365 / 12,
    "year": 365,
    "yr": 365,
}
_UNIT = re.compile(rf"(?<![a-z])({'|'.join(_DAYS_IN)})s?\b")
_NUMBER = re.compile(r"((?:^-|(?<=to )-)?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:[.,]\d+)?))(k\b)?")
_AT_MOST = r"≤|<=|\b(up to|at most|no more than|(or|and|&) (less|fewer|under|below|younger|lower|earlier))\b"
_AT_LEAST = (
    r"≥|>=|\+|\b(at least|plus|no less than|(or|and|&) (more|over|above|older|up|higher|greater|longer))\b"
)
_BELOW = r"<|\b(less|fewer|under|below|younger|lower|shorter|before)\b"
_ABOVE = r">|\b(more|over|above|older|greater|higher|longer|after)\b"
_COUNTS = {
    "none": "0",
    "never": "0",
    "no": "0",
    "zero": "0",
    "once": "1",
    "one": "1",
    "twice": "2",
    "two": "2",
}

Span = tuple[float, float]


def _span(text: str, has_units: bool) -> Span | None:
    """The lowest and highest number that a label covers. An open end is nudged, so that `Under 1` is before `1`."""
    if not re.search(r"\d", text):
        text = re.sub(r"\w+", lambda word: _COUNTS.get(word[0], word[0]), text)
    found = list(_NUMBER.finditer(text))
    if not 1 <= len(found) <= 2:
        return None
    numbers = []
    for number in found:
        value = float(re.sub(r",(?=\d{3})", "", number[1]).replace(",", ".")) * (1000 if number[2] else 1)
        unit = _UNIT.search(text, number.end())
        if has_units and value and not unit:
            return None
        numbers.append(value * _DAYS_IN[unit[1]] if has_units and unit else value)
    low, high = numbers[0], numbers[-1]
    if len(found) == 2:
        return (low + 1e-6 * bool(re.search(_ABOVE, text)), high) if low < high else None
    for pattern, span in (
        (_AT_MOST, (-inf, high)),
        (_AT_LEAST, (low, inf)),
        (_BELOW, (-inf, high - 1e-6)),
        (_ABOVE, (low + 1e-6, inf)),
    ):
        if re.search(pattern, text):
            return span
    return low, high


def ordered_by_numbers(levels: Sequence[Level]) -> list[Level] | None:
    """The levels from lowest to highest, or None if their labels do not settle an order."""
    keys = list(map(level_key, levels))
    has_units = len({_DAYS_IN[unit] for key in keys for unit in _UNIT.findall(key)}) > 1
    spans = [span for key in keys if (span := _span(key, has_units))]
    if len(spans) < len(levels) or not any(re.search(r"\d", key) for key in keys):
        return None
    numbered = (
        re.fullmatch(r"([a-z]+) ?\d+", key)
        for key, (low, high) in zip(keys, spans, strict=True)
        if low == high
    )
    if len({found[1] for found in numbered if found}) > 1:  # Felony 2 and Misdemeanor 3 are not one series
        return None
    # A band with no lower end, such as `Up to 5` beside `None`, lies just below its upper end.
    places = [(high - 1e-7, high) if low == -inf else (low, high) for low, high in spans]
    ranked = sorted(zip(places, range(len(levels)), strict=True))
    for (before, _), (after, _) in pairwise(ranked):
        if before == after or (before[1] != inf and before[1] > after[0] + 1e-5):
            return None
    return [levels[position] for _, position in ranked]
