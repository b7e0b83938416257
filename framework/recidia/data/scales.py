"""Orders levels whose labels hold numbers, such as `Under 25`, `25-34` and `35 or older`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import Any

from recidia.components.levels import level_key

_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "wk": 7, "mo": 365 / 12, "year": 365, "yr": 365}
_NUMBER = re.compile(
    r"((?:^-|(?<=to )-)?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:[.,]\d+)?))(k\b)?\+? ?"
    rf"({'|'.join(_DAYS_IN)})?(?:(?<=mo)(?:nths?|s)?\b|(?<!mo))"
)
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


def _span(label: Any) -> Span | None:
    """The lowest and highest number that a label covers. An open end is nudged, so that `Under 1` is before `1`."""
    text = level_key(label)
    if not re.search(r"\d", text):
        text = re.sub(r"\b(?!no one\b)[a-z]+\b", lambda word: _COUNTS.get(word[0], word[0]), text, count=1)
    found = _NUMBER.findall(text)
    if not 1 <= len(found) <= 2:
        return None
    numbers = [
        float(re.sub(r",(?=\d{3})", "", digits).replace(",", "."))
        * (1000 if thousands else 1)
        * _DAYS_IN.get(unit or found[-1][2], 1)
        for digits, thousands, unit in found
    ]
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


def ordered_by_numbers(levels: Sequence[Any]) -> list[Any] | None:
    """The levels from lowest to highest, or None if their labels do not settle an order."""
    spans = [span for level in levels if (span := _span(level))]
    if len(spans) < len(levels) or not any(re.search(r"\d", str(level)) for level in levels):
        return None
    # A band with no lower end, such as `Up to 5` beside `None`, lies just below its upper end.
    places = [(high - 1e-7, high) if low == -inf else (low, high) for low, high in spans]
    ranked = sorted(zip(places, range(len(levels)), strict=True))
    for (before, _), (after, _) in pairwise(ranked):
        if before == after or (before[1] != inf and before[1] > after[0] + 1e-5):
            return None
    return [levels[position] for _, position in ranked]
