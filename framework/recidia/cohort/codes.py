"""Recognises values that probably stand for a missing one."""

import re
from collections.abc import Iterable

import numpy as np

from recidia.arrays import Array, Level
from recidia.levels import level_key

_NO_ANSWER = re.compile(
    r"(unk|unknown|missing|refused?|refusal|declined|dk|\?+|-+|#\w.*[!?]|(do not|don.?t) know|no (answer|response|data)"
    r"|not (known|applicable|available|stated|recorded|reported|asked|answered|assessed)|n/?a)( to answer)?"
)


def no_answers(levels: Iterable[Level]) -> list[Level]:
    """Words such as Refused."""
    return list(dict.fromkeys(level for level in levels if _NO_ANSWER.fullmatch(level_key(level))))


def missing_codes(numbers: Array) -> list[int]:
    """Values such as -9 and 99 that lie far from all the others."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    shapes = [sign * (10**size - less) for sign in (1, -1) for size in range(1, 7) for less in (1, 2, 3)]
    suspect = np.isin(distinct, [*shapes, -1, -2, -3, -77, -88, 77, 88, 777, 888, 8888])
    if suspect.all():
        return []
    low, high = distinct[~suspect][[0, -1]]
    below = suspect & (distinct < 0) & (low >= 0)
    if low == 0 and -3 <= distinct[0] <= -high:  # a scale around zero
        below[:] = False
    # Suspects that carry on from the real values, like the 7, 8 and 9 of a rating, are real.
    for value in distinct[suspect & (distinct > high)]:
        high = value if value - high <= max(1, (high - low) / 4) else high
    above = suspect & (distinct > high) & ((counts > 1) | (distinct > 5 * high))
    if 9 not in distinct:
        above &= distinct > 9
    return [int(value) for value in distinct[below | above]]
